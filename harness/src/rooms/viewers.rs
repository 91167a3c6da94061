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
use std::collections::BTreeSet;

/// What a turn of `circle` in this room may see.
pub(crate) fn viewer(db: &Db, room: &Room, circle: Circle, policy: &Policy) -> Result<Viewer> {
    match room.address.person() {
        Some(reader) => in_direct_rooms(db, &store::people::get(db, &reader)?, room.place, circle, policy),
        None => read_by(db, known_readers(db, room)?, room.place, circle, policy),
    }
}

/// For a group's turn that goes on after a wait. Its answer may be shown to any of `first_readers`, who were there when
/// it began, so it sees another group only if they belong to it as well as the present ones.
pub(crate) fn resumed_viewer(
    db: &Db,
    group: &Room,
    first_readers: &[Identity],
    circle: Circle,
    policy: &Policy,
) -> Result<Viewer> {
    let present = known_readers(db, group)?;
    let are_known = !present.is_empty() && !first_readers.is_empty();
    let readers: BTreeSet<_> = present.iter().chain(first_readers).filter(|_| are_known).cloned().collect();
    read_by(db, readers.into_iter().collect(), group.place, circle, policy)
}

/// What someone may see in their direct chat. It writes nothing, so it does for anyone's "view as".
pub(crate) fn viewer_of(db: &Db, person: &Person, policy: &Policy) -> Result<Viewer> {
    let place = store::rooms::find(db, &Address::direct(&person.identity))?.map_or(RoomId(0), |room| room.place);
    in_direct_rooms(db, person, place, person.circle, policy)
}

fn in_direct_rooms(db: &Db, person: &Person, place: RoomId, circle: Circle, policy: &Policy) -> Result<Viewer> {
    let viewer = read_by(db, vec![person.identity.clone()], place, circle, policy)?;
    Ok(store::rooms::direct_places(db, person)?.into_iter().fold(viewer, Viewer::also_in))
}

fn read_by(db: &Db, readers: Vec<Identity>, place: RoomId, circle: Circle, policy: &Policy) -> Result<Viewer> {
    let groups = readers.iter().map(|reader| store::rooms::groups_of(db, reader)).collect::<Result<Vec<_>>>()?;
    let shared_by_all = groups.into_iter().reduce(|one, other| &one & &other).unwrap_or_default();
    let row = policy.row(circle);
    let viewer = Viewer::new(circle, row, place, shared_by_all).read_by(readers);
    let is_kept_out = circle != Circle::Owner && !row.recall_groups.is_empty();
    Ok(if is_kept_out { viewer.without(store::rooms::private_groups(db)?) } else { viewer })
}

/// Everyone who reads a room, or nobody when they are not all accounted for.
pub(crate) fn known_readers(db: &Db, room: &Room) -> Result<Vec<Identity>> {
    match room.address.person() {
        Some(person) => Ok(vec![person]),
        None if room.reason == AudienceReason::Confirmed => store::rooms::members(db, room.place),
        None => Ok(Vec::new()),
    }
}
