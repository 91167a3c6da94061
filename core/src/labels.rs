//! The labels that a turn carries.

use crate::authorship::{Authors, Authorship};
use crate::circle::Circle;
use crate::identity::Identity;
use serde::{Deserialize, Serialize};

/// The influence is never above the circle, and only falls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Labels {
    speaker: Circle,
    circle: Circle,
    influence: Circle,
    /// What last lowered the influence, in words for the owner.
    lowered_by: Option<String>,
    /// Everyone whose words are in the prompt.
    #[serde(default = "Authors::unknown")]
    authors: Authors,
    /// Which of them may not read this room, in words for a card. It is worked out from `authors` before each call.
    #[serde(default)]
    exposed_by: Option<String>,
    /// The group's members when the turn began, once it has drawn on other rooms that they all belong to.
    #[serde(default)]
    recalled_for: Option<Vec<Identity>>,
}

impl Labels {
    pub fn new(speaker: Circle, audience: Circle) -> Self {
        let circle = speaker.less_trusted(audience);
        Self {
            speaker,
            circle,
            influence: circle,
            lowered_by: None,
            authors: Authors::default(),
            exposed_by: None,
            recalled_for: None,
        }
    }

    /// Notes that text of `source`'s making has entered the prompt.
    pub fn absorb(&mut self, source: impl Into<Authorship>, what: &str) {
        let source = source.into();
        self.authors.add(&source.authors);
        self.lower(source.influence, what);
    }

    /// For when an author who is in the prompt already has lost trust.
    pub fn lower(&mut self, influence: Circle, what: &str) {
        if !influence.is_at_least(self.influence) {
            self.influence = influence;
            self.lowered_by = Some(what.into());
        }
    }

    /// Once exposed, a turn stays so.
    pub fn expose(&mut self, what: String) {
        self.exposed_by.get_or_insert(what);
    }

    /// From now on, what the turn makes is for these members alone, and of them only for those whom it was for already.
    /// An empty list means that none is known.
    pub fn note_recall(&mut self, members: &[Identity]) {
        if !members.is_empty() {
            self.recalled_for.get_or_insert_with(|| members.into()).retain(|member| members.contains(member));
        }
    }

    /// The label of whatever this turn writes.
    pub fn authorship(&self) -> Authorship {
        Authorship { influence: self.influence, authors: self.authors.clone() }
    }

    /// Whether these are lowered or exposed where `other` is not.
    pub fn is_worse_than(&self, other: &Self) -> bool {
        !self.influence.is_at_least(other.influence) || self.exposed_by.is_some() && other.exposed_by.is_none()
    }

    pub fn exposed_by(&self) -> Option<&str> {
        self.exposed_by.as_deref()
    }

    pub fn recalled_for(&self) -> Option<&[Identity]> {
        self.recalled_for.as_deref()
    }

    pub fn speaker(&self) -> Circle {
        self.speaker
    }

    pub fn circle(&self) -> Circle {
        self.circle
    }

    pub fn influence(&self) -> Circle {
        self.influence
    }

    pub fn lowered_by(&self) -> Option<&str> {
        self.lowered_by.as_deref()
    }
}
