//! Takes lists and entries away: by undo, by a person's command, and when their words are forgotten.

use super::error::ListError;
use super::messages;
use crate::audit::{self, AuditEvent};
use crate::store::departures::Belongings;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::ids::{ListId, TurnId};
use circlet_core::list::List;
use circlet_core::person::Person;
use serde_json::json;

fn delete(db: &Db, list: ListId) -> Result<()> {
    messages::retire(db, list)?;
    store::lists::remove(db, list)
}

pub(crate) fn remove(db: &Db, by: &Person, list: &List) -> Result<(), ListError> {
    if !by.is_owner() && !by.is(&list.creator) {
        return Err(ListError::NotItsCreator);
    }
    let details = json!({"list": list.id, "entries": store::entries::count(db, list.id)?});
    audit::record(db, AuditEvent::ListRemoved, &by.identity, details)?;
    Ok(delete(db, list.id)?)
}

/// Takes back what a turn has written and ticked. A list that it made goes too, unless others have written in it.
/// Returns the lists.
pub(crate) fn undo(db: &Db, turn: TurnId) -> Result<Vec<List>> {
    let changed = store::lists::changed_by(db, turn)?;
    store::entries::untick_turn(db, turn)?;
    store::entries::remove_wordings_of_turn(db, turn)?;
    changed.iter().try_for_each(|list| messages::update(db, list.id))?;
    for list in store::lists::made_by(db, turn)? {
        if !list.is_poll() && store::entries::count(db, list.id)? == 0 {
            delete(db, list.id)?;
        }
    }
    Ok(changed)
}

/// For a turn whose request is forgotten.
pub(crate) fn forget_turn(db: &Db, turn: TurnId) -> Result<()> {
    let changed = store::entries::remove_wordings_of_turn(db, turn)?;
    changed.into_iter().try_for_each(|list| messages::update(db, list))?;
    store::lists::made_by(db, turn)?.iter().try_for_each(|list| forget_making(db, list))
}

/// Other people's entries outlast the words of whoever made their list.
fn forget_making(db: &Db, list: &List) -> Result<()> {
    if list.is_poll() || store::entries::count(db, list.id)? == 0 {
        return delete(db, list.id);
    }
    store::lists::forget_name(db, list.id)?;
    messages::update(db, list.id)
}

/// Erases someone's entries and votes, their private lists, and their words in other lists' names.
pub(crate) fn erase_person(db: &Db, theirs: &Belongings) -> Result<()> {
    for identity in &theirs.identities {
        let changed = store::entries::remove_wordings_by(db, identity)?;
        changed.into_iter().try_for_each(|list| messages::update(db, list))?;
    }
    for list in store::lists::all(db)? {
        if list.homes.iter().all(|home| theirs.places.contains(&home.place)) {
            delete(db, list.id)?;
        } else if theirs.identities.contains(&list.creator) {
            forget_making(db, &list)?;
        }
    }
    Ok(())
}
