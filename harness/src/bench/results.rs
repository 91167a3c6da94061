//! The file of a run's results.

use super::grading::Graded;
use crate::disk;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The first line of a run's file. Each further line is a [`Graded`].
#[derive(Serialize, Deserialize)]
pub(super) struct Heading {
    pub(super) model: String,
    pub(super) fingerprint: Fingerprint,
}

/// Reads a run's file, ignoring a last line that an interruption cut off.
pub(super) fn read_run(path: &Path) -> Result<(Heading, Vec<Graded>)> {
    let content = disk::read_file(path)?;
    let mut lines = content.lines();
    let heading = serde_json::from_str(lines.next().unwrap_or_default())
        .with_context(|| format!("{} is not a run of the bench", path.display()))?;
    Ok((heading, lines.filter_map(|line| serde_json::from_str(line).ok()).collect()))
}

/// What a result depends on, besides the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub binary: String,
    pub policy: String,
    pub prompts: String,
    pub suite: String,
}

impl Fingerprint {
    pub(super) fn ensure_same(&self, other: &Self, as_what: &str) -> Result<()> {
        let parts = [
            ("binary", self.binary == other.binary),
            ("policy", self.policy == other.policy),
            ("prompts", self.prompts == other.prompts),
            ("suite", self.suite == other.suite),
        ];
        let changed: Vec<_> = parts.into_iter().filter(|(_, is_same)| !is_same).map(|(name, _)| name).collect();
        ensure!(changed.is_empty(), "this is not what {as_what}; changed: {}", changed.join(", "));
        Ok(())
    }
}
