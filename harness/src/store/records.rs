//! The table of records, and what was derived from which.

use super::db::Db;
use super::wake::Wake;
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::ids::{RecordId, RoomId, TurnId};
use circlet_core::record::{NewRecord, Record, Role};
use circlet_core::room::Room;
use circlet_core::time::Moment;
use circlet_core::visibility::{PlaceKind, Provenance, Viewer};

from_row!(Record {
    id,
    room,
    place,
    kind,
    privacy,
    influence,
    authors,
    role,
    identity,
    author,
    time,
    text,
    turn,
    exchange,
    covers,
    source_id
});

/// Whether `/clean` has dropped record `r`, or the turn that it began, for circle ?2 in a room cleaned to ?3.
pub(super) const CLEANED: &str = "(r.id <= ?3 AND (r.influence > ?2
    OR r.role = 'message' AND EXISTS (SELECT 1 FROM turns t WHERE t.id = r.turn AND t.influence > ?2)))";
const SPOKEN: &str = "role IN ('message', 'reply', 'broadcast', 'reminder', 'task-result')";
const SEARCHABLE: &str = "role NOT IN ('summary', 'notice') AND replaced_by IS NULL";

pub(crate) fn add(db: &Db, new: NewRecord) -> Result<RecordId> {
    let sql =
        "INSERT INTO records (room, place, kind, privacy, influence, authors, role, identity, author, time, text, turn,
                                    exchange, covers, source_id, fingerprint)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let (Provenance { place, kind, privacy }, Authorship { influence, authors }) = (new.provenance, new.authorship);
    let values = (
        new.room,
        place,
        kind,
        privacy,
        influence,
        authors,
        new.role,
        new.identity,
        new.author,
        new.time,
        new.text,
        new.turn,
        new.exchange,
        new.covers,
        new.source_id,
        new.fingerprint,
    );
    let id = RecordId(db.insert(sql, values)?);
    for source in new.sources {
        note_derivation(db, source, id)?;
    }
    db.wake(Wake::Records);
    Ok(id)
}

pub(crate) fn note_derivation(db: &Db, source: RecordId, record: RecordId) -> Result<()> {
    db.run("INSERT OR IGNORE INTO derivations VALUES (?, ?)", (source, record)).map(drop)
}

pub(crate) fn has_fingerprint(db: &Db, fingerprint: &str) -> Result<bool> {
    Ok(db.count("SELECT count(*) FROM records WHERE fingerprint = ?", [fingerprint])? > 0)
}

pub(crate) fn get(db: &Db, id: RecordId) -> Result<Option<Record>> {
    db.one("SELECT * FROM records WHERE id = ?", [id])
}

/// Those of `ids` that still exist, in that order.
pub(crate) fn existing(db: &Db, ids: &[RecordId]) -> Result<Vec<Record>> {
    ids.iter().filter_map(|id| get(db, *id).transpose()).collect()
}

pub(crate) fn last_id(db: &Db) -> Result<RecordId> {
    db.count("SELECT seq FROM sqlite_sequence WHERE name = 'records'", []).map(RecordId)
}

/// Searchable records, oldest first.
pub(crate) fn searchable_after(db: &Db, id: RecordId, limit: u32) -> Result<Vec<Record>> {
    db.all(&format!("SELECT * FROM records WHERE id > ? AND {SEARCHABLE} ORDER BY id LIMIT ?"), (id, limit))
}

/// A room's records of every role, oldest first: the newest `limit` between the two ids.
pub(crate) fn in_room(
    db: &Db,
    room: RoomId,
    after: RecordId,
    before: Option<RecordId>,
    limit: u32,
) -> Result<Vec<Record>> {
    let sql = "SELECT * FROM records WHERE room = ? AND id > ? AND id < ? ORDER BY id DESC LIMIT ?";
    let mut records: Vec<Record> = db.all(sql, (room, after, before.unwrap_or(RecordId(i64::MAX)), limit))?;
    records.reverse();
    Ok(records)
}

/// Whether anything is published that `circle` may see.
pub(crate) fn has_published(db: &Db, circle: Circle) -> Result<bool> {
    Ok(db.count("SELECT 1 FROM records WHERE kind = 'published' AND privacy >= ? LIMIT 1", [circle])? > 0)
}

/// A room's records of one role that nothing has replaced, oldest first.
pub(crate) fn with_role(db: &Db, room: RoomId, role: Role, after: RecordId) -> Result<Vec<Record>> {
    db.all(
        "SELECT * FROM records WHERE room = ? AND id > ? AND role = ? AND replaced_by IS NULL ORDER BY id",
        (room, after, role),
    )
}

