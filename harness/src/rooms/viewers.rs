//! Works out what may be seen from a room.

use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::person::Person;
use circlet_core::policy::Policy;
use circlet_core::room::{AudienceReason, Room};
use circlet_core::visibility::Viewer;

/// What a turn of `circle` in this room may see.
pub(crate) fn viewer(db: &Db, room: &Room, circle: Circle, policy: &Policy) -> Result<Viewer> {
    let readers = known_readers(db, room)?;
    let groups = readers.iter().map(|reader| store::rooms::groups_of(db, reader)).collect::<Result<Vec<_>>>()?;
    let shared_by_all = groups.into_iter().reduce(|one, other| &one & &other).unwrap_or_default();
    let own_places = match room.address.person() {
        Some(reader) => store::rooms::direct_places(db, &store::people::get(db, &reader)?)?,
        None => Vec::new(),
    };
    let viewer = Viewer::new(circle, policy.row(circle), room.place, shared_by_all).read_by(readers);
    Ok(own_places.into_iter().fold(viewer, Viewer::also_in))
}

/// What someone may see in their direct chat. It writes nothing, so it does for anyone's "view as".
pub(crate) fn viewer_of(db: &Db, person: &Person, policy: &Policy) -> Result<Viewer> {
    let place = store::rooms::find(db, &Address::direct(&person.identity))?.map_or(RoomId(0), |room| room.place);
    let groups = store::rooms::groups_of(db, &person.identity)?;
    let viewer = Viewer::new(person.circle, policy.row(person.circle), place, groups);
    let viewer = store::rooms::direct_places(db, person)?.into_iter().fold(viewer, Viewer::also_in);
    Ok(viewer.read_by(vec![person.identity.clone()]))
}

/// Everyone who reads a room, or nobody when they are not all accounted for.
pub(crate) fn known_readers(db: &Db, room: &Room) -> Result<Vec<Identity>> {
    match room.address.person() {
        Some(person) => Ok(vec![person]),
        None if room.reason == AudienceReason::Confirmed => store::rooms::members(db, room.place),
        None => Ok(Vec::new()),
    }
}
