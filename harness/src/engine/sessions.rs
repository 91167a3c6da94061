//! Turns of a terminal session, which run in the terminal's own process.

use super::Engine;
use crate::input::{Input, Said};
use crate::policy::Tick;
use crate::store::{InputId, TurnState, Waiting};
use crate::turn::{self, Opening, Outcome, Run, Scene, Session, Watcher};
use crate::{Address, Circle, Identity, Labels};
use anyhow::Result;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

impl Engine {
    fn terminal_scene(&self, room: &Address, session: Session) -> Result<Scene> {
        self.store.write(|db| {
            let room = db.enter(db.room_at(room)?)?;
            db.set_title(room.id, &session.folder.to_string_lossy())?;
            // Its terminal was closed in mid-turn.
            if let Some((turn, _)) = db.resumable_turn(room.id)? {
                db.finish_turn(turn, TurnState::Cancelled, None)?;
            }
            let owner = db.person(&Identity::Terminal)?;
            Scene::new(self, db, room, owner, Labels::new(Circle::Owner, Circle::Owner), Some(session))
        })
    }

    /// Runs one turn of a terminal session in this process, with or without a server.
    pub async fn converse(
        self: &Arc<Self>,
        room: &Address,
        session: Session,
        text: &str,
        watcher: Watcher,
        stop: &CancellationToken,
    ) -> Result<Outcome> {
        let mut scene = self.terminal_scene(room, session)?;
        let said = Said::text(text);
        let received = self.clock.now();
        let heard = vec![self.hear(&said, received, &scene.room, &scene.person, true).await?];
        let batch = &[Waiting { id: InputId(0), identity: Identity::Terminal, received, input: Input::Request(said) }];
        let (id, frame) = turn::open(self, &mut scene, Opening { batch, heard, tick: Tick::Sec }).await?;
        let outcome = Run::new(self, id, scene, frame, watcher).await?.drive(Tick::Sec, stop).await?;
        self.flush_logs().map(|()| outcome)
    }

    pub async fn compact_session(self: &Arc<Self>, room: &Address, session: Session, focus: &str) -> Result<String> {
        Run::compact_room(self, self.terminal_scene(room, session)?, focus).await
    }
}
