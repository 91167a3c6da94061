//! The decision on a call: a function of its facts and its situation, and of nothing else.

use super::claim::{ArgumentReaders, Effect};
use super::facts::{Facts, Subject};
use super::forbidden;
use super::paths::{self, PathMap, is_under};
use super::scope::Standing;
use crate::circle::Circle;
use crate::decider::Decider;
use crate::ids::TaskId;
use crate::labels::Labels;
use crate::phrases::Phrase;
use crate::policy::Policy;
use crate::release::Release;
use crate::rule::{Decision, Mode, Rule};
use std::path::{Path, PathBuf};

/// All that the helper of `research` may call.
pub const RESEARCH_TOOLS: [&str; 2] = ["web_search", "web_fetch"];

#[derive(Clone, Debug, PartialEq)]
pub enum Judgement {
    Allow {
        rule: Rule,
        reach: Reach,
    },
    /// With what the call may reach once it is allowed.
    Ask {
        rule: Rule,
        reach: Reach,
        decider: Decider,
    },
    Deny(Rule),
}

impl Judgement {
    pub fn summary(&self) -> (Decision, Rule) {
        match *self {
            Self::Allow { rule, .. } => (Decision::Allow, rule),
            Self::Ask { rule, .. } => (Decision::Ask, rule),
            Self::Deny(rule) => (Decision::Deny, rule),
        }
    }
}

/// What a running call may touch.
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
    /// The files that it changes stay private to the room, since nobody has confirmed them for wider readers.
    pub keeps_files_private: bool,
    /// Two owners have allowed it, so it may change what the policy keeps for that.
    pub has_two_owners: bool,
}

/// Everything besides the call that a decision depends on.
#[derive(Clone)]
pub struct Situation<'a> {
    pub policy: &'a Policy,
    pub map: &'a PathMap,
    pub labels: &'a Labels,
    pub is_question: bool,
    /// The turn drafts an answer to somebody's message, and their words are all that it has been told.
    pub is_drafting: bool,
    /// The speaker has asked for a plan.
    pub is_planning: bool,
    /// The call is that of the helper of `research`, which knows nothing but a question that may leave.
    pub is_researching: bool,
    /// The owner has allowed the rest of this turn.
    pub has_task_grant: bool,
    /// The mode of the terminal session in which this turn's task was made.
    pub inherited_mode: Option<Mode>,
    /// `None` outside the terminal.
    pub mode: Option<Mode>,
    pub has_sandbox: bool,
    /// The task that this turn is a run of.
    pub task: Option<TaskId>,
}

