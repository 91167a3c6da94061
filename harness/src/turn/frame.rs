//! All that an unfinished turn needs to go on after a restart or an approval. Its serde shape is part of the store's
//! format. It names records by id, so that what is forgotten meanwhile does not come back.

use crate::model::Message;
use crate::store::{ApprovalId, Record, RecordId, TaskId, TurnId};
use crate::{Circle, Identity};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub purpose: Purpose,
    pub history: Vec<RecordId>,
    /// Those records, from when they were chosen until the prompt is first made.
    #[serde(skip)]
    pub history_at_hand: Option<Vec<Record>>,
    /// A program's own conversation, in place of history.
    pub supplied: Vec<Message>,
    /// Stands for what compaction removed, where no record does.
    pub summary: Option<String>,
    pub notes: Vec<RecordId>,
    pub recalled: Vec<RecordId>,
    pub requests: Vec<RecordId>,
    /// Lines of code's own that go before the request.
    pub remarks: Vec<String>,
    pub pictures: Vec<PathBuf>,
    pub reply_to: Option<i64>,
    pub members: Vec<Identity>,
    pub is_question: bool,
    pub known_urls: Vec<String>,
    /// The influence at which the owner allowed the rest of the turn.
    pub granted_at: Option<Circle>,
    /// How far the first unanswered call has come.
    pub pending: Option<Pending>,
    pub model_calls: u32,
    pub has_run_calls: bool,
    /// Calls whose results drew on recall.
    pub recall_calls: Vec<String>,
    /// A hash for each call that failed or was refused.
    pub failures: Vec<String>,
    /// Whether the outcome tells the learner anything: the turn had no recall, and could have searched.
    pub teaches_depth: bool,
    /// How the depth was chosen, for the audit log once it is known whether it fell short.
    pub depth_log: serde_json::Value,
    pub corrections: Vec<Correction>,
}

json_column!(Frame);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    #[default]
    Chat,
    Task {
        id: TaskId,
        prompt: String,
        is_late: bool,
        origin: Option<TurnId>,
    },
    /// A program's own tool call; no model takes part.
    Call,
}

impl Purpose {
    pub fn task(&self) -> Option<TaskId> {
        if let Self::Task { id, .. } = self { Some(*id) } else { None }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pending {
    Asked(ApprovalId),
    /// It may have taken effect, so it never runs again.
    Started,
}

/// Each is asked of the model at most once in a turn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Correction {
    Empty,
    ReadFirst,
    Script,
}

impl Frame {
    pub fn learn_urls(&mut self, text: &str) {
        const MAX_URLS: usize = 2000;
        for url in crate::tools::web::urls_in(text).take(MAX_URLS) {
            if self.known_urls.len() < MAX_URLS && !self.known_urls.iter().any(|known| known == url) {
                self.known_urls.push(url.into());
            }
        }
    }
}
