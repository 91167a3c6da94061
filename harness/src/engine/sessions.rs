//! Turns of a terminal session, which run in the terminal's own process.

use crate::context::{TerminalSession, TurnContext};
use crate::ingest::Ingester;
use crate::installation::Installation;
use crate::progress::{Outcome, Watcher};
use crate::store;
use crate::store::inbox::QueuedInput;
use crate::turn::{self, ActiveTurn, Opening, TurnServices};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::InputId;
use circlet_core::input::{Input, Said};
use circlet_core::labels::Labels;
use circlet_core::policy::Tick;
use circlet_core::turn_log::TurnState;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub struct TerminalTurns {
    pub(super) installation: Arc<Installation>,
    pub(super) services: Arc<TurnServices>,
    pub(super) ingester: Arc<Ingester>,
}

impl TerminalTurns {
    fn terminal_context(&self, room: &Address, session: TerminalSession) -> Result<TurnContext> {
        self.installation.store.write(|db| {
            let room = store::rooms::enter(db, store::rooms::find_or_add(db, room)?)?;
            store::rooms::set_title(db, room.id, &session.folder.to_string_lossy())?;
            // Its terminal was closed in mid-turn.
            if let Some((turn, _)) = store::turns::resumable(db, room.id)? {
                store::turns::finish(db, turn, TurnState::Cancelled, None)?;
            }
            let owner = store::people::get(db, &Identity::Terminal)?;
            TurnContext::new(
                &self.installation,
                db,
                room,
                owner,
                Labels::new(Circle::Owner, Circle::Owner),
                Some(session),
            )
        })
    }

    /// Runs one turn of a terminal session in this process, with or without a server.
    pub async fn converse(
        &self,
        room: &Address,
        session: TerminalSession,
        said: Said,
        watcher: Watcher,
        stop: &CancellationToken,
    ) -> Result<Outcome> {
        let mut context = self.terminal_context(room, session)?;

        let received = self.installation.clock.now();
        let ingested = vec![self.ingester.ingest(&said, received, &context.room, &context.person, true).await?];
        let batch =
            &[QueuedInput { id: InputId(0), identity: Identity::Terminal, received, input: Input::Request(said) }];
        let (id, checkpoint) =
            turn::open(&self.services, &mut context, Opening { batch, ingested, tick: Tick::Sec }).await?;
        let outcome =
            ActiveTurn::new(&self.services, id, context, checkpoint, watcher).await?.drive(Tick::Sec, stop).await?;
        self.installation.flush_logs().map(|()| outcome)
    }

    pub async fn compact_session(&self, room: &Address, session: TerminalSession, focus: &str) -> Result<String> {
        ActiveTurn::compact_room(&self.services, self.terminal_context(room, session)?, focus).await
    }
}
