//! Inputs that were acknowledged and await their turn.

use super::{Db, RoomId, Wake};
use crate::Identity;
use crate::input::Input;
use crate::time::Moment;
use anyhow::Result;

number!(InputId);

words! {
    /// A room's queues. Most commands need not wait for the turn at work, and `/stop` must not.
    pub enum Lane {
        Turns = "turns",
        Commands = "commands",
    }
}

row! {
    pub struct Waiting {
        pub id: InputId,
        pub identity: Identity,
        pub received: Moment,
        pub input: Input,
    }
}

/// A batch is chosen among this many of a room's oldest inputs.
const WINDOW: u32 = 100;

impl Db<'_> {
    pub(crate) fn enqueue(&self, room: RoomId, identity: &Identity, input: &Input) -> Result<InputId> {
        self.wake(Wake::Inbox(room, input.lane()));
        let sql = "INSERT INTO inbox (room, lane, identity, received, input) VALUES (?, ?, ?, ?, ?)";
        self.insert(sql, (room, input.lane(), identity, self.now, input)).map(InputId)
    }

    pub(crate) fn waiting(&self, room: RoomId, lane: Lane) -> Result<Vec<Waiting>> {
        self.all("SELECT * FROM inbox WHERE room = ? AND lane = ? ORDER BY id LIMIT ?", (room, lane, WINDOW))
    }

    /// Returns whether it was still there.
    pub(crate) fn dequeue(&self, id: InputId) -> Result<bool> {
        Ok(self.run("DELETE FROM inbox WHERE id = ?", [id])? == 1)
    }

    /// Every lane with something to do. Terminal sessions are served by their own process.
    pub(crate) fn busy_lanes(&self) -> Result<Vec<(RoomId, Lane)>> {
        let sql = "SELECT room, lane FROM (SELECT room, lane FROM inbox UNION
                   SELECT room, 'turns' FROM turns WHERE finished IS NULL AND state = 'running')
                   JOIN rooms ON rooms.id = room WHERE address NOT GLOB 'cli:*'";
        self.all(sql, [])
    }

    pub fn inbox_size(&self) -> Result<i64> {
        self.count("SELECT count(*) FROM inbox", [])
    }
}
