//! What the two ways of running an embedder have in common.

use anyhow::Result;

/// Only this many tokens of a text are embedded. The rest is found by the word index alone.
pub(super) const MAX_TOKENS: usize = 256;

pub trait Embedder: Send {
    fn embed(&mut self, texts: &[String]) -> Result<Vec<Vec<f32>>>;
}
