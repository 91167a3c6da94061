//! What is under way in each room, so that a person can watch and stop it.

use crate::progress::Progress;
use crate::rulings;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::{InputId, RoomId, TurnId};
use circlet_core::person::Person;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::{broadcast, mpsc};
use tokio_util::sync::CancellationToken;

pub(super) struct Work {
    /// `None` while attachments are fetched or the history is compacted.
    turn: Option<TurnId>,
    identity: Identity,
    stop: CancellationToken,
}

/// The room is at work for as long as this lives.
pub(super) struct Working<'a> {
    activity: &'a RoomActivity,
    room: RoomId,
    pub stop: CancellationToken,
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        self.activity.at_work.lock().remove(&self.room);
        // No page may be open.
        let _ = self.activity.screens.send(Screen::Changed(Some(self.room)));
    }
}

pub(super) struct RoomActivity {
    at_work: Mutex<HashMap<RoomId, Work>>,
    /// Callers that are on the line for their input's answer.
    pub waiters: Mutex<HashMap<InputId, mpsc::UnboundedSender<Progress>>>,
    pub screens: broadcast::Sender<Screen>,
}

impl Default for RoomActivity {
    fn default() -> Self {
        Self { at_work: Mutex::default(), waiters: Mutex::default(), screens: broadcast::Sender::new(256) }
    }
}

impl RoomActivity {
    pub(super) fn start_work(&self, room: RoomId, identity: &Identity, turn: Option<TurnId>) -> Working<'_> {
        let stop = CancellationToken::new();
        self.at_work.lock().insert(room, Work { turn, identity: identity.clone(), stop: stop.clone() });
        Working { activity: self, room, stop }
    }

    /// Within the transaction that stores the input. If that fails, the next input gets the same id.
    pub(super) fn add_waiter(self: &Arc<Self>, db: &Db, input: InputId, waiter: mpsc::UnboundedSender<Progress>) {
        self.waiters.lock().insert(input, waiter);
        let activity = self.clone();
        db.unless_committed(move || drop(activity.waiters.lock().remove(&input)));
    }

    /// Forgets the callers who have hung up after their input left the queue without a turn, as on an erasure.
    pub(super) fn drop_stray_waiters(&self, db: &Db) -> Result<()> {
        let waiting: Vec<_> = self.waiters.lock().iter().map(|(id, waiter)| (*id, waiter.is_closed())).collect();
        for (id, has_hung_up) in waiting {
            if has_hung_up && !store::inbox::has(db, id)? {
                self.waiters.lock().remove(&id);
            }
        }
        Ok(())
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

    pub(super) fn stop_all_of(&self, person: &Person) {
        self.at_work.lock().values().filter(|work| person.is(&work.identity)).for_each(|work| work.stop.cancel());
    }

    /// Stops the work in a room and the turns parked there, as far as they are this person's to stop.
    pub fn stop(&self, db: &Db, room: RoomId, by: &Person) -> Result<bool> {
        let may_stop = |whose: &Identity| by.is_owner() || *whose == by.identity;
        let mut has_stopped = false;
        if let Some(work) = self.at_work.lock().get(&room).filter(|work| may_stop(&work.identity)) {
            work.stop.cancel();
            has_stopped = true;
        }
        for request in
            store::requests::undecided(db)?.iter().filter(|request| request.room == room && may_stop(&request.identity))
        {
            rulings::withdraw(db, request, Some(by))?;
            has_stopped = true;
        }
        Ok(has_stopped)
    }
}

/// News for the portal's open pages.
#[derive(Clone, Debug)]
pub enum Screen {
    /// In one room, or among the approvals.
    Changed(Option<RoomId>),
    Progress(RoomId, Progress),
}
