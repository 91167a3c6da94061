//! Which list a name means, and who may change it. A list is seen as a record would be.

use super::error::ListError;
use crate::installation::Installation;
use crate::rooms;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::ids::RoomId;
use circlet_core::list::{self, List};
use circlet_core::person::Person;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::text;
use circlet_core::visibility::{PlaceKind, Viewer};
use std::collections::HashSet;

/// Of two lists with one name, the nearer is meant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    OwnRoom,
    /// Open to a circle, or of a group that the person belongs to.
    Shared,
    /// Seen only as other people's talk is recalled.
    Recalled,
}

fn distance(list: &List, viewer: &Viewer, own_groups: &HashSet<RoomId>) -> Distance {
    if list.is_at_home_with(viewer) {
        Distance::OwnRoom
    } else if list.circle().is_some() || list.group().is_some_and(|group| own_groups.contains(&group)) {
        Distance::Shared
    } else {
        Distance::Recalled
    }
}

fn seen(db: &Db, viewer: &Viewer, person: &Person) -> Result<Vec<(Distance, List)>> {
    let own_groups = store::rooms::groups_of(db, &person.identity)?;
    let seen = store::lists::all(db)?.into_iter().filter(|list| list.is_seen_by(viewer));
    Ok(seen.map(|list| (distance(&list, viewer, &own_groups), list)).collect())
}

/// The lists that are this person's business here, oldest first.
pub(crate) fn near(db: &Db, viewer: &Viewer, person: &Person) -> Result<Vec<List>> {
    let near = seen(db, viewer, person)?.into_iter().filter(|(distance, _)| *distance != Distance::Recalled);
    Ok(near.map(|(_, list)| list).collect())
}

fn nearest(db: &Db, viewer: &Viewer, person: &Person, name: &str) -> Result<(Distance, List), ListError> {
    let mut named = seen(db, viewer, person)?;
    named
        .retain(|(_, list)| list::id_in(name).map_or_else(|| list::is_same_name(&list.name, name), |id| list.id == id));
    let least = named.iter().map(|(distance, _)| *distance).min();
    named.retain(|(distance, _)| Some(*distance) == least);
    let name = || text::excerpt(name, 80);
    // A question that is asked again in the same place means its latest poll.
    let is_asked_again =
        named.iter().all(|(_, list)| list.is_poll() && list.homes[0].place == named[0].1.homes[0].place);
    if named.len() > 1 && !is_asked_again {
        let ids: Vec<_> = named.iter().map(|(_, list)| format!("#{}", list.id)).collect();
        return Err(ListError::Ambiguous(name(), ids.join(", ")));
    }
    named.pop().ok_or_else(|| ListError::NoSuchList(name()))
}

/// By its name, or by `#ID`.
pub(crate) fn find(db: &Db, viewer: &Viewer, person: &Person, name: &str) -> Result<List, ListError> {
    Ok(nearest(db, viewer, person, name)?.1)
}

/// Whoever only recalls a list may not write in it, unless they are an owner.
pub(crate) fn find_to_change(db: &Db, viewer: &Viewer, person: &Person, name: &str) -> Result<List, ListError> {
    match nearest(db, viewer, person, name)? {
        (Distance::Recalled, _) if !person.is_owner() => Err(ListError::NotTheirs),
        (_, list) => Ok(list),
    }
}

/// Leaves out of `viewer` each group with a list that its readers cannot be confirmed to belong to.
pub(crate) async fn confirm_groups(installation: &Installation, viewer: &mut Viewer) -> Result<()> {
    let homes: Vec<_> = installation.store.read(store::lists::all)?.into_iter().flat_map(|list| list.homes).collect();
    rooms::confirm_membership(installation, viewer, homes).await.map(drop)
}

/// Whether someone is one of a list's own people, as the chat service says now. An error means that it could not say.
pub(crate) async fn is_within_reach(installation: &Installation, person: &Person, list: &List) -> Result<bool> {
    let own_places = installation.store.read(|db| store::rooms::direct_places(db, person))?;
    for home in list.homes.iter().filter(|home| !person.blocked && person.circle.is_at_least(home.privacy)) {
        let is_theirs = match home.kind {
            PlaceKind::Published => true,
            PlaceKind::Direct => own_places.contains(&home.place),
            PlaceKind::Group => rooms::belongs_now(installation, person, home.place).await?,
        };
        if is_theirs {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Who reads a list, in words for people. A group is not named, since its title is its members' words.
pub(crate) fn readers(list: &List, language: Language) -> String {
    match (list.circle(), list.group(), list.homes.len()) {
        (Some(circle), ..) => Phrase::ListOfCircle.with(language, &[&circle]),
        (None, Some(_), _) => Phrase::ListOfGroup.text(language),
        (None, None, 1) => Phrase::ListOfChat.text(language),
        (None, None, _) => Phrase::ListOfAsked.text(language),
    }
}
