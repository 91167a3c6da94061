//! A plan: calls that a turn has put off, to be confirmed together and run in order. Its serde shape is part of the
//! store's format.

use crate::decider::Decider;
use crate::ids::RequestId;
use crate::labels::Labels;
use crate::message::Call;
use crate::request::RequestedCall;
use crate::rule::Rule;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// What stands for a plan where a tool's name would.
pub const NAME: &str = "plan";
pub const MAX_STEPS: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub calls: Vec<Call>,
    pub refused: Vec<RefusedStep>,
    /// From when it is put to a person in a chat. Its calls are frozen then.
    pub request: Option<RequestId>,
}

/// A call that was meant for the plan, and that nobody may allow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RefusedStep {
    pub tool: String,
    pub about: String,
    pub rule: Rule,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.refused.is_empty()
    }
}

impl RequestedCall {
    /// The one question about all of these steps. It is for whoever may decide each of them.
    pub fn about_plan(steps: Vec<Self>, refused: &[RefusedStep], labels: Labels) -> Self {
        let needs_an_owner = steps.iter().any(|step| step.decider == Decider::Owner);
        let needs_two = steps.iter().any(|step| step.rule == Rule::TwoOwners);
        let calls: Vec<_> = steps.iter().map(|step| json!({"tool": step.tool, "args": step.args})).collect();
        Self {
            tool: NAME.into(),
            args: json!({"steps": calls, "refused": refused}),
            target: None,
            release: None,
            leaves_to: None,
            replaces_a_file: false,
            standing: None,
            rule: if needs_two { Rule::TwoOwners } else { Rule::Plan },
            labels,
            decider: if needs_an_owner { Decider::Owner } else { Decider::Speaker },
            steps,
        }
    }

    pub fn refused_steps(&self) -> Vec<RefusedStep> {
        Vec::deserialize(&self.args["refused"]).unwrap_or_default()
    }

    /// Whether this step is held only because it is one.
    pub fn is_within_rights(&self) -> bool {
        matches!(self.rule, Rule::Plan | Rule::Mode)
    }
}
