//! The records that an index is made from.

use anyhow::Result;

/// Everything that decides who may see a record, packed by the caller. Records with the same shelf are either all
/// visible to a search or all hidden from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shelf(pub u64);

/// A record as the index needs it. Ids only grow, and an entry never changes.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: i64,
    pub shelf: Shelf,
    /// The conversation that it belongs to. A match also raises the scores of its neighbours in the same thread.
    pub thread: i64,
    /// Unix seconds.
    pub time: i64,
    pub author: String,
    pub text: String,
}

/// The source of truth that an index is derived from.
pub trait Source {
    /// A name unique to this source. An index that was made from a source of another name is rebuilt.
    fn name(&self) -> Result<String>;
    /// The highest id that was ever given out.
    fn last_id(&self) -> Result<i64>;
    fn entries_after(&self, id: i64, limit: usize) -> Result<Vec<Entry>>;
    /// The ids of erased entries in the order of their erasure, without the first `skip`.
    fn erased(&self, skip: usize) -> Result<Vec<i64>>;
}
