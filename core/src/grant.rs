//! Standing grants: a person's word that one narrow kind of call need not ask again.

use crate::circle::Circle;
use crate::decider::Decider;
use crate::identity::Identity;
use crate::ids::{GrantId, RoomId, TaskId};
use crate::phrases::{Language, Phrase};
use crate::text;
use crate::time::{DAY, Moment};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

pub const GRANT_LIFE: Duration = DAY.saturating_mul(30);

#[derive(Clone, Debug)]
pub struct Grant {
    pub id: GrantId,
    /// Whose calls it covers, and where.
    pub identity: Identity,
    pub room: RoomId,
    pub scope: GrantScope,
    pub granted_by: Identity,
    pub expires: Moment,
}

/// The calls that a grant covers. Its serde shape is part of the store's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantScope {
    /// With a task it covers that task's runs, and without one the person's own turns.
    pub task: Option<TaskId>,
    pub tool: String,
    pub target: GrantTarget,
    pub speaker: Circle,
    pub circle: Circle,
    pub influence: Circle,
    pub is_exposed: bool,
    /// Whose word the call needed.
    pub decider: Decider,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrantTarget {
    /// Without links.
    File(PathBuf),
    /// A room with its audience, or a whole address on the web.
    Destination(String),
    Command {
        text: String,
        elevate: bool,
    },
    /// Every call of an action or an outside tool.
    AnyArguments,
    /// Every write and edit in a terminal session's project.
    Project(PathBuf),
}

impl GrantScope {
    /// Whether a grant of this scope covers a call whose own narrowest scope is `wanted`.
    pub fn covers(&self, wanted: &Self) -> bool {
        let is_same_tool = self.tool == wanted.tool || matches!(self.target, GrantTarget::Project(_));
        is_same_tool
            && (self.task, &self.target) == (wanted.task, &wanted.target)
            && wanted.speaker.is_at_least(self.speaker)
            // A turn in a more trusted circle knows more than the one that was judged.
            && wanted.circle == self.circle
            && wanted.influence.is_at_least(self.influence)
            && (self.is_exposed || !wanted.is_exposed)
            && (self.decider == Decider::Owner || wanted.decider == Decider::Speaker)
    }

    /// The rule in one line, for a card or a list.
    pub fn describe(&self, language: Language) -> String {
        let what = match &self.target {
            GrantTarget::File(_) | GrantTarget::Destination(_) => {
                Phrase::GrantOn.with(language, &[&self.tool, &text::excerpt(&self.target.to_string(), 300)])
            }
            GrantTarget::Command { .. } => Phrase::GrantCommand.text(language),
            GrantTarget::AnyArguments => Phrase::GrantTool.with(language, &[&self.tool]),
            GrantTarget::Project(_) => Phrase::GrantProject.with(language, &[&self.target]),
        };
        let whose = match self.task {
            Some(task) => Phrase::GrantForTask.with(language, &[&task]),
            None => Phrase::GrantForPerson.text(language),
        };
        let when = match self.is_exposed {
            true => Phrase::GrantEvenExposed.with(language, &[&self.influence]),
            false => Phrase::GrantWhileTrusted.with(language, &[&self.influence]),
        };
        format!("{what}, {whose}, {when}")
    }
}

impl std::fmt::Display for GrantTarget {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::File(path) | Self::Project(path) => path.display().fmt(formatter),
            Self::Destination(text) | Self::Command { text, .. } => text.fmt(formatter),
            Self::AnyArguments => "*".fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_covers_nothing_wider_than_the_call_that_it_was_given_for() {
        let given = GrantScope {
            task: None,
            tool: "write".into(),
            target: GrantTarget::File("/w/docs/rota.md".into()),
            speaker: Circle::Board,
            circle: Circle::Board,
            influence: Circle::Insiders,
            is_exposed: false,
            decider: Decider::Speaker,
        };
        let like = || given.clone();
        assert!(given.covers(&given) && given.covers(&GrantScope { influence: Circle::Board, ..like() }));
        for wider in [
            GrantScope { task: Some(TaskId(1)), ..like() },
            GrantScope { tool: "edit".into(), ..like() },
            GrantScope { target: GrantTarget::File("/w/docs/rota.md.bak".into()), ..like() },
            GrantScope { speaker: Circle::Insiders, ..like() },
            GrantScope { circle: Circle::Owner, ..like() },
            GrantScope { influence: Circle::Others, ..like() },
            GrantScope { is_exposed: true, ..like() },
            GrantScope { decider: Decider::Owner, ..like() },
        ] {
            assert!(!given.covers(&wider), "{wider:?}");
        }
    }
}
