//! What is waiting to be sent.

use super::db::Db;
use super::wake::Wake;
use anyhow::Result;
use circlet_core::ids::RoomId;
use circlet_core::post::Post;
use circlet_core::time::Moment;

row! {
    pub struct Outgoing {
        pub id: i64,
        pub post: Post,
        pub parts_done: u32,
        pub created: Moment,
    }
}

pub(crate) fn next(db: &Db, room: RoomId) -> Result<Option<Outgoing>> {
    db.one("SELECT * FROM outbox WHERE room = ? ORDER BY id LIMIT 1", [room])
}

/// Whether an answer that drew on other rooms has yet to pass the check of its readers.
pub(crate) fn has_unchecked_answer(db: &Db, room: RoomId) -> Result<bool> {
    Ok(db.count("SELECT count(*) FROM outbox WHERE room = ? AND post ->> '$.made_for.members' IS NOT NULL", [room])?
        > 0)
}

pub(crate) fn note_part_sent(db: &Db, id: i64) -> Result<()> {
    db.run("UPDATE outbox SET parts_done = parts_done + 1 WHERE id = ?", [id]).map(drop)
}

pub(crate) fn remove(db: &Db, id: i64) -> Result<()> {
    db.run("DELETE FROM outbox WHERE id = ?", [id]).map(drop)
}

pub(crate) fn waiting_rooms(db: &Db) -> Result<Vec<RoomId>> {
    db.values("SELECT DISTINCT room FROM outbox", [])
}

pub(crate) fn size(db: &Db) -> Result<i64> {
    db.count("SELECT count(*) FROM outbox", [])
}

pub(crate) fn add(db: &Db, room: RoomId, post: &Post) -> Result<()> {
    db.wake(Wake::Outbox(room));
    db.run("INSERT INTO outbox (room, post, created) VALUES (?, ?, ?)", (room, post, db.now)).map(drop)
}
