//! What is under way in each room, so that a person can stop it.

use super::{Engine, Screen};
use crate::Identity;
use crate::store::{Db, Person, RoomId, TurnId};
use anyhow::Result;
use tokio_util::sync::CancellationToken;

pub(super) struct Work {
    /// `None` while attachments are fetched or the history is compacted.
    turn: Option<TurnId>,
    identity: Identity,
    stop: CancellationToken,
}

/// The room is at work for as long as this lives.
pub(super) struct Working<'a> {
    engine: &'a Engine,
    room: RoomId,
    pub stop: CancellationToken,
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        self.engine.at_work.lock().remove(&self.room);
        // No page may be open.
        let _ = self.engine.screens.send(Screen::Changed(Some(self.room)));
    }
}

impl Engine {
    pub(super) fn start_work(&self, room: RoomId, identity: &Identity, turn: Option<TurnId>) -> Working<'_> {
        let stop = CancellationToken::new();
        self.at_work.lock().insert(room, Work { turn, identity: identity.clone(), stop: stop.clone() });
        Working { engine: self, room, stop }
    }

    pub fn is_at_work(&self, room: RoomId) -> bool {
        self.at_work.lock().contains_key(&room)
    }

    pub(super) fn is_at_work_for(&self, room: RoomId, identity: &Identity) -> bool {
        self.at_work.lock().get(&room).is_some_and(|work| work.identity == *identity)
    }

    pub(super) fn is_driving(&self, turn: TurnId) -> bool {
        self.at_work.lock().values().any(|work| work.turn == Some(turn))
    }

    /// Stops the work in a room and the turns parked there, as far as they are this person's to stop.
    pub fn stop(&self, db: &Db, room: RoomId, by: &Person) -> Result<bool> {
        let may_stop = |whose: &Identity| by.is_owner() || *whose == by.identity;
        let mut has_stopped = false;
        if let Some(work) = self.at_work.lock().get(&room).filter(|work| may_stop(&work.identity)) {
            work.stop.cancel();
            has_stopped = true;
        }
        for approval in db.undecided()?.iter().filter(|approval| approval.room == room && may_stop(&approval.identity))
        {
            db.withdraw(approval, Some(by))?;
            has_stopped = true;
        }
        Ok(has_stopped)
    }
}
