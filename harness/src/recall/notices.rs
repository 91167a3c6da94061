//! Texts that are published to a circle.

use super::error::{MAX_NOTICE_BYTES, RecallError};
use super::notes::NOTES_AT_HAND;
use super::search::Recall;
use crate::audit::{self, AuditEvent};
use crate::store::{self, Db, Wake};
use crate::{relays, rooms};
use anyhow::{Context, Result};
use circlet_core::address::Address;
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::ids::RecordId;
use circlet_core::mask;
use circlet_core::person::Person;
use circlet_core::policy::Policy;
use circlet_core::record::{NewRecord, Record, Role};
use circlet_core::room::Room;
use circlet_core::visibility::{PlaceKind, Provenance, Viewer};
use serde_json::json;

fn notice_board() -> Address {
    Address::Archive("notices".into())
}

/// Publishes a text to `circle` and the circles above it. It sends nothing.
pub(crate) fn publish(
    db: &Db,
    by: &Person,
    circle: Circle,
    authorship: Authorship,
    text: &str,
    sources: Vec<RecordId>,
) -> Result<RecordId, RecallError> {
    if !(1..=MAX_NOTICE_BYTES).contains(&text.trim().len()) {
        return Err(RecallError::BadLength);
    }
    let room = store::rooms::find_or_add(db, &notice_board())?;
    let provenance = Provenance { place: room.place, kind: PlaceKind::Published, privacy: circle };
    let id = store::records::add(
        db,
        NewRecord {
            provenance,
            sources,
            ..NewRecord::new(&room, Role::Broadcast, authorship, text.into(), db.now).by(by)
        },
    )?;
    db.wake(Wake::Screen(None));
    audit::record(db, AuditEvent::Published, &by.identity, json!({"record": id, "circle": circle}))?;
    Ok(id)
}

/// Brings a notice that was just published to the chats of its circle.
pub(crate) fn announce(db: &Db, policy: &Policy, by: &Person, id: RecordId, reports_arrival: bool) -> Result<()> {
    let notice = store::records::get(db, id)?.context("the notice is gone")?;
    relays::announce(db, policy, by, &notice, reports_arrival)
}

pub(crate) fn published_fact(db: &Db, viewer: &Viewer, id: RecordId) -> Result<Record, RecallError> {
    let is_in_force = !store::notes::is_replaced(db, id)?;
    let is_seen = |fact: &Record| is_in_force && fact.kind == PlaceKind::Published && viewer.sees(fact.provenance());
    store::records::get(db, id)?.filter(is_seen).ok_or(RecallError::NoSuchFact(id))
}

/// The old fact leaves prompts, search and the notices.
pub(crate) fn replace_fact(db: &Db, viewer: &Viewer, old: RecordId, new: RecordId) -> Result<(), RecallError> {
    Ok(store::notes::replace(db, published_fact(db, viewer, old)?.id, new)?)
}

/// Newest first.
pub(crate) fn notices(db: &Db, viewer: &Viewer, limit: usize) -> Result<Vec<Record>> {
    let Some(room) = store::rooms::find(db, &notice_board())? else { return Ok(Vec::new()) };
    let all = store::records::with_role(db, room.id, Role::Broadcast, RecordId(0))?;
    Ok(all.into_iter().rev().filter(|record| viewer.sees(record.provenance())).take(limit).collect())
}

impl Recall {
    /// Announces a person's own words. Whoever writes the words and chooses the readers has confirmed both.
    pub fn publish(&self, by: &Person, circle: Circle, text: &str) -> Result<RecordId, RecallError> {
        let policy = self.installation.policy();
        if !policy.row(by.circle).has_tool("portal_announce") {
            return Err(RecallError::MayNotPublish(by.circle));
        }
        self.installation.store.try_write(|db| {
            let id = publish(db, by, circle, by.authorship(), &mask::secrets(text.trim()), Vec::new())?;
            announce(db, &policy, by, id, true)?;
            Ok(id)
        })
    }

    /// Publishes a person's own words, and sends nothing. A fact gives way only to someone who is trusted as much.
    pub fn publish_fact(
        &self,
        by: &Person,
        circle: Circle,
        text: &str,
        replaces: Option<RecordId>,
    ) -> Result<RecordId, RecallError> {
        let policy = self.installation.policy();
        if !policy.row(by.circle).has_tool("memory_publish") {
            return Err(RecallError::MayNotPublish(by.circle));
        }
        self.installation.store.try_write(|db| {
            let viewer = rooms::viewer_of(db, by, &policy)?;
            let id = publish(db, by, circle, by.authorship(), &mask::secrets(text.trim()), Vec::new())?;
            if let Some(old) = replaces {
                if !by.circle.is_at_least(published_fact(db, &viewer, old)?.influence) {
                    return Err(RecallError::NoSuchFact(old));
                }
                replace_fact(db, &viewer, old, id)?;
            }
            Ok(id)
        })
    }

    /// The notes that circlet keeps for a person's direct rooms, oldest first.
    pub fn notes(&self, room: &Room, viewer: &Viewer) -> Result<Vec<Record>> {
        let uncleaned = Room { cleaned_to: RecordId(0), ..room.clone() };
        self.installation.store.read(|db| store::notes::current(db, &uncleaned, viewer, NOTES_AT_HAND))
    }

    /// Newest first.
    pub fn notices(&self, viewer: &Viewer, limit: usize) -> Result<Vec<Record>> {
        self.installation.store.read(|db| notices(db, viewer, limit))
    }
}
