//! Erases records. Only a person can ask for that, never the model.

use super::error::RecallError;
use super::search::Recall;
use crate::audit::{self, AuditEvent};
use crate::store::{self, Db};
use crate::{lists, rulings};
use anyhow::Result;
use circlet_core::ids::RecordId;
use circlet_core::person::Person;
use circlet_core::record::Role;
use serde_json::json;

/// Returns how many records went. [`Recall::purge`] must follow.
pub(crate) fn forget(db: &Db, id: RecordId, by: &Person) -> Result<usize, RecallError> {
    if store::records::get(db, id)?.is_none_or(|record| !record.may_be_forgotten_by(by)) {
        return Err(RecallError::NoSuchRecord(id));
    }
    let count = erase(db, id)?;
    audit::record(db, AuditEvent::Forgotten, &by.identity, json!({"record": id, "erased": count}))?;
    Ok(count)
}

impl Recall {
    /// Erases a record and all that was made from it, from the indexes too. Returns how many records went.
    pub fn forget(&self, id: RecordId, by: &Person) -> Result<usize, RecallError> {
        let count = self.installation.store.try_write(|db| forget(db, id, by))?;
        self.purge()?;
        Ok(count)
    }

    /// Removes what is left of erased records from the indexes and from the store's write-ahead log.
    pub fn purge(&self) -> Result<()> {
        if self.installation.home.root().join("memory").exists() {
            self.update_index(&mut |_| ())?;
        }
        self.installation.store.scrub()
    }
}

/// Erases a record and all that was made from it. Returns how many records went.
pub(crate) fn erase(db: &Db, id: RecordId) -> Result<usize> {
    store::portal_posts::remove_listings(db)?;
    let mut to_erase = vec![id];
    let mut count = 0;
    while let Some(id) = to_erase.pop() {
        let Some(record) = store::records::get(db, id)? else { continue };
        to_erase.extend(store::records::remove(db, &record)?);
        store::notes::restore_others(db, &record)?;
        count += 1;
        // A turn's calls quote what it was asked and what it wrote.
        for turn in store::notes::take_repeats(db, id)? {
            to_erase.extend(store::records::summaries_of(db, turn)?);
            store::turns::blank_calls(db, turn, false)?;
        }
        let Some(turn) = record.turn else { continue };
        to_erase.extend(store::records::summaries_of(db, turn)?);
        let was_its_request = record.role == Role::Message;
        store::turns::blank_calls(db, turn, was_its_request)?;
        if was_its_request {
            store::tasks::remove_made_by(db, turn)?;
            lists::forget_turn(db, turn)?;
            let mut turns = store::tasks::runs_made_by(db, turn)?;
            turns.iter().try_for_each(|run| store::turns::blank_calls(db, *run, true))?;
            turns.push(turn);
            for request in store::requests::undecided(db)?.iter().filter(|request| turns.contains(&request.turn)) {
                rulings::withdraw(db, request, None)?;
            }
        }
    }
    Ok(count)
}
