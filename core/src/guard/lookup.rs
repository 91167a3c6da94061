//! What the examiner needs to know from the disk and the store.

use super::scope::ScopeFinding;
use super::script::Script;
use crate::allowance::Allowances;
use crate::circle::Circle;
use crate::ids::{EntryId, ListId, RecordId, RelayId};
use crate::list::Entry;
use crate::relay::Addressee;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// An error refuses the call as one with bad arguments, unless it is a [`crate::rule::Refusal`] of its own.
pub trait Lookup {
    /// The absolute path without links or `..`, whether or not it exists.
    fn resolve(&self, path: &str) -> PathBuf;

    fn exists(&self, path: &Path) -> bool;

    /// Changes whenever the file at `path` does. It is empty where there is none.
    fn version(&self, path: &Path) -> String;

    /// What the turn may still send out without a card, and its budget of bits.
    fn allowances(&self) -> (&Allowances, f64);

    /// The rooms that some addresses, known names and circles stand for. There is at least one.
    fn recipients(&self, to: &str) -> Result<Vec<Recipient>>;

    /// Fails if so many more would be past the speaker's rate.
    fn may_send(&self, count: usize) -> Result<()>;

    /// The message whose drafted answer this call is.
    fn answered_relay(&self) -> Option<RelayId>;

    /// How far the authors of a published fact are trusted now. Fails unless the turn sees such a fact.
    fn trust_in_fact(&self, id: RecordId) -> Result<Circle>;

    /// A list that the turn sees and its speaker may change.
    fn list(&self, name: &str, entry: Option<EntryId>) -> Result<FoundList>;

    /// `None` when no engagement is active.
    fn scope(&self, script: &Script) -> Option<ScopeFinding>;
}

pub struct Recipient {
    pub addressee: Addressee,
    /// In words for a card.
    pub readers: String,
    /// The circle that was named in place of its people.
    pub as_one_of: Option<Circle>,
    /// A person's circle, or a group's audience.
    pub circle: Circle,
    pub is_group: bool,
    /// It is a group to which the speaker does not belong.
    pub is_foreign: bool,
}

pub struct FoundList {
    pub id: ListId,
    /// Who reads it, in words for a card, and their least trusted circle. `None` if they all may read the turn's room.
    pub wider_readers: Option<(String, Circle)>,
    pub is_open_to_a_circle: bool,
    pub length: usize,
    pub entry: Option<Entry>,
}
