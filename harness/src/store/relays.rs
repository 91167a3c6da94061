//! Who has sent something to which room, and how it has fared.

use super::db::Db;
use super::{people, rooms};
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::{BatchId, RecordId, RelayId};
use circlet_core::person::Person;
use circlet_core::relay::{Relay, RelayState};
use circlet_core::time::Moment;

from_row!(Relay { id, batch, sender, room, record, state, takes_replies, reports_arrival });

pub(crate) fn next_batch(db: &Db) -> Result<BatchId> {
    db.count("SELECT max(batch) FROM relays", []).map(|last| BatchId(last + 1))
}

/// The given id is ignored.
pub(crate) fn add(db: &Db, relay: &Relay, is_counted: bool) -> Result<RelayId> {
    let Relay { batch, sender, room, record, state, takes_replies, reports_arrival, .. } = relay;
    let sql = "INSERT INTO relays (batch, sender, room, record, state, takes_replies, reports_arrival, counted)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    let counted = is_counted.then_some(db.now);
    db.insert(sql, (batch, sender, room, record, state, takes_replies, reports_arrival, counted)).map(RelayId)
}

pub(crate) fn get(db: &Db, id: RelayId) -> Result<Option<Relay>> {
    db.one("SELECT * FROM relays WHERE id = ?", [id])
}

/// The one that brought this record, if a reply to it goes back.
pub(crate) fn answerable(db: &Db, record: RecordId) -> Result<Option<RelayId>> {
    db.value("SELECT id FROM relays WHERE record = ? AND takes_replies", [record])
}

pub(crate) fn of_batch(db: &Db, batch: BatchId) -> Result<Vec<Relay>> {
    db.all("SELECT * FROM relays WHERE batch = ? ORDER BY id", [batch])
}

pub(crate) fn is_batch_waiting(db: &Db, batch: BatchId) -> Result<bool> {
    Ok(db.count("SELECT 1 FROM relays WHERE batch = ? AND state = 'waiting' LIMIT 1", [batch])? > 0)
}

pub(crate) fn set_state(db: &Db, id: RelayId, state: RelayState) -> Result<()> {
    db.run("UPDATE relays SET state = ? WHERE id = ?", (state, id)).map(drop)
}

/// Whether some of it has yet to be sent.
pub(crate) fn has_posts(db: &Db, relay: &Relay) -> Result<bool> {
    Ok(db.count("SELECT count(*) FROM outbox WHERE room = ? AND post ->> 'relay' = ?", (relay.room, relay.id))? > 0)
}

pub(crate) fn counted_since(db: &Db, sender: &Person, since: Moment) -> Result<usize> {
    let sql = "SELECT count(*) FROM relays WHERE sender = ? AND counted > ?";
    sender.identities().map(|own| Ok(db.count(sql, (own, since))? as usize)).sum()
}

/// Those who have sent something to one of a person's direct rooms.
pub(crate) fn senders_to(db: &Db, person: &Person) -> Result<Vec<Person>> {
    let sql =
        "SELECT DISTINCT sender FROM relays WHERE room IN (SELECT value FROM json_each(?)) AND state = 'delivered'";
    let senders: Vec<Identity> = db.values(sql, [rooms::direct_places(db, person)?])?;
    let mut senders = senders.iter().map(|sender| people::get(db, sender)).collect::<Result<Vec<_>>>()?;
    senders.sort_by_key(|sender| sender.id);
    Ok(senders)
}
