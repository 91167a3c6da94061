//! A reminder or task that has yet to run.

use crate::authorship::{Authors, Authorship};
use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::{RoomId, TaskId, TurnId};
use crate::phrases::{Language, Phrase};
use crate::post::{MadeFor, Readers};
use crate::relay::Addressee;
use crate::rule::Mode;
use crate::text;
use crate::time::Moment;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

words! {
    pub enum TaskKind {
        /// Delivered as written.
        Reminder = "reminder",
        /// Run as a turn.
        Task = "task",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub identity: Identity,
    pub room: RoomId,
    pub circle: Circle,
    pub influence: Circle,
    /// The room's audience when it was made.
    pub privacy: Circle,
    #[serde(rename = "errand")]
    pub kind: TaskKind,
    pub text: String,
    pub cron: Option<String>,
    pub zone: String,
    /// `None` while it is paused.
    pub next: Option<Moment>,
    pub failures: u32,
    /// The turn that made it. Forgetting that turn's request takes the task and what it has said along.
    pub origin: Option<TurnId>,
    #[serde(default = "Inherited::unknown")]
    pub inherited: Inherited,
}

/// What a task keeps of the turn that made it, besides its circles.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inherited {
    pub authors: Authors,
    /// See [`Labels::recalled_for`].
    pub recalled_for: Option<Vec<Identity>>,
    pub restraints: Restraints,
    /// Whom a reminder goes to, in place of its own room. Its words were confirmed for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addressees: Vec<Addressee>,
}

impl Inherited {
    fn unknown() -> Self {
        let (authors, restraints) = (Authors::unknown(), Restraints::default());
        Self { authors, recalled_for: None, restraints, addressees: Vec::new() }
    }
}

/// What holds a turn back besides its labels. A task is held back as the turn that made it was.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Restraints {
    /// The person only asked something.
    pub is_question: bool,
    /// The mode of the terminal session that it began in.
    pub mode: Option<Mode>,
}

impl Task {
    pub fn authorship(&self) -> Authorship {
        Authorship { influence: self.influence, authors: self.inherited.authors.clone() }
    }

    /// Who may read what it says. After a failed check it has strangers' rights, but was not said to strangers.
    pub fn readers(&self) -> Readers {
        Readers::Only(MadeFor {
            circle: self.circle.more_trusted(self.privacy),
            speaker: self.identity.clone(),
            members: self.inherited.recalled_for.clone(),
        })
    }

    pub fn zone(&self) -> Tz {
        self.zone.parse().unwrap_or(Tz::UTC)
    }

    fn timing(&self, zone: Tz, language: Language) -> String {
        let next =
            self.next.map_or_else(|| Phrase::Paused.text(language), |next| format!("{} {zone}", next.to_minute(zone)));
        next + &self.cron.as_ref().map(|cron| format!(" ({cron})")).unwrap_or_default()
    }

    pub fn confirmation(&self, language: Language) -> String {
        let phrase = if self.kind == TaskKind::Reminder { Phrase::ReminderSet } else { Phrase::TaskSet };
        phrase.with(language, &[&self.id, &self.timing(self.zone(), language)])
    }

    pub fn line(&self, zone: Tz, language: Language) -> String {
        let to = match &self.inherited.addressees[..] {
            [] => String::new(),
            [only] => format!(" → {}", only.address),
            several => format!(" → {}", Phrase::Recipients.with(language, &[&several.len()])),
        };
        format!("#{} {}{to} · {} · {}", self.id, self.kind, self.timing(zone, language), text::excerpt(&self.text, 300))
    }
}
