//! Whose words a text holds. Whatever is made from the text keeps them.

use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::RoomId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Past this many, further people count as outsiders, so that a label stays small.
const MAX_PEOPLE: usize = 64;

/// Those who had a say in a text. They are kept by name, because their trust and what they may read can change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Authors {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub people: BTreeSet<Identity>,
    /// Somebody whom circlet cannot name: a page, a forward, a plugin, an untrusted server.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub outsiders: bool,
    /// The terminal sessions whose project files it draws on. Only there are those files trusted.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub projects: BTreeSet<RoomId>,
}

impl Authors {
    /// Also for what was stored before authors were kept.
    pub fn unknown() -> Self {
        Self { outsiders: true, ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        let newcomers: Vec<_> = other.people.iter().filter(|person| !self.people.contains(person)).cloned().collect();
        let room = MAX_PEOPLE.saturating_sub(self.people.len());
        self.outsiders |= newcomers.len() > room;
        self.people.extend(newcomers.into_iter().take(room));
        self.outsiders |= other.outsiders;
        self.projects.extend(&other.projects);
    }
}

/// A text's authors, and the least trusted circle among them when it was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Authorship {
    pub influence: Circle,
    pub authors: Authors,
}

impl Authorship {
    /// Words of circlet's own, or of a source that the owner trusts.
    pub fn trusted() -> Self {
        Self { influence: Circle::Owner, authors: Authors::default() }
    }

    pub fn outsiders() -> Self {
        Self { influence: Circle::Others, authors: Authors::unknown() }
    }

    pub fn person(identity: &Identity, circle: Circle) -> Self {
        Self { influence: circle, authors: Authors { people: [identity.clone()].into(), ..Authors::default() } }
    }

    /// The files of a terminal session's project.
    pub fn project(session: RoomId) -> Self {
        Self { influence: Circle::Owner, authors: Authors { projects: [session].into(), ..Authors::default() } }
    }

    /// That of a text made from both.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.influence = self.influence.less_trusted(other.influence);
        self.authors.add(&other.authors);
        self
    }

    pub fn of_all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Self::trusted(), |all, part| all.and(&part))
    }

    /// Whether nobody but owners had a say.
    pub fn is_owners(&self) -> bool {
        self.influence == Circle::Owner && !self.authors.outsiders
    }
}

/// A circle alone names nobody, so below the owner's its words count as outsiders'.
impl From<Circle> for Authorship {
    fn from(influence: Circle) -> Self {
        if influence == Circle::Owner { Self::trusted() } else { Self { influence, authors: Authors::unknown() } }
    }
}
