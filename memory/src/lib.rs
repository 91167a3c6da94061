//! Indexes and ranks labelled records under a filter that it is handed.
//!
//! This crate does not know what a label means. It gets an opaque [`Shelf`] with each [`Entry`] and a predicate with
//! each search, and what a record on a refused shelf says affects neither the results nor their scores.

mod catalog;
mod dates;
mod dot;
pub mod embed;
mod index;
mod language;
mod rank;
mod terms;
#[cfg(test)]
#[path = "../../harness/src/testing.rs"]
mod testing;
#[cfg(test)]
mod tests;
mod vectors;
mod words;

pub use index::{Files, Index};
pub use terms::{contains_phrase, words_of};

use anyhow::Result;
use chrono::{DateTime, FixedOffset};

/// Everything that decides who may see a record, packed by the caller. Records that share one are seen together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shelf(pub u64);

/// A record as the index needs it. Ids only grow, and an entry never changes.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: i64,
    pub shelf: Shelf,
    /// Entries of one thread that are close in time lend each other relevance.
    pub thread: i64,
    /// Unix seconds.
    pub time: i64,
    pub author: String,
    pub text: String,
}

/// The source of truth that an index is derived from.
pub trait Source {
    /// Tells this source from any other, so that an index made from another is rebuilt.
    fn name(&self) -> Result<String>;
    /// The highest id that was ever given out.
    fn last_id(&self) -> Result<i64>;
    fn entries_after(&self, id: i64, limit: usize) -> Result<Vec<Entry>>;
    /// The ids of erased entries in the order of their erasure, without the first `skip`.
    fn erased(&self, skip: usize) -> Result<Vec<i64>>;
}

pub struct Query<'a> {
    /// Plain text; nothing in it is syntax.
    pub text: &'a str,
    /// The text's embedding, when there is an embedder.
    pub vector: Option<&'a [f32]>,
    /// The asker's clock, for "yesterday" and for where a day begins.
    pub now: DateTime<FixedOffset>,
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub id: i64,
    pub score: f32,
}
