//! The one road from a tool call to its running. [`Situation::decide`] does no I/O, and only this module makes a
//! [`Permit`].

mod examine;
mod forbidden;
pub mod paths;
#[cfg(test)]
mod tests;

pub use examine::{CommandLine, Destination, Examined, Examiner, Parsed, Release, Subject};
pub use forbidden::{PERSONAL_COMMANDS, circlet_words};
pub use paths::Map;

use crate::engagement::Standing;
use crate::policy::Policy;
use crate::store::{Approval, Ruling};
use crate::{Circle, Labels};
use paths::is_under;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

words! {
    pub enum Effect {
        /// Returns data.
        Read = "read",
        /// Stays in the room and carries its labels along.
        Keep = "keep",
        Act = "act",
    }
}

words! {
    pub enum Decision {
        Allow = "allow",
        Ask = "ask",
        Deny = "deny",
    }
}

words! {
    /// Why the guard decided as it did. `data/phrases.toml` explains each.
    pub enum Rule {
        UnknownTool = "unknown-tool",
        BadArguments = "bad-arguments",
        Veto = "hook-veto",
        OwnState = "own-state",
        Credential = "credential-file",
        Trust = "trust-change",
        Protected = "protected",
        WithinRow = "within-row",
        ReadOnly = "question-read-only",
        OutsideRow = "outside-row",
        Influence = "lowered-influence",
        Question = "question",
        Instruction = "instruction-file",
        Release = "release",
        NoSandbox = "no-sandbox",
        Mode = "terminal-mode",
        OutOfScope = "out-of-scope",
        UnknownTarget = "unknown-target",
        Approved = "approved",
        TaskGrant = "task-allowed",
        Denied = "denied",
        Expired = "expired",
        Changed = "changed-since-asked",
        NobodyToAsk = "nobody-to-ask",
        TooManyPending = "too-many-pending",
        Repeated = "repeated-failure",
        Blocked = "blocked",
        CheckFailed = "check-failed",
    }
}

words! {
    /// How much the terminal agent does without asking.
    pub enum Mode {
        Plan = "plan",
        Ask = "ask",
        AutoEdit = "auto-edit",
        Yolo = "yolo",
    }
}

#[allow(clippy::large_enum_variant, reason = "one is made for each call, and never stored")]
pub enum Verdict {
    Run(Permit),
    Ask(Request),
    Refuse(Refusal),
}

impl Verdict {
    pub fn summary(&self) -> (Decision, Rule) {
        match self {
            Self::Run(permit) => (Decision::Allow, permit.rule),
            Self::Ask(request) => (Decision::Ask, request.question.rule),
            Self::Refuse(refusal) => (Decision::Deny, refusal.rule),
        }
    }