/// In any room, newest first.
#[cfg(test)]
pub(crate) fn newest_with_role(db: &Db, role: Role, limit: u32) -> Result<Vec<Record>> {
    db.all(&format!("SELECT * FROM records WHERE role = ? AND {SEARCHABLE} ORDER BY id DESC LIMIT ?"), (role, limit))
}

/// What people and circlet have said in any room, oldest first.
pub(crate) fn talk_between(db: &Db, after: RecordId, up_to: RecordId, limit: u32) -> Result<Vec<Record>> {
    let sql =
        format!("SELECT * FROM records WHERE id > ? AND id <= ? AND ({SPOKEN} OR role = 'note') ORDER BY id LIMIT ?");
    db.all(&sql, (after, up_to, limit))
}

/// The newest of a room's records that fit `condition`, are visible and were not cleaned away; oldest first.
fn newest(db: &Db, room: &Room, viewer: &Viewer, condition: &str, after: RecordId, limit: u32) -> Result<Vec<Record>> {
    // The privacy is tested here too only so that hidden records do not use up the limit.
    let sql = format!(
        "SELECT r.* FROM records r WHERE r.room = ?1 AND r.id > ?4 AND {condition}
         AND r.privacy >= ?2 AND NOT {CLEANED} ORDER BY r.id DESC LIMIT ?5"
    );
    let records: Vec<Record> = db.all(&sql, (room.id, viewer.circle(), room.cleaned_to, after, limit))?;
    Ok(records.into_iter().rev().filter(|record| viewer.sees(record.provenance())).collect())
}

/// The conversation: its latest summary, if it has one, and then at most `limit` records after `start`.
pub(crate) fn history(db: &Db, room: &Room, viewer: &Viewer, start: RecordId, limit: u32) -> Result<Vec<Record>> {
    let summary = newest(db, room, viewer, "role = 'summary'", room.conversation_start, 1)?.pop();
    let after = summary.as_ref().and_then(|summary| summary.covers).unwrap_or_default().max(room.conversation_start);
    Ok(summary.into_iter().chain(newest(db, room, viewer, SPOKEN, after.max(start), limit)?).collect())
}

/// What was said in a room and its threads, as far as `circle` may see it: the first `limit` records from `since` on,
/// or else the last. Oldest first.
pub(crate) fn talk_in(db: &Db, room: RoomId, circle: Circle, since: Option<Moment>, limit: u32) -> Result<Vec<Record>> {
    let order = if since.is_some() { "time, id" } else { "id DESC" };
    let sql = format!(
        "SELECT * FROM records WHERE room IN (SELECT id FROM rooms WHERE id = ?1 OR place = ?1) AND privacy >= ?2
         AND time >= ?3 AND {SPOKEN} ORDER BY {order} LIMIT ?4"
    );
    let mut records: Vec<Record> = db.all(&sql, (room, circle, since.unwrap_or_default(), limit))?;
    records.sort_by_key(|record| (record.time, record.id));
    Ok(records)
}

/// Whether cleaning has dropped anything from the conversation after `after`.
pub(crate) fn has_cleaned(db: &Db, room: &Room, circle: Circle, after: RecordId) -> Result<bool> {
    let sql = format!(
        "SELECT 1 FROM records r
         WHERE r.room = ?1 AND r.id > ?4 AND r.id <= ?3 AND r.privacy >= ?2 AND {SPOKEN} AND {CLEANED} LIMIT 1"
    );
    Ok(db.count(&sql, (room.id, circle, room.cleaned_to, after.max(room.conversation_start)))? > 0)
}

pub(crate) fn requests_of(db: &Db, turn: TurnId) -> Result<Vec<RecordId>> {
    db.values("SELECT id FROM records WHERE turn = ? AND role = 'message'", [turn])
}

/// A turn's last word: its reply or result, or else what code said in its place.
pub(crate) fn last_word_of(db: &Db, turn: TurnId) -> Result<Option<Record>> {
    db.one(
        "SELECT * FROM records WHERE turn = ? AND role IN ('reply', 'task-result', 'notice') ORDER BY id DESC",
        [turn],
    )
}

