//! All that an unfinished turn needs to go on after a restart or an approval. Its serde shape is part of the store's
//! format. It names records by id, so that what is forgotten meanwhile does not come back.

use crate::allowance::Allowances;
use crate::authorship::Authorship;
use crate::chat_id::MessageId;
use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::{RecordId, RelayId, RequestId, TaskId, TurnId};
use crate::message::Message;
use crate::plan::Plan;
use crate::task::Restraints;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub purpose: TurnPurpose,
    pub history: Vec<RecordId>,

    /// A program's own conversation, in place of history.
    pub supplied: Vec<Message>,
    /// Stands for what compaction removed, where no record does.
    pub summary: Option<String>,
    pub notes: Vec<RecordId>,
    /// The published facts, and the passages of public files, that match the message.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub published: Vec<RecordId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passages: Vec<Passage>,
    pub recalled: Vec<RecordId>,
    pub requests: Vec<RecordId>,
    /// Lines of code's own that go before the request.
    pub remarks: Vec<String>,
    pub pictures: Vec<PathBuf>,
    pub reply_to: Option<MessageId>,
    pub members: Vec<Identity>,
    /// In a group, the most trusted audience that it or its task has worked before. Its circle may be less trusted.
    pub said_to: Option<Circle>,
    #[serde(flatten)]
    pub restraints: Restraints,
    #[serde(flatten)]
    pub allowances: Allowances,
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
    /// The speaker has asked for a plan.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_planning: bool,
    #[serde(skip_serializing_if = "Plan::is_empty")]
    pub plan: Plan,
    /// It is the helper's of `research`, which is never stored.
    #[serde(skip)]
    pub is_research: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnPurpose {
    #[default]
    Chat,
    Task {
        id: TaskId,
        prompt: String,
        is_late: bool,
        origin: Option<TurnId>,
        /// The messages of that turn, as this run began. If one is forgotten meanwhile, its result is not kept.
        #[serde(default)]
        asked_in: Vec<RecordId>,
    },
    /// A program's own tool call; no model takes part.
    Call,
    /// The model drafts an answer to somebody's message, which the speaker confirms or declines.
    Draft {
        asked: AskedDraft,
        /// The model is done, and the one call that is left is code's own, which would send the answer.
        is_written: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AskedDraft {
    pub relay: RelayId,
    pub record: RecordId,
    pub sender: Identity,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passage {
    /// From the workspace.
    pub path: String,
    pub text: String,
    pub authorship: Authorship,
}

impl TurnPurpose {
    pub fn is_draft(&self) -> bool {
        matches!(self, Self::Draft { .. })
    }

    /// The message whose drafted answer is all that is left of this turn.
    pub fn answered_relay(&self) -> Option<RelayId> {
        if let Self::Draft { asked, is_written: true } = self { Some(asked.relay) } else { None }
    }

    pub fn task(&self) -> Option<TaskId> {
        if let Self::Task { id, .. } = self { Some(*id) } else { None }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pending {
    Asked(RequestId),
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
