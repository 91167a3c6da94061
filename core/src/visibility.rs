//! The one rule that says which records a turn may see, in history, recall, search and task lists alike.

use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::RoomId;
use crate::policy::PolicyRow;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

words! {
    pub enum PlaceKind {
        Direct = "direct",
        Group = "group",
        Published = "published",
    }
}

/// Where something was said, and to whom.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The room, or for a forum topic its group.
    pub place: RoomId,
    pub kind: PlaceKind,
    /// The place's audience at the time.
    pub privacy: Circle,
}

/// What one turn may see.
#[derive(Clone, Debug)]
pub struct Viewer {
    circle: Circle,
    /// The room itself, and with a direct room all the other direct rooms of its person.
    places: Vec<RoomId>,
    /// The groups to which everyone in this room belongs.
    shared_groups: HashSet<RoomId>,
    /// Everyone in this room, when that is known.
    readers: Vec<Identity>,
    recall_groups: Vec<Circle>,
    recall_direct: Vec<Circle>,
    /// The groups that `recall_groups` does not open.
    private_groups: HashSet<RoomId>,
}

impl Viewer {
    pub fn new(circle: Circle, row: &PolicyRow, place: RoomId, shared_groups: HashSet<RoomId>) -> Self {
        Self {
            circle,
            places: vec![place],
            shared_groups,
            readers: Vec::new(),
            recall_groups: row.recall_groups.clone(),
            recall_direct: row.recall_direct.clone(),
            private_groups: HashSet::new(),
        }
    }

    #[must_use]
    pub fn without(self, private_groups: HashSet<RoomId>) -> Self {
        Self { private_groups, ..self }
    }

    /// Whether its row opens a group's talk to those who do not belong to the group.
    fn recalls_group(&self, said: Provenance) -> bool {
        self.recall_groups.contains(&said.privacy) && !self.private_groups.contains(&said.place)
    }

    #[must_use]
    pub fn also_in(mut self, place: RoomId) -> Self {
        if !self.places.contains(&place) {
            self.places.push(place);
        }
        self
    }

    pub fn places(&self) -> &[RoomId] {
        &self.places
    }

    #[must_use]
    pub fn read_by(self, readers: Vec<Identity>) -> Self {
        Self { readers, ..self }
    }

    pub fn readers(&self) -> &[Identity] {
        &self.readers
    }

    /// Whether it sees another group through its readers' membership.
    pub fn has_other_groups(&self) -> bool {
        self.shared_groups.iter().any(|group| !self.places.contains(group))
    }

    /// Whether this is seen only because everyone here belongs to the group where it was said.
    pub fn sees_by_membership(&self, said: Provenance) -> bool {
        let is_seen_anyway = self.places.contains(&said.place) || self.recalls_group(said);
        said.kind == PlaceKind::Group && self.sees(said) && !is_seen_anyway
    }

    /// For a group whose membership could not be confirmed.
    pub fn leave_out(&mut self, group: RoomId) {
        self.shared_groups.remove(&group);
    }

    pub fn circle(&self) -> Circle {
        self.circle
    }

    pub fn sees(&self, said: Provenance) -> bool {
        let is_open = match said.kind {
            PlaceKind::Published => true,
            PlaceKind::Group => self.shared_groups.contains(&said.place) || self.recalls_group(said),
            PlaceKind::Direct => self.recall_direct.contains(&said.privacy),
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
