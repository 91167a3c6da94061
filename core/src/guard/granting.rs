//! The narrowest standing grant that would cover a call.

use super::claim::Effect;
use super::decide::Situation;
use super::facts::{Facts, Subject};
use super::scope::Standing;
use crate::decider::Decider;
use crate::grant::{GrantScope, GrantTarget};
use crate::rule::Rule;

impl Situation<'_> {
    /// `None` when code can state no narrow rule, or when such a call must be judged by a person each time.
    pub fn grant_scope(&self, call: &Facts, rule: Rule, decider: Decider) -> Option<GrantScope> {
        let is_in_scope = call.scope().is_none_or(|finding| finding.decision == Standing::In);
        if !is_in_scope || rule == Rule::TwoOwners || self.is_question && call.effect() == Effect::Act {
            return None;
        }
        let target = match call.subject() {
            Subject::Release(_) if call.is_drafted_answer() => return None,
            Subject::Write(path) if self.map.is_instruction(path) => return None,
            Subject::Write(path) if self.mode.is_some() && rule == Rule::Mode && path.starts_with(&self.map.base) => {
                GrantTarget::Project(self.map.base.clone())
            }
            Subject::Read(path) | Subject::Write(path) => GrantTarget::File(path.clone()),
            Subject::Release(release) => GrantTarget::Destination(release.destination()),
            Subject::Url(url) => GrantTarget::Destination(url.clone()),
            Subject::Command(line) if self.has_sandbox => {
                GrantTarget::Command { text: line.text.clone(), elevate: line.elevate }
            }
            Subject::Outside(_) => GrantTarget::AnyArguments,
            Subject::Command(_) | Subject::Nothing | Subject::Page { .. } | Subject::Search(_) | Subject::List(_) => {
                return None;
            }
        };
        Some(GrantScope {
            task: self.task,
            tool: call.tool().into(),
            target,
            speaker: self.labels.speaker(),
            circle: self.labels.circle(),
            influence: self.labels.influence(),
            is_exposed: self.labels.exposed_by().is_some(),
            decider,
        })
    }
}
