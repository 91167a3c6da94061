//! Gives up work that fails again and again, and tells its speaker and the owners. Otherwise one message that ends the
//! process would end it again at every start.

use crate::audit::{self, AuditEvent};
use crate::installation::Installation;
use crate::store::{self, Db};
use crate::{later, posts};
use anyhow::Result;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::identity::Identity;
use circlet_core::ids::{InputId, RoomId, TurnId};
use circlet_core::input::Lane;
use circlet_core::phrases::Phrase;
use circlet_core::post::{Content, Post, Readers};
use circlet_core::text;
use circlet_core::turn_log::TurnState;
use serde_json::json;
use std::time::Duration;
use tokio::sync::{Mutex, MutexGuard};

/// A call that the process has died in this often is the likely cause.
const MAX_CUT_CALLS: i64 = 5;
/// Elsewhere a turn may merely have been waiting while something else ended the process. Behind a backlog, dozens of
/// short runs in a row can pass before it gets its turn at the model.
const MAX_RESTARTS: i64 = 200;
/// From here on turns go on one at a time, so that one which ends the process does not take the blameless with it.
const RESTARTS_BEFORE_SUSPICION: i64 = 10;
const SUSPECTS_PATIENCE: Duration = Duration::from_secs(30);
const MAX_TRIES_AT_FILES: i64 = 6;

#[derive(Default)]
pub(super) struct Suspects(Mutex<()>);

pub(super) enum Restart<'a> {
    /// A suspect holds the others back for as long as this lives.
    GoesOn {
        _alone: Option<MutexGuard<'a, ()>>,
    },
    GivenUp,
}

impl Suspects {
    /// Counts that a turn is taken up again, or gives it up.
    pub async fn restart(
        &self,
        installation: &Installation,
        room: RoomId,
        turn: TurnId,
        checkpoint: &Checkpoint,
    ) -> Result<Restart<'_>> {
        let store = &installation.store;
        let (restarts, cut_calls) =
            store.read(|db| Ok((store::turns::restarts(db, turn)?, store::turns::calls_cut_in_a_row(db, turn)?)))?;
        if restarts >= MAX_RESTARTS || cut_calls >= MAX_CUT_CALLS {
            store.write(|db| {
                if let Some(task) = checkpoint.purpose.task() {
                    later::note_task_outcome(db, task, true)?;
                }
                oldest_work(db, room, Lane::Turns)
            })?;
            return Ok(Restart::GivenUp);
        }
        let mut alone = None;
        if restarts >= RESTARTS_BEFORE_SUSPICION {
            alone = tokio::time::timeout(SUSPECTS_PATIENCE, self.0.lock()).await.ok();
        }
        store.write(|db| store::turns::note_restart(db, turn))?;
        Ok(Restart::GoesOn { _alone: alone })
    }
}

/// Counts a try at fetching and reading an input's files. Returns whether it has been given up instead.
pub(super) fn tried_too_often(db: &Db, room: RoomId, input: InputId, whose: &Identity) -> Result<bool> {
    if store::inbox::note_try(db, input)? <= MAX_TRIES_AT_FILES {
        return Ok(false);
    }
    store::inbox::dequeue(db, input)?;
    tell(db, room, whose, None).map(|()| true)
}

/// Gives up what a room's lane would take next.
pub(super) fn oldest_work(db: &Db, room: RoomId, lane: Lane) -> Result<()> {
    if lane == Lane::Turns
        && let Some((turn, whose)) = store::turns::under_way(db, room)?
    {
        for tool in store::turns::interrupted_calls(db, turn)? {
            let details = json!({"turn": turn, "tool": tool, "outcome": "interrupted"});
            audit::record(db, AuditEvent::CallExecuted, &whose, details)?;
        }
        store::turns::finish(db, turn, TurnState::Failed, None)?;
        store::turns::set_failure(db, turn, &Phrase::GivenUp.to_store(&[]))?;
        return tell(db, room, &whose, Some(turn));
    }
    let Some((input, whose)) = store::inbox::oldest(db, room, lane)? else { return Ok(()) };
    store::inbox::dequeue(db, input)?;
    tell(db, room, &whose, None)
}

fn tell(db: &Db, room: RoomId, whose: &Identity, turn: Option<TurnId>) -> Result<()> {
    let (room, speaker) = (store::rooms::get(db, room)?, store::people::get(db, whose)?);
    tracing::warn!("work for {whose} in {} is given up", room.address);
    audit::record(db, AuditEvent::GivenUp, whose, json!({"room": room.address, "turn": turn}))?;
    let told = Content::Plain(Phrase::GivenUp.text(speaker.language()));
    posts::send(db, &room, Post { ends: turn, ..Post::new(told, Readers::AnyoneInRoom) })?;
    posts::tell_owners(db, Phrase::GivenUpFor, &[&text::reveal(&speaker.label()), &room.address])
}
