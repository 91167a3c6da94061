//! Released names in `turn`.

#![allow(deprecated, reason = "released items name each other")]

use crate::confirmer::{Confirmer, FileChange};
use crate::context::TerminalSession;
use circlet_core::guard::Facts;
use circlet_core::request::{RequestedCall, Ruling};
use circlet_core::rule::Mode;
use circlet_models::Effort;
use std::path::PathBuf;
use std::sync::Arc;

pub use crate::progress::{Ending, Outcome, Progress, Watcher};
pub use circlet_core::checkpoint::TurnPurpose as Purpose;

deprecated! {
    "`circlet_core::checkpoint::Checkpoint`" => pub type Frame = circlet_core::checkpoint::Checkpoint;
}

#[deprecated = "use `confirmer::Confirmer`"]
#[async_trait::async_trait]
pub trait Desk: Send + Sync {
    /// `None` when there is nobody to ask.
    async fn confirm(&self, question: &RequestedCall, call: &Facts) -> Option<bool>;
}

#[deprecated = "use `context::TerminalSession`"]
#[derive(Clone)]
pub struct Session {
    pub folder: PathBuf,
    pub mode: Mode,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub auto_compact: bool,
    pub desk: Arc<dyn Desk>,
}

impl From<Session> for TerminalSession {
    fn from(Session { folder, mode, model, effort, auto_compact, desk }: Session) -> Self {
        Self { folder, mode, model, effort, auto_compact, confirmer: Arc::new(DeskConfirmer(desk)) }
    }
}

struct DeskConfirmer(Arc<dyn Desk>);

#[async_trait::async_trait]
impl Confirmer for DeskConfirmer {
    async fn confirm(&self, question: &RequestedCall, facts: &Facts, _: Option<FileChange>) -> Option<Ruling> {
        self.0.confirm(question, facts).await.map(|is_allowed| if is_allowed { Ruling::Once } else { Ruling::Deny })
    }
}
