//! What is kept of a turn: its labels and cost, and the calls and hooks on its route.

use crate::address::Address;
use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::{RoomId, TurnId};
use crate::labels::Labels;
use crate::policy::{Depth, Tick};
use crate::rule::{Decision, Rule};
use crate::time::Moment;
use serde::Serialize;

words! {
    pub enum TurnState {
        Running = "running",
        Parked = "parked",
        Done = "done",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Turn {
    pub id: TurnId,
    pub identity: Identity,
    pub room: Address,
    pub tick: Tick,
    pub circle: Circle,
    pub influence: Circle,
    pub labels: Labels,
    pub depth: Depth,
    pub recalled: u32,
    pub state: TurnState,
    pub started: Moment,
    pub finished: Option<Moment>,
    pub model: Option<String>,
    pub model_calls: u32,
    pub model_millis: i64,
    pub input_tokens: i64,
    pub output_tokens: i64,
    pub cost: f64,
    pub retry: Option<RetryOutcome>,
}

words! {
    /// What became of a turn's second start, without the less trusted part of its conversation.
    pub enum RetryOutcome {
        Kept = "kept",
        Discarded = "discarded",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct CallEntry {
    pub time: Moment,
    pub tool: String,
    pub summary: String,
    pub decision: Decision,
    pub rule: Rule,
    pub exit_code: Option<i32>,
    pub millis: Option<i64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HookRun {
    pub plugin: String,
    pub hook: String,
    pub vetoed: bool,
    pub millis: i64,
}

#[derive(Clone, Default)]
pub struct TurnFilter {
    pub identity: Option<Identity>,
    pub room: Option<RoomId>,
    pub circle: Option<Circle>,
    pub before: Option<TurnId>,
}
