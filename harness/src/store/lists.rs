//! Lists and polls, and the messages that show them.

use super::db::Db;
use super::wake::Wake;
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::chat_id::MessageId;
use circlet_core::ids::{ListId, RoomId, TurnId};
use circlet_core::list::List;
use circlet_core::visibility::Provenance;

from_row!(List { id, name, homes, creator, authorship, options, closes, is_closed });

/// The given id is ignored.
pub(crate) fn add(db: &Db, list: &List, turn: Option<TurnId>) -> Result<ListId> {
    let List { name, homes, creator, authorship, options, closes, .. } = list;
    db.wake(Wake::Screen(None));
    if closes.is_some() {
        db.wake(Wake::Timer);
    }
    let sql =
        "INSERT INTO lists (name, homes, creator, authorship, options, closes, turn) VALUES (?, ?, ?, ?, ?, ?, ?)";
    db.insert(sql, (name, homes, creator, authorship, options, closes, turn)).map(ListId)
}

pub(crate) fn get(db: &Db, id: ListId) -> Result<Option<List>> {
    db.one("SELECT * FROM lists WHERE id = ?", [id])
}

/// Oldest first.
pub(crate) fn all(db: &Db) -> Result<Vec<List>> {
    db.all("SELECT * FROM lists ORDER BY id", [])
}

pub(crate) fn made_by(db: &Db, turn: TurnId) -> Result<Vec<List>> {
    db.all("SELECT * FROM lists WHERE turn = ?", [turn])
}

/// Those whose entries a turn has written or ticked, and the plain ones that it has made.
pub(crate) fn changed_by(db: &Db, turn: TurnId) -> Result<Vec<List>> {
    let sql = "SELECT * FROM lists WHERE turn = ?1 AND options = '[]' OR id IN (
                   SELECT list FROM entries WHERE ticked_in = ?1
                   UNION SELECT list FROM wordings JOIN entries ON entries.id = entry WHERE turn = ?1)
               ORDER BY id";
    db.all(sql, [turn])
}

pub(crate) fn due_to_close(db: &Db) -> Result<Vec<List>> {
    db.all("SELECT * FROM lists WHERE closes <= ? AND NOT is_closed", [db.now])
}

pub(crate) fn close(db: &Db, id: ListId) -> Result<()> {
    db.run("UPDATE lists SET is_closed = 1 WHERE id = ?", [id]).map(drop)
}

pub(crate) fn set_homes(db: &Db, id: ListId, homes: Vec<Provenance>) -> Result<()> {
    db.run("UPDATE lists SET homes = ? WHERE id = ?", (homes, id)).map(drop)
}

/// Gives it a name of code's own.
pub(crate) fn forget_name(db: &Db, id: ListId) -> Result<()> {
    let sql = "UPDATE lists SET name = 'list ' || id, authorship = ?, turn = NULL WHERE id = ?";
    db.run(sql, (Authorship::trusted(), id)).map(drop)
}

pub(crate) fn remove(db: &Db, id: ListId) -> Result<()> {
    db.run("DELETE FROM wordings WHERE entry IN (SELECT id FROM entries WHERE list = ?)", [id])?;
    db.run("DELETE FROM entries WHERE list = ?", [id])?;
    db.run("DELETE FROM lists WHERE id = ?", [id]).map(drop)
}

/// The rooms in which a message shows it, or is about to.
pub(crate) fn rooms_showing(db: &Db, id: ListId) -> Result<Vec<RoomId>> {
    db.values("SELECT room FROM list_messages WHERE list = ?", [id])
}

pub(crate) fn message(db: &Db, id: ListId, room: RoomId) -> Result<Option<MessageId>> {
    db.value("SELECT message FROM list_messages WHERE list = ? AND room = ?", (id, room))
}

/// Returns whether the room had no message of it yet.
pub(crate) fn expect_message(db: &Db, id: ListId, room: RoomId) -> Result<bool> {
    Ok(db.run("INSERT OR IGNORE INTO list_messages (list, room) VALUES (?, ?)", (id, room))? == 1)
}

pub(crate) fn set_message(db: &Db, id: ListId, room: RoomId, message: &MessageId) -> Result<()> {
    db.run("INSERT OR REPLACE INTO list_messages VALUES (?, ?, ?)", (id, room, message)).map(drop)
}

pub(crate) fn forget_message(db: &Db, id: ListId, room: RoomId) -> Result<()> {
    db.run("DELETE FROM list_messages WHERE list = ? AND room = ?", (id, room)).map(drop)
}

/// Whether a post of it waits in that room. The first in line does not count, since it may be on its way already.
pub(crate) fn has_waiting_post(db: &Db, id: ListId, room: RoomId) -> Result<bool> {
    let sql = "SELECT count(*) FROM outbox WHERE room = ?2 AND post ->> '$.list[0]' = ?1
               AND id > (SELECT min(id) FROM outbox WHERE room = ?2)";
    Ok(db.count(sql, (id, room))? > 0)
}