/// Files a record, and the notes of its turn, in another room under a new id, which it returns. It becomes as private as
/// that room, if it was not already.
pub(crate) fn refile(db: &Db, id: RecordId, to: &Room) -> Result<Option<RecordId>> {
    let notes = "SELECT id FROM records WHERE role = 'note' AND replaced_by IS NULL
                 AND turn = (SELECT turn FROM records WHERE id = ?)";
    let mut moved = None;
    for record in existing(db, &[db.values(notes, [id])?, vec![id]].concat())? {
        let privacy = record.privacy.more_trusted(to.audience);
        moved = Some(add_again(db, Record { privacy, ..record }, to)?);
    }
    Ok(moved)
}

/// Gives a record a new id, under which the index takes it in afresh, in the room `to`.
pub(super) fn add_again(db: &Db, record: Record, to: &Room) -> Result<RecordId> {
    let kind = if record.kind == PlaceKind::Published { record.kind } else { to.address.kind() };
    let provenance = Provenance { place: to.place, kind, privacy: record.privacy };
    let sources = db.values("SELECT source FROM derivations WHERE record = ?", [record.id])?;
    db.run("DELETE FROM records WHERE id = ?", [record.id])?;
    db.run("INSERT INTO erasures (record) VALUES (?)", [record.id])?;
    let draft = NewRecord::new(to, record.role, record.authorship(), record.text, record.time);
    let (identity, author, turn) = (record.identity, record.author, record.turn);
    let id = add(db, NewRecord { provenance, sources, identity, author, turn, ..draft })?;
    db.run("UPDATE derivations SET source = ? WHERE source = ?", (id, record.id))?;
    db.run("UPDATE records SET replaced_by = ?1 WHERE replaced_by = ?2", (id, record.id))?;
    db.run("UPDATE note_repeats SET note = ? WHERE note = ?", (id, record.id))?;
    Ok(id)
}

/// The id of the last of the `count` records that follow `after`.
pub(crate) fn end_of_page(db: &Db, after: RecordId, count: i64) -> Result<Option<RecordId>> {
    db.value("SELECT max(id) FROM (SELECT id FROM records WHERE id > ? ORDER BY id LIMIT ?)", (after, count))
}

/// What was said or summarised before then, among the records between the two ids.
pub(crate) fn talk_from_before(db: &Db, before: Moment, after: RecordId, up_to: RecordId) -> Result<Vec<Record>> {
    let sql = "SELECT * FROM records WHERE id > ? AND id <= ? AND time < ?
        AND role NOT IN ('note', 'imported') AND kind != 'published'";
    db.all(sql, (after, up_to, before))
}

/// It grows whenever a record is erased.
pub(crate) fn last_erasure(db: &Db) -> Result<i64> {
    db.count("SELECT max(seq) FROM erasures", [])
}

/// The bytes of text in the first `limit` records after `id`, and how many those are.
pub(crate) fn size_after(db: &Db, id: RecordId, limit: u32) -> Result<(i64, u32)> {
    let sql = "SELECT coalesce(sum(bytes), 0), count(*) FROM (SELECT octet_length(text) AS bytes FROM records
               WHERE id > ? LIMIT ?)";
    Ok(db.one(sql, (id, limit))?.unwrap_or_default())
}

pub(crate) fn erased(db: &Db, skip: usize) -> Result<Vec<i64>> {
    db.values("SELECT record FROM erasures WHERE seq > ? ORDER BY seq", [skip as i64])
}

/// Deletes one record, with any post that would still show it. Returns the records that were made from it.
pub(crate) fn remove(db: &Db, record: &Record) -> Result<Vec<RecordId>> {
    let derived = db.values("SELECT record FROM derivations WHERE source = ?", [record.id])?;
    db.run("DELETE FROM derivations WHERE source = ?", [record.id])?;
    db.run("DELETE FROM records WHERE id = ?", [record.id])?;
    db.run("DELETE FROM outbox WHERE post ->> 'record' = ?", [record.id])?;
    db.run("DELETE FROM portal_posts WHERE record = ?", [record.id])?;
    db.run("INSERT INTO erasures (record) VALUES (?)", [record.id])?;
    db.wake(Wake::Screen((record.kind != PlaceKind::Published).then_some(record.room)));
    Ok(derived)
}

/// The summaries that were made from any record of a turn. They have read its calls too.
pub(crate) fn summaries_of(db: &Db, turn: TurnId) -> Result<Vec<RecordId>> {
    let sql = "SELECT DISTINCT summary.id FROM records own JOIN derivations ON source = own.id
               JOIN records summary ON summary.id = record WHERE own.turn = ? AND summary.role = 'summary'";
    db.values(sql, [turn])
}