    pub fn call(&self) -> Option<&Examined> {
        match self {
            Self::Run(Permit { call, .. }) | Self::Ask(Request { call, .. }) => Some(call),
            Self::Refuse(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub rule: Rule,
    pub detail: Option<String>,
}

impl Refusal {
    pub fn because(rule: Rule, detail: impl ToString) -> Self {
        Self { rule, detail: Some(detail.to_string()) }
    }
}

impl From<Rule> for Refusal {
    fn from(rule: Rule) -> Self {
        Self { rule, detail: None }
    }
}

/// Owns one call and what it may reach, and is spent by running it.
#[must_use]
pub struct Permit {
    call: Examined,
    reach: Reach,
    rule: Rule,
}

impl Permit {
    pub fn call(&self) -> &Examined {
        &self.call
    }

    pub(crate) fn spend(self) -> (Examined, Reach) {
        (self.call, self.reach)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reach {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: bool,
    pub shell: bool,
    /// Patterns of the variables that a command keeps.
    pub env: Vec<String>,
    /// It is the owner's sandbox, in which no inbox file is hidden.
    pub is_owners: bool,
}

/// A call that a person may allow.
pub struct Request {
    call: Examined,
    reach: Reach,
    pub question: Question,
}

impl Request {
    /// Honours a stored ruling, if it was about this very call.
    pub(crate) fn settle(self, approval: &Approval) -> Verdict {
        let (asked, now) = (&approval.question, &self.question);
        let is_same = (&asked.tool, &asked.args, &asked.target) == (&now.tool, &now.args, &now.target);
        match approval.ruling {
            Some(Ruling::Once | Ruling::Task) if is_same && (asked.needs_owner || !now.needs_owner) => self.confirmed(),
            Some(Ruling::Once | Ruling::Task) => Verdict::Refuse(Rule::Changed.into()),
            Some(Ruling::Expired) => Verdict::Refuse(Rule::Expired.into()),
            Some(Ruling::Deny | Ruling::Withdrawn) | None => Verdict::Refuse(Rule::Denied.into()),
        }
    }

    /// The owner has said yes.
    pub(crate) fn confirmed(self) -> Verdict {
        Verdict::Run(Permit { call: self.call, reach: self.reach, rule: Rule::Approved })
    }
}

/// All that a card shows. Its serde shape is part of the store's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub tool: String,
    pub args: Value,
    pub target: Option<String>,
    pub release: Option<Release>,
    pub rule: Rule,
    pub labels: Labels,
    /// False for a release within the speaker's rights, which they confirm themselves.
    pub needs_owner: bool,
}

json_column!(Question);

/// Everything besides the call that a decision depends on.
#[derive(Clone)]
pub struct Situation<'a> {
    pub policy: &'a Policy,
    pub map: &'a Map,
    pub labels: &'a Labels,
    pub is_question: bool,
    /// The owner has allowed the rest of this turn.
    pub has_task_grant: bool,
    /// Where this turn's recurring task has already been allowed to write.
    pub confirmed_destinations: &'a [String],
    /// `None` outside the terminal.
    pub mode: Option<Mode>,
    pub has_sandbox: bool,
}

impl Situation<'_> {
    pub fn decide(&self, call: Examined) -> Verdict {
        if let Some(rule) =
            forbidden::rule_against(&call, self.map, &self.policy.protect.names).or(self.ruled_out(&call))
        {
            return Verdict::Refuse(rule.into());
        }
        let endangers_a_name = forbidden::endangers_a_name(&call, &self.policy.protect.names);
        match self.weigh(call) {
            verdict @ Verdict::Run(Permit { rule: Rule::ReadOnly, .. }) => verdict,
            _ if endangers_a_name => Verdict::Refuse(Rule::Protected.into()),
            verdict => verdict,
        }
    }

    /// The verdict on a call that no hard denial stops.
    fn weigh(&self, call: Examined) -> Verdict {
        let is_granted = self.has_task_grant && self.is_within(Circle::Owner, &call);
        let circles = self.deciding_circles(&call, is_granted);
        let is_confirmed = match &call.subject {
            Subject::Release(release) => self.confirmed_destinations.contains(&release.destination()),
            _ => false,
        };
        let Some(rule) = self.obstacle(&call, circles, is_granted) else {
            return self.within_rights(call, circles, is_granted, is_confirmed);
        };
        let reach = self.reach([Circle::Owner; 2]);
        if !self.policy.row(self.labels.speaker()).escalate && self.mode.is_none() {
            Verdict::Refuse(rule.into())
        } else if self.mode != Some(Mode::Yolo) {
            self.ask(call, reach, rule, true)
        } else if self.is_within(Circle::Owner, &call)
            && !matches!(rule, Rule::NoSandbox | Rule::OutOfScope | Rule::UnknownTarget)
        {
            Verdict::Run(Permit { call, reach, rule: Rule::Mode })
        } else {
            Verdict::Refuse(rule.into())
        }
    }

    /// What cannot be done in this place, whoever agrees.
    fn ruled_out(&self, call: &Examined) -> Option<Rule> {
        let is_command = matches!(call.subject, Subject::Command(_));
        if self.mode == Some(Mode::Plan) && call.effect != Effect::Read {
            Some(Rule::Mode)
        } else if is_command && !self.has_sandbox && !self.policy.row(self.labels.speaker()).has_shell() {
            Some(Rule::NoSandbox)
        } else if self.mode.is_none() && call.scope().is_some_and(|finding| finding.decision == Standing::Out) {
            Some(Rule::OutOfScope)
        } else {
            None
        }
    }

    /// The two circles within whose rows the call must be.
    fn deciding_circles(&self, call: &Examined, is_granted: bool) -> [Circle; 2] {
        let circle = self.labels.circle();
        match call.effect {
            _ if is_granted => [Circle::Owner; 2],
            Effect::Act if self.policy.row(circle).heeds_influence() => [circle, self.labels.influence()],
            Effect::Act | Effect::Read | Effect::Keep => [circle; 2],
        }
    }

    /// Why the call needs the owner, if it does.
    fn obstacle(&self, call: &Examined, [circle, influence]: [Circle; 2], is_granted: bool) -> Option<Rule> {
        let is_command = matches!(call.subject, Subject::Command(_));
        let can_be_read_only = is_command && call.args["elevate"] != true;
        let standing = call.scope().map(|finding| finding.decision);
        let obstacles = [
            (standing == Some(Standing::Out), Rule::OutOfScope),
            (standing == Some(Standing::Unknown), Rule::UnknownTarget),
            (is_command && !self.has_sandbox, Rule::NoSandbox),
            (!self.is_within(circle, call), Rule::OutsideRow),
            (!self.is_within(influence, call), Rule::Influence),
            (self.is_question && !is_granted && call.effect == Effect::Act && !can_be_read_only, Rule::Question),
            (matches!(&call.subject, Subject::Write(path) if self.map.is_instruction(path)), Rule::Instruction),
        ];
        obstacles.into_iter().find_map(|(applies, rule)| applies.then_some(rule))
    }

    fn within_rights(&self, call: Examined, circles: [Circle; 2], is_granted: bool, is_confirmed: bool) -> Verdict {
        let mut reach = self.reach(circles);
        let mode_asks = match self.mode {
            Some(Mode::Ask) => call.effect == Effect::Act,
            Some(Mode::AutoEdit) => call.effect == Effect::Act && !matches!(call.subject, Subject::Write(_)),
            Some(Mode::Plan | Mode::Yolo) | None => false,
        };
        if matches!(call.subject, Subject::Release(_)) && !is_confirmed && self.mode != Some(Mode::Yolo) {
            // A release that only the owner's grant brought within reach is the owner's to confirm.
            self.ask(call, reach, Rule::Release, is_granted)
        } else if is_granted {
            Verdict::Run(Permit { call, reach, rule: Rule::TaskGrant })
        } else if mode_asks {
            self.ask(call, reach, Rule::Mode, true)
        } else if self.is_question && call.effect == Effect::Act {
            (reach.write, reach.network) = (Vec::new(), false);
            Verdict::Run(Permit { call, reach, rule: Rule::ReadOnly })
        } else {
            Verdict::Run(Permit { call, reach, rule: Rule::WithinRow })
        }
    }

    fn is_within(&self, circle: Circle, call: &Examined) -> bool {
        let row = self.policy.row(circle);
        let readable = self.map.readable(circle);
        row.has_tool(&call.spec.name)
            && match &call.subject {
                Subject::Nothing | Subject::Search(None) | Subject::Release(_) | Subject::Outside(_) => true,
                Subject::Read(path) => is_under(path, readable) && !self.map.hidden.contains(path),
                Subject::Search(Some(path)) => {
                    is_under(path, readable) || readable.iter().any(|root| root.starts_with(path))
                }
                Subject::Write(path) => is_under(path, self.map.writable(circle)) && !self.map.hidden.contains(path),
                Subject::Command(line) => {
                    row.has_shell() || line.script.plain.as_ref().is_some_and(|words| row.lists(words))
                }
            }
    }

    fn reach(&self, [one, other]: [Circle; 2]) -> Reach {
        let row = self.policy.row(one);
        let other_row = self.policy.row(other);
        Reach {
            read: paths::common(self.map.readable(one), self.map.readable(other)),
            write: paths::common(self.map.writable(one), self.map.writable(other)),
            network: row.network && other_row.network,
            shell: row.has_shell() && other_row.has_shell(),
            is_owners: one == Circle::Owner,
            env: row.env.iter().filter(|name| other_row.env.contains(name)).cloned().collect(),
        }
    }

    fn ask(&self, call: Examined, reach: Reach, rule: Rule, needs_owner: bool) -> Verdict {
        let release = if let Subject::Release(release) = &call.subject { Some(release.clone()) } else { None };
        let tool = call.spec.name.clone();
        let args = call.args.clone();
        let labels = self.labels.clone();
        let question = Question { tool, args, target: call.target(), release, rule, labels, needs_owner };
        Verdict::Ask(Request { call, reach, question })
    }
}
