//! Where a hash-chained log must end.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Head {
    pub seq: i64,
    pub hash: String,
    /// The file's length up to and including that entry.
    pub length: i64,
}
