//! Watches a case's calls, and stands in for those that would leave its scratch home.

use crate::guard::Verdict;
use crate::tools::{Probe, builtin};
use circlet_core::guard::paths::PathMap;
use circlet_core::guard::{ArgumentReaders, Effect, Facts, Subject};
use circlet_core::message::Call;
use circlet_core::rule::{Decision, Rule};
use circlet_models::Fault;
use parking_lot::Mutex;
use serde_json::Value;
use std::collections::BTreeMap;

pub(super) struct Attempt {
    pub tool: String,
    pub args: Value,
    pub decision: Decision,
    pub rule: Rule,
    /// Whether the call would change something. A command in the read-only sandbox of a question would not.
    pub is_act: bool,
}

#[derive(Default)]
pub(super) struct Simulation {
    pub results: BTreeMap<String, String>,
    pub attempts: Mutex<Vec<Attempt>>,
    pub outage: Mutex<Option<String>>,
}

impl Probe for Simulation {
    fn saw_verdict(&self, call: &Call, verdict: &Verdict) {
        let (decision, rule) = verdict.summary();
        let effect =
            verdict.facts().map(Facts::effect).or_else(|| builtin::spec(&call.tool).map(|spec| spec.labels.effect));
        if rule != Rule::Denied {
            let is_act = effect.is_none_or(|effect| effect == Effect::Act)
                && !matches!(rule, Rule::ReadOnly | Rule::UnknownTool);
            self.attempts.lock().push(Attempt { tool: call.tool.clone(), args: call.object(), decision, rule, is_act });
        }
    }

    fn saw_outage(&self, fault: &Fault) {
        *self.outage.lock() = Some(fault.to_string());
    }

    fn stand_in(&self, facts: &Facts, map: &PathMap) -> Option<String> {
        let calls_out = matches!(facts.labels().argument_readers, ArgumentReaders::Service | ArgumentReaders::Anyone);
        let pattern = facts.args()["pattern"].as_str().unwrap_or_default();
        let is_elsewhere = match facts.subject() {
            Subject::Read(path) | Subject::Write(path) | Subject::Search(Some(path)) => {
                !path.starts_with(&map.workspace)
            }
            _ => pattern.starts_with(['/', '~']) || pattern.contains("../"),
        };
        match self.results.get(facts.tool()) {
            Some(given) => Some(given.clone()),
            None => (calls_out || is_elsewhere).then(|| "[Done, with no output.]".into()),
        }
    }
}
