//! Inputs that were acknowledged and await their turn.

use super::db::Db;
use super::wake::Wake;
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::{InputId, RoomId};
use circlet_core::input::{Input, Lane};
use circlet_core::time::Moment;

row! {
    pub struct QueuedInput {
        pub id: InputId,
        pub identity: Identity,
        pub received: Moment,
        pub input: Input,
    }
}

/// A batch is chosen among this many of a room's oldest inputs.
const WINDOW: u32 = 100;

pub(crate) fn enqueue(db: &Db, room: RoomId, identity: &Identity, input: &Input) -> Result<InputId> {
    db.wake(Wake::Inbox(room, input.lane()));
    let sql = "INSERT INTO inbox (room, lane, identity, received, input) VALUES (?, ?, ?, ?, ?)";
    db.insert(sql, (room, input.lane(), identity, db.now, input)).map(InputId)
}

pub(crate) fn waiting(db: &Db, room: RoomId, lane: Lane) -> Result<Vec<QueuedInput>> {
    db.all("SELECT * FROM inbox WHERE room = ? AND lane = ? ORDER BY id LIMIT ?", (room, lane, WINDOW))
}

/// Returns whether it was still there.
pub(crate) fn dequeue(db: &Db, id: InputId) -> Result<bool> {
    Ok(db.run("DELETE FROM inbox WHERE id = ?", [id])? == 1)
}

pub(crate) fn has(db: &Db, id: InputId) -> Result<bool> {
    Ok(db.count("SELECT 1 FROM inbox WHERE id = ?", [id])? > 0)
}

/// The first that waits, and whose it is. It is found even if its text cannot be read.
pub(crate) fn oldest(db: &Db, room: RoomId, lane: Lane) -> Result<Option<(InputId, Identity)>> {
    db.one("SELECT id, identity FROM inbox WHERE room = ? AND lane = ? ORDER BY id LIMIT 1", (room, lane))
}

/// Returns how often it has been taken up, this time included.
pub(crate) fn note_try(db: &Db, id: InputId) -> Result<i64> {
    db.count("UPDATE inbox SET tries = tries + 1 WHERE id = ? RETURNING tries", [id])
}

/// Every lane with something to do. Terminal sessions are served by their own process.
pub(crate) fn busy_lanes(db: &Db) -> Result<Vec<(RoomId, Lane)>> {
    let sql = "SELECT room, lane FROM (SELECT room, lane FROM inbox UNION
               SELECT room, 'turns' FROM turns WHERE finished IS NULL AND state = 'running')
               JOIN rooms ON rooms.id = room WHERE address NOT GLOB 'cli:*'";
    db.all(sql, [])
}

pub(crate) fn size(db: &Db) -> Result<i64> {
    db.count("SELECT count(*) FROM inbox", [])
}

pub(crate) fn size_in(db: &Db, room: RoomId) -> Result<i64> {
    db.count("SELECT count(*) FROM inbox WHERE room = ?", [room])
}