impl Situation<'_> {
    pub fn decide(&self, call: &Facts) -> Judgement {
        let protected_names = &self.policy.protect.names;
        if let Some(rule) = forbidden::rule_against(call, self.map, protected_names).or(self.ruled_out(call)) {
            return Judgement::Deny(rule);
        }
        if self.is_researching {
            return self.for_research(call);
        }
        let judgement = match self.weigh(call) {
            read_only @ Judgement::Allow { rule: Rule::ReadOnly, .. } => read_only,
            _ if forbidden::endangers_a_name(call, protected_names) => Judgement::Deny(Rule::Protected),
            Judgement::Ask { .. } | Judgement::Deny(_) if self.is_draft(call) => {
                let circle = self.labels.circle();
                let write = self.map.draft_folders(circle).to_vec();
                let reach = Reach { write, keeps_files_private: true, ..self.reach([circle; 2]) };
                Judgement::Allow { rule: Rule::Draft, reach }
            }
            judgement => judgement,
        };
        match judgement {
            // Or whoever wrote the message could have the owner asked in its recipient's name.
            Judgement::Ask { rule, .. } if self.is_drafting && !call.is_drafted_answer() => Judgement::Deny(rule),
            Judgement::Allow { reach, .. } | Judgement::Ask { reach, .. } if self.needs_two_owners(call, &reach) => {
                // A terminal has one person at it.
                if self.mode.is_some() {
                    return Judgement::Deny(Rule::TwoOwners);
                }
                let reach = Reach { has_two_owners: true, ..reach };
                Judgement::Ask { rule: Rule::TwoOwners, reach, decider: Decider::Owner }
            }
            judgement => self.held_if_a_step(call, judgement),
        }
    }

    fn for_research(&self, call: &Facts) -> Judgement {
        let is_withheld = self.policy.row(self.labels.circle()).excepts(&call.tool)
            || self.policy.approvals.two_owners.names_tool(&call.tool);
        if is_withheld || !RESEARCH_TOOLS.contains(&call.tool()) {
            return Judgement::Deny(Rule::Research);
        }
        Judgement::Allow { rule: Rule::Research, reach: self.reach([Circle::Others; 2]) }
    }

    /// Whether the call may run only as a step of a plan.
    pub fn is_step(&self, call: &Facts) -> bool {
        let is_asked_for = self.is_planning || self.mode == Some(Mode::Plan);
        let is_demanded =
            [self.labels.speaker(), self.labels.circle()].iter().any(|row| self.policy.row(*row).plan_first);
        let is_read_only = self.is_question && !self.has_task_grant && call.command().is_some_and(|line| !line.elevate);
        match call.effect() {
            Effect::Read => false,
            Effect::Keep => is_asked_for,
            Effect::Act => is_asked_for || is_demanded && !is_read_only,
        }
    }

    /// A step that needs nobody else's word still needs its speaker's.
    pub fn held_if_a_step(&self, call: &Facts, judgement: Judgement) -> Judgement {
        match judgement {
            Judgement::Allow { reach, .. } if self.is_step(call) => {
                Judgement::Ask { rule: Rule::Plan, reach, decider: Decider::Speaker }
            }
            judgement => judgement,
        }
    }

    /// A command that does not plainly change such a path is kept from it by the sandbox, unless it asks to elevate.
    fn needs_two_owners(&self, call: &Facts, reach: &Reach) -> bool {
        let is_kept = |path: &PathBuf| is_under(path, &self.map.two_owners);
        let changes_a_kept_path = match &call.subject {
            Subject::Write(path) => is_kept(path),
            Subject::Outside(named) => call.effect() == Effect::Act && named.iter().any(is_kept),
            Subject::Command(line) if !reach.write.is_empty() => {
                let holds_one = |path: &PathBuf| self.map.two_owners.iter().any(|kept| kept.starts_with(path));
                line.written.iter().any(is_kept)
                    || line.changed.iter().any(|(path, is_recursive)| is_kept(path) || *is_recursive && holds_one(path))
                    || line.elevate && line.named.iter().any(is_kept)
            }
            _ => false,
        };
        changes_a_kept_path || self.policy.approvals.two_owners.names_tool(&call.tool)
    }

    /// Whether the call would only leave a file in the room's keeping, as a note is.
    fn is_draft(&self, call: &Facts) -> bool {
        let Subject::Write(path) = &call.subject else { return false };
        let circle = self.labels.circle();
        let is_restrained = self.is_question || self.mode.or(self.inherited_mode).is_some();
        !is_restrained
            && self.policy.row(circle).has_tool(&call.tool)
            && is_under(path, self.map.draft_folders(circle))
            && (call.makes_a_file || self.map.own_drafts.contains(path))
            && !self.map.is_hidden(path)
            && !self.map.is_instruction(path)
    }

    /// The judgement on a call that no hard denial stops.
    fn weigh(&self, call: &Facts) -> Judgement {
        let is_granted = self.has_task_grant && self.is_within(Circle::Owner, call);
        let circles = self.deciding_circles(call, is_granted);
        let Some(rule) = self.obstacle(call, circles, is_granted) else {
            return self.within_rights(call, circles, is_granted);
        };
        let reach = self.reach([Circle::Owner; 2]);
        let yolo_covers_it = self.is_within(Circle::Owner, call)
            && !matches!(rule, Rule::NoSandbox | Rule::OutOfScope | Rule::UnknownTarget);
        match self.mode {
            None if !self.policy.row(self.labels.speaker()).escalate => Judgement::Deny(rule),
            Some(Mode::Yolo) if yolo_covers_it => Judgement::Allow { rule: Rule::Mode, reach },
            Some(Mode::Yolo) => Judgement::Deny(rule),
            None | Some(Mode::Plan | Mode::Ask | Mode::AutoEdit) => {
                Judgement::Ask { rule, reach, decider: Decider::Owner }
            }
        }
    }

    /// What cannot be done in this place, whoever agrees.
    fn ruled_out(&self, call: &Facts) -> Option<Rule> {
        let is_command = matches!(call.subject, Subject::Command(_));
        if self.is_drafting && !call.labels.only_looks() && !call.is_drafted_answer() {
            Some(Rule::Drafting)
        } else if is_command && !self.has_sandbox && !self.policy.row(self.labels.speaker()).has_shell() {
            Some(Rule::NoSandbox)
        } else if self.mode.is_none() && call.scope().is_some_and(|finding| finding.decision == Standing::Out) {
            Some(Rule::OutOfScope)
        } else {
            None
        }
    }

    /// The two circles within whose rows the call must be.
    fn deciding_circles(&self, call: &Facts, is_granted: bool) -> [Circle; 2] {
        let circle = self.labels.circle();
        match call.effect() {
            _ if is_granted => [Circle::Owner; 2],
            // Confirming makes the words the speaker's own. In yolo mode nobody confirms.
            _ if call.release().is_some() && self.mode != Some(Mode::Yolo) => [circle; 2],
            Effect::Act if self.policy.row(circle).heeds_influence() => [circle, self.labels.influence()],
            Effect::Act | Effect::Read | Effect::Keep => [circle; 2],
        }
    }

    /// Why the call needs the owner, if it does.
    fn obstacle(&self, call: &Facts, [circle, influence]: [Circle; 2], is_granted: bool) -> Option<Rule> {
        let is_command = matches!(call.subject, Subject::Command(_));
        let can_be_read_only = call.command().is_some_and(|line| !line.elevate);
        let standing = call.scope().map(|finding| finding.decision);
        let obstacles = [
            (standing == Some(Standing::Out), Rule::OutOfScope),
            (standing == Some(Standing::Unknown), Rule::UnknownTarget),
            (is_command && !self.has_sandbox, Rule::NoSandbox),
            (!self.is_within(circle, call), Rule::OutsideRow),
            (!self.is_within(influence, call), Rule::Influence),
            (self.is_question && !is_granted && call.effect() == Effect::Act && !can_be_read_only, Rule::Question),
            (matches!(&call.subject, Subject::Write(path) if self.map.is_instruction(path)), Rule::Instruction),
        ];
        obstacles.into_iter().find_map(|(applies, rule)| applies.then_some(rule))
    }

    /// The judgement on a call that the rows allow.
    fn within_rights(&self, call: &Facts, circles: [Circle; 2], is_granted: bool) -> Judgement {
        let mut reach = self.reach(circles);
        let is_act = call.effect() == Effect::Act;
        let mode_asks = match self.mode.or(self.inherited_mode) {
            Some(Mode::Ask | Mode::Plan) => is_act,
            Some(Mode::AutoEdit) => is_act && !matches!(call.subject, Subject::Write(_)),
            Some(Mode::Yolo) | None => false,
        };
        let is_read_only = self.is_question && is_act && !is_granted;
        if is_read_only {
            (reach.write, reach.network) = (Vec::new(), false);
        }
        // What only the owner's grant brought within reach is the owner's to confirm.
        let decider = if is_granted { Decider::Owner } else { Decider::Speaker };
        if self.mode != Some(Mode::Yolo) {
            match (call.release(), &call.allowance) {
                (Some(_), Some(_)) if !is_granted && !mode_asks => {
                    return Judgement::Allow { rule: Rule::OwnWords, reach };
                }
                (Some(_), _) => return Judgement::Ask { rule: Rule::Release, reach, decider },
                (None, _) => {}
            }
            if self.guards_ways_out() && self.way_out(call, &reach).is_some() {
                // The owner has allowed the work, so its commands go on, with their ways out shut.
                if is_granted && call.command().is_some_and(|line| !line.elevate) {
                    return Judgement::Allow {
                        rule: Rule::TaskGrant,
                        reach: Reach { network: false, keeps_files_private: true, ..reach },
                    };
                }
                return Judgement::Ask {
                    rule: Rule::Exposed,
                    reach,
                    decider: if mode_asks { Decider::Owner } else { decider },
                };
            }
        }
        if is_granted {
            Judgement::Allow { rule: Rule::TaskGrant, reach }
        } else if mode_asks {
            Judgement::Ask { rule: Rule::Mode, reach, decider: Decider::Owner }
        } else if is_read_only {
            Judgement::Allow { rule: Rule::ReadOnly, reach }
        } else {
            Judgement::Allow { rule: Rule::WithinRow, reach }
        }
    }

    /// Whether a way out of this turn is a release.
    pub fn guards_ways_out(&self) -> bool {
        self.policy.row(self.labels.circle()).guards_ways_out(self.labels)
    }

    /// Who outside the room could read what the model has put into this call, in words for a card.
    pub fn way_out(&self, call: &Facts, reach: &Reach) -> Option<String> {
        if call.allowance.is_some() {
            return None;
        }
        let file_readers = |path: &PathBuf| self.map.widest_reader(path);
        match (call.labels.argument_readers, &call.subject) {
            (
                ArgumentReaders::Room
                | ArgumentReaders::Owners
                | ArgumentReaders::Service
                | ArgumentReaders::Recipients,
                _,
            ) => None,
            (ArgumentReaders::FileReaders, Subject::Write(path)) => {
                file_readers(path).map(|circle| Phrase::ReadersOfFile.to_store(&[&circle]))
            }
            (ArgumentReaders::Anyone, Subject::Command(_)) if reach.network => {
                Some(Phrase::ReadersOnNetwork.to_store(&[]))
            }
            (ArgumentReaders::Anyone, Subject::Command(_)) => {
                let widest = reach.write.iter().filter_map(file_readers).reduce(Circle::less_trusted)?;
                Some(Phrase::ReadersOfFolders.to_store(&[&widest]))
            }
            (ArgumentReaders::Anyone, Subject::Url(url) | Subject::Page { url, .. }) => {
                let host = url::Url::parse(url.trim()).ok().and_then(|url| url.host_str().map(String::from));
                Some(Phrase::ReadersOfSite.to_store(&[&host.as_deref().unwrap_or("?")]))
            }
            (ArgumentReaders::Anyone | ArgumentReaders::FileReaders, _) => {
                Some(Phrase::ReadersOfTool.to_store(&[&call.tool]))
            }
        }
    }

    fn is_within(&self, circle: Circle, call: &Facts) -> bool {
        let row = self.policy.row(circle);
        let readable = self.map.readable(circle);
        row.has_tool(&call.tool)
            && match &call.subject {
                Subject::Nothing
                | Subject::Url(_)
                | Subject::Page { .. }
                | Subject::Search(None)
                | Subject::List(_)
                | Subject::Outside(_) => true,
                Subject::Release(release) => self.may_release(circle, release),
                Subject::Read(path) => self.may_read(circle, path),
                Subject::Search(Some(path)) => {
                    is_under(path, readable) || readable.iter().any(|root| root.starts_with(path))
                }
                Subject::Write(path) => is_under(path, self.map.writable(circle)) && !self.map.is_hidden(path),
                Subject::Command(line) => {
                    row.has_shell() || line.script.plain.as_ref().is_some_and(|words| row.lists(words))
                }
            }
    }

    fn may_read(&self, circle: Circle, path: &Path) -> bool {
        is_under(path, self.map.readable(circle)) && !self.map.is_hidden(path)
    }

    fn may_release(&self, circle: Circle, Release { terms, .. }: &Release) -> bool {
        let row = self.policy.row(circle);
        (terms.addressees.is_empty() || row.sends_messages())
            && terms.reaches.iter().all(|reached| row.write_to.contains(reached))
            && terms.needs.is_none_or(|needed| circle.is_at_least(needed))
            && terms.file.as_ref().is_none_or(|file| self.may_read(circle, &file.path))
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
            keeps_files_private: false,
            has_two_owners: false,
            env: row.env.iter().filter(|name| other_row.env.contains(name)).cloned().collect(),
        }
    }
}
