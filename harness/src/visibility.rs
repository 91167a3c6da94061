//! The one rule that says which records a turn may see, in history, recall, search and task lists alike.

use crate::Circle;
use crate::policy::Row;
use crate::store::RoomId;
use circlet_memory::Shelf;
use std::collections::HashSet;

words! {
    pub enum Kind {
        Direct = "direct",
        Group = "group",
        Published = "published",
    }
}

/// Where something was said, and to whom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Provenance {
    /// The room, or for a forum topic its group.
    pub place: RoomId,
    pub kind: Kind,
    /// The place's audience at the time.
    pub privacy: Circle,
}

/// What one turn may see.
#[derive(Clone, Debug)]
pub struct Viewer {
    circle: Circle,
    /// The room itself. A person looking at the portal's pages has their portal chat here too.
    places: Vec<RoomId>,
    /// The groups to which everyone in this room belongs.
    shared_groups: HashSet<RoomId>,
    recall_groups: Vec<Circle>,
    recall_direct: Vec<Circle>,
}

impl Viewer {
    pub fn new(circle: Circle, row: &Row, place: RoomId, shared_groups: HashSet<RoomId>) -> Self {
        Self {
            circle,
            places: vec![place],
            shared_groups,
            recall_groups: row.recall_groups.clone(),
            recall_direct: row.recall_direct.clone(),
        }
    }

    #[must_use]
    pub fn also_in(mut self, place: RoomId) -> Self {
        self.places.push(place);
        self
    }

    pub fn circle(&self) -> Circle {
        self.circle
    }

    pub fn sees(&self, said: Provenance) -> bool {
        let is_open = match said.kind {
            Kind::Published => true,
            Kind::Group => self.shared_groups.contains(&said.place) || self.recall_groups.contains(&said.privacy),
            Kind::Direct => self.recall_direct.contains(&said.privacy),
        };
        self.circle.is_at_least(said.privacy) && (self.places.contains(&said.place) || is_open)
    }
}

/// All that a search may filter by, in the form in which the index holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Filing {
    pub provenance: Provenance,
    pub influence: Circle,
    pub is_digest: bool,
}

impl Filing {
    pub fn shelf(self) -> Shelf {
        let Provenance { place, kind, privacy } = self.provenance;
        let bytes = [kind as u8, privacy.number() << 4 | self.influence.number(), self.is_digest.into()];
        Shelf(bytes.into_iter().fold(place.0.cast_unsigned(), |packed, byte| packed << 8 | u64::from(byte)))
    }

    /// `None` for a shelf that no filing makes.
    pub fn of(shelf: Shelf) -> Option<Self> {
        let [.., kind, circles, is_digest] = shelf.0.to_be_bytes();
        let provenance = Provenance {
            place: RoomId((shelf.0 >> 24).cast_signed()),
            kind: *Kind::ALL.get(usize::from(kind))?,
            privacy: Circle::from_number((circles >> 4).into())?,
        };
        Some(Self { provenance, influence: Circle::from_number((circles & 15).into())?, is_digest: is_digest != 0 })
    }
}
