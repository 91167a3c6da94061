//! Asks a person on the spot.

use circlet_core::guard::Facts;
use circlet_core::request::{RequestedCall, Ruling};

/// The owner at a terminal, who is asked on the spot.
#[async_trait::async_trait]
pub trait Confirmer: Send + Sync {
    /// Once, Always or Deny. `None` when there is nobody to ask.
    async fn confirm(&self, question: &RequestedCall, facts: &Facts, change: Option<FileChange>) -> Option<Ruling>;

    /// Whether to run these steps, each shown with the guard's verdict. `None` when there is nobody to ask.
    async fn confirm_plan(&self, _steps: &str) -> Option<bool> {
        None
    }

    /// What the person types to an outside server's question. `None` when there is nobody to ask.
    async fn relay(&self, _server: &str, _question: &str) -> Option<String> {
        None
    }
}

/// A file's text before and after a call.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub before: String,
    pub after: String,
}
