//! Tells a person who else can see something that they see.

use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::person::Person;
use circlet_core::policy::Policy;
use circlet_core::visibility::{PlaceKind, Provenance, Viewer};
use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq)]
pub struct Readership {
    /// The chat that it belongs to, whose own people see it.
    pub place: Option<Place>,
    /// The circles that see it without being there, most trusted first.
    pub circles: Vec<Circle>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    /// A direct chat of the person who is told.
    Own,
    /// Another person's, with their name.
    Direct(String),
    Group(String),
}

pub(crate) fn readership(db: &Db, policy: &Policy, told: &Person, said: Provenance) -> Result<Readership> {
    let private_groups = match said.kind {
        PlaceKind::Group => store::rooms::private_groups(db)?,
        PlaceKind::Direct | PlaceKind::Published => HashSet::new(),
    };
    let sees_from_afar = |circle: &Circle| {
        let outsider = Viewer::new(*circle, policy.row(*circle), RoomId(-1), HashSet::new());
        if *circle == Circle::Owner { outsider } else { outsider.without(private_groups.clone()) }.sees(said)
    };
    let circles = Circle::ALL.into_iter().filter(sees_from_afar).collect();
    if said.kind == PlaceKind::Published {
        return Ok(Readership { place: None, circles });
    }
    let room = store::rooms::get(db, said.place)?;
    let place = match room.address.person() {
        None => Some(Place::Group(room.title.unwrap_or_else(|| room.address.to_string()))),
        Some(Identity::Terminal) => None,
        Some(reader) if told.is(&reader) => Some(Place::Own),
        Some(reader) => Some(Place::Direct(store::people::get(db, &reader)?.name())),
    };
    Ok(Readership { place, circles })
}
