//! What a search is asked, and what it finds.

use chrono::{DateTime, FixedOffset};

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
