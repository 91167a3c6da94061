//! What a decision rested on, so that it can be made again under another policy.

use super::decide::{Judgement, Situation};
use super::facts::{Facts, Subject};
use super::paths::PathMap;
use crate::circle::Circle;
use crate::labels::Labels;
use crate::policy::Policy;
use crate::rule::{Decision, Mode, Rule};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

/// Its serde shape is part of the store's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grounds {
    facts: Facts,
    labels: Labels,
    is_question: bool,
    #[serde(default)]
    is_drafting: bool,
    #[serde(default)]
    is_planning: bool,
    has_task_grant: bool,
    has_standing_grant: bool,
    has_sandbox: bool,
    mode: Option<Mode>,
    inherited_mode: Option<Mode>,
    /// Of the one file that the call is about.
    is_hidden: bool,
    is_own_draft: bool,
    /// Where relative paths started, and the room's inboxes under the workspace.
    pub base: PathBuf,
    pub inboxes: Vec<String>,
    pub was: Decision,
}

impl Grounds {
    /// Keeps none of the words that no rule looks at, such as a file's content or a message's text.
    pub fn new(facts: &Facts, situation: &Situation, judgement: &Judgement, inboxes: Vec<String>) -> Self {
        let (was, rule) = judgement.summary();
        let args = if let Subject::Outside(_) = facts.subject { facts.args.clone() } else { Value::Null };
        let mut subject = facts.subject.clone();
        if let Subject::Release(release) = &mut subject {
            release.text.clear();
        }
        Self {
            facts: Facts { tool: facts.tool.clone(), args, subject, allowance: facts.allowance.clone(), ..*facts },
            labels: situation.labels.clone(),
            is_question: situation.is_question,
            is_drafting: situation.is_drafting,
            is_planning: situation.is_planning,
            has_task_grant: situation.has_task_grant,
            has_standing_grant: rule == Rule::StandingGrant,
            has_sandbox: situation.has_sandbox,
            mode: situation.mode,
            inherited_mode: situation.inherited_mode,
            is_hidden: facts.file().is_some_and(|path| situation.map.is_hidden(path)),
            is_own_draft: facts.file().is_some_and(|path| situation.map.own_drafts.contains(path)),
            base: situation.map.base.clone(),
            inboxes,
            was,
        }
    }

    pub fn circle(&self) -> Circle {
        self.labels.circle()
    }

    pub fn tool(&self) -> &str {
        &self.facts.tool
    }

    /// `map` is that of `policy`, for this call's base and inboxes.
    pub fn decide_again(&self, policy: &Policy, map: &PathMap) -> (Decision, Rule) {
        if self.mode.is_none() && policy.row(self.labels.speaker()).ticks.is_empty() {
            return (Decision::Deny, Rule::Blocked);
        }
        let file_if = |holds: bool| self.facts.file().filter(|_| holds).cloned().into_iter().collect();
        let situation = Situation {
            policy,
            map: &PathMap { hidden: file_if(self.is_hidden), own_drafts: file_if(self.is_own_draft), ..map.clone() },
            labels: &self.labels,
            is_question: self.is_question,
            is_drafting: self.is_drafting,
            is_planning: self.is_planning,
            is_researching: false,
            has_task_grant: self.has_task_grant,
            inherited_mode: self.inherited_mode,
            mode: self.mode,
            has_sandbox: self.has_sandbox,
            task: None,
        };
        match situation.decide(&self.facts).summary() {
            (Decision::Ask, rule)
                if self.has_standing_grant && rule != Rule::TwoOwners && !situation.is_step(&self.facts) =>
            {
                (Decision::Allow, Rule::StandingGrant)
            }
            verdict => verdict,
        }
    }
}
