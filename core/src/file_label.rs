//! The labels of files.

use crate::authorship::Authorship;
use crate::visibility::Provenance;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Whose words a file or a folder holds, in its content or in its name. What lies in a folder has its label too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileLabel {
    pub authorship: Authorship,
    /// With this, only a turn that would see a record of that room sees the file.
    pub private_to: Option<Provenance>,
}

/// The files under `roots` that change between two moments of the file system's clock get `label`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileScan {
    pub roots: Vec<PathBuf>,
    pub since: SystemMoment,
    pub until: SystemMoment,
    pub label: FileLabel,
}

/// Seconds and nanoseconds, as a file's times are kept.
pub type SystemMoment = (i64, i64);
