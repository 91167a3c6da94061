//! The verdict on a call, and the proof that it may run.

use crate::requests::RequestOutcome;
use circlet_core::grant::GrantScope;
use circlet_core::guard::{Facts, Judgement, Reach, Situation, Subject};
use circlet_core::identity::Identity;
use circlet_core::request::RequestedCall;
use circlet_core::rule::{Decision, Refusal, Rule};

#[allow(clippy::large_enum_variant, reason = "one is made for each call, and never stored")]
pub enum Verdict {
    Run(Permit),
    Ask(HeldCall),
    Refuse(Refusal),
}

/// Owns one call and what it may reach, and is spent by running it. Code outside the guard can hold one:
///
/// ```
/// use circlet_core::guard::{Facts, Reach};
/// use circlet_core::rule::Rule;
/// use circlet_harness::guard::Permit;
///
/// fn hold(permit: Permit, facts: Facts, reach: Reach) -> Permit {
///     permit
/// }
/// ```
///
/// It cannot make one:
///
/// ```compile_fail,E0451
/// use circlet_core::guard::{Facts, Reach};
/// use circlet_core::rule::Rule;
/// use circlet_harness::guard::Permit;
///
/// fn hold(permit: Permit, facts: Facts, reach: Reach) -> Permit {
///     Permit { facts, reach, rule: Rule::Approved, confirmed_by: None }
/// }
/// ```
#[must_use]
pub struct Permit {
    facts: Facts,
    reach: Reach,
    rule: Rule,
    /// Who has read the whole call and allowed it. Its words are then theirs.
    confirmed_by: Option<Identity>,
}

/// A call that waits for a person's word.
pub struct HeldCall {
    facts: Facts,
    reach: Reach,
    question: RequestedCall,
}

impl Verdict {
    pub(super) fn new(facts: Facts, judgement: Judgement, standing: Option<GrantScope>, situation: &Situation) -> Self {
        match judgement {
            Judgement::Allow { rule, reach } => Self::Run(Permit { facts, reach, rule, confirmed_by: None }),
            Judgement::Ask { rule, reach, decider } => {
                let writes = matches!(facts.subject(), Subject::Write(_));
                let question = RequestedCall {
                    tool: facts.tool().into(),
                    args: facts.args().clone(),
                    target: facts.target(),
                    release: facts.release().cloned(),
                    leaves_to: situation.way_out(&facts, &reach).filter(|_| writes || situation.guards_ways_out()),
                    replaces_a_file: writes && !facts.makes_a_file() && facts.args().get("content").is_some(),
                    standing,
                    rule,
                    labels: situation.labels.clone(),
                    decider,
                    steps: Vec::new(),
                };
                Self::Ask(HeldCall { facts, reach, question })
            }
            Judgement::Deny(rule) => Self::Refuse(rule.into()),
        }
    }

    pub fn summary(&self) -> (Decision, Rule) {
        match self {
            Self::Run(permit) => (Decision::Allow, permit.rule),
            Self::Ask(held) => (Decision::Ask, held.question.rule),
            Self::Refuse(refusal) => (Decision::Deny, refusal.rule),
        }
    }

    pub fn facts(&self) -> Option<&Facts> {
        match self {
            Self::Run(Permit { facts, .. }) | Self::Ask(HeldCall { facts, .. }) => Some(facts),
            Self::Refuse(_) => None,
        }
    }
}

impl Permit {
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// Takes rights away, and gives none.
    pub(crate) fn narrowed(mut self, is_read_only: bool, is_offline: bool) -> Self {
        self.reach.write.retain(|_| !is_read_only);
        self.reach.network &= !is_offline;
        self
    }

    #[cfg(test)]
    pub(crate) fn reach(&self) -> &Reach {
        &self.reach
    }

    pub(crate) fn spend(self) -> (Facts, Reach, Option<Identity>) {
        (self.facts, self.reach, self.confirmed_by)
    }
}

impl HeldCall {
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn question(&self) -> &RequestedCall {
        &self.question
    }

    /// Honours a person's answer, if it was about this very call.
    pub(crate) fn settle(self, outcome: RequestOutcome) -> Verdict {
        match outcome {
            RequestOutcome::Allowed(consent) if consent.covers(&self.question) => Verdict::Run(Permit {
                facts: self.facts,
                reach: self.reach,
                rule: Rule::Approved,
                confirmed_by: consent.read_whole_by().cloned(),
            }),
            RequestOutcome::Allowed(_) => Verdict::Refuse(Rule::Changed.into()),
            RequestOutcome::Denied => Verdict::Refuse(Rule::Denied.into()),
            RequestOutcome::Expired => Verdict::Refuse(Rule::Expired.into()),
        }
    }
}
