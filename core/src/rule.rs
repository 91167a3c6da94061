//! The words of a verdict.

use crate::authorship::Authorship;

words! {
    pub enum Decision {
        Allow = "allow",
        Ask = "ask",
        Deny = "deny",
    }
}

words! {
    /// Why the guard decided as it did. The `rule-` messages of `data/en.ftl` explain each.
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
        Exposed = "exposed",
        NoSandbox = "no-sandbox",
        Mode = "terminal-mode",
        OutOfScope = "out-of-scope",
        UnknownTarget = "unknown-target",
        Approved = "approved",
        TaskGrant = "task-allowed",
        Draft = "draft",
        OwnWords = "own-words",
        Drafting = "drafting",
        Research = "research",
        Plan = "plan",
        TooManySends = "too-many-sends",
        StandingGrant = "standing-grant",
        TwoOwners = "two-owners",
        AlreadyWaiting = "already-waiting",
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

#[derive(Clone, Debug)]
pub struct Refusal {
    pub rule: Rule,
    pub detail: Option<String>,
    /// Whose words the detail quotes, besides the call's own.
    pub quotes: Option<Box<Authorship>>,
}

impl Refusal {
    pub fn because(rule: Rule, detail: impl ToString) -> Self {
        Self { rule, detail: Some(detail.to_string()), quotes: None }
    }

    #[must_use]
    pub fn quoting(self, authorship: Authorship) -> Self {
        Self { quotes: Some(Box::new(authorship)), ..self }
    }
}

impl From<Rule> for Refusal {
    fn from(rule: Rule) -> Self {
        Self { rule, detail: None, quotes: None }
    }
}
