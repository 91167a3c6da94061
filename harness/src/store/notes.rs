//! The records that are notes.

use super::db::Db;
use super::records::{self, CLEANED};
use super::rooms;
use super::wake::Wake;
use anyhow::Result;
use circlet_core::ids::{RecordId, RoomId, TurnId};
use circlet_core::record::Record;
use circlet_core::room::Room;
use circlet_core::visibility::Viewer;

/// The newest notes of a group's room, or of all a person's direct rooms, that were neither replaced nor cleaned away.
/// Oldest first.
pub(crate) fn current(db: &Db, room: &Room, viewer: &Viewer, limit: u32) -> Result<Vec<Record>> {
    let sql = format!(
        "SELECT r.* FROM json_each(?1) CROSS JOIN records r ON r.place = value AND r.role = 'note'
         WHERE replaced_by IS NULL AND r.privacy >= ?2 AND NOT {CLEANED}
         AND (?4 IS NULL OR r.room = ?4) ORDER BY r.id DESC LIMIT ?5"
    );
    let topic = room.is_group().then_some(room.id);
    let notes: Vec<Record> =
        db.all(&sql, (viewer.places().to_vec(), viewer.circle(), room.cleaned_to, topic, limit))?;
    Ok(notes.into_iter().rev().filter(|note| viewer.sees(note.provenance())).collect())
}

pub(crate) fn is_replaced(db: &Db, id: RecordId) -> Result<bool> {
    Ok(db.value::<RecordId>("SELECT replaced_by FROM records WHERE id = ?", [id])?.is_some())
}

pub(crate) fn replace(db: &Db, old: RecordId, new: RecordId) -> Result<()> {
    db.wake(Wake::Records);
    db.run("UPDATE records SET replaced_by = ? WHERE id = ?", (new, old))?;
    db.run("INSERT INTO erasures (record) VALUES (?)", [old]).map(drop)
}

/// After an unlinking: brings back the notes in `places` that were replaced from `others`.
pub(crate) fn restore(db: &Db, places: &[RoomId], others: &[RoomId]) -> Result<()> {
    let sql = "SELECT old.* FROM json_each(?) CROSS JOIN records old ON old.place = value AND old.role = 'note'
               JOIN records new ON new.id = old.replaced_by WHERE new.place IN (SELECT value FROM json_each(?))";
    bring_back(db, db.all(sql, (places.to_vec(), others.to_vec()))?)
}

/// For a note or a published fact that is erased: brings back those of other people that it had replaced.
pub(crate) fn restore_others(db: &Db, erased: &Record) -> Result<()> {
    let sql = "SELECT * FROM records WHERE replaced_by = ? AND identity IS NOT ?";
    bring_back(db, db.all(sql, (erased.id, &erased.identity))?)
}

fn bring_back(db: &Db, notes: Vec<Record>) -> Result<()> {
    for note in notes {
        let room = rooms::get(db, note.room)?;
        records::add_again(db, note, &room)?;
    }
    Ok(())
}

pub(crate) fn note_repeat(db: &Db, note: RecordId, turn: TurnId) -> Result<()> {
    db.run("INSERT INTO note_repeats VALUES (?, ?)", (note, turn)).map(drop)
}

/// For a note that is erased. Returns the turns that saved it again.
pub(crate) fn take_repeats(db: &Db, note: RecordId) -> Result<Vec<TurnId>> {
    db.values("DELETE FROM note_repeats WHERE note = ? RETURNING turn", [note])
}

/// How many of a turn's savings still have their note.
pub(crate) fn count_saved_by(db: &Db, turn: TurnId) -> Result<i64> {
    let sql = "SELECT (SELECT count(*) FROM records WHERE turn = ?1 AND role = 'note')
               + (SELECT count(*) FROM note_repeats WHERE turn = ?1)";
    db.count(sql, [turn])
}
