//! Gives files their labels.

use crate::store::{self, Db};
use anyhow::{Context, Result};
use circlet_core::file_label::FileLabel;
use std::path::Path;

/// How a path is stored: from the workspace, so that the home can move, and otherwise whole.
pub(crate) fn key(workspace: &Path, path: &Path) -> Result<String> {
    Ok(path.strip_prefix(workspace).unwrap_or(path).to_str().context("its path is not UTF-8")?.into())
}

/// Adds authors to those that a file has. It stays as private as it was, unless `more` makes it private.
pub(crate) fn add(db: &Db, key: &str, more: &FileLabel) -> Result<()> {
    let label = match store::file_labels::get(db, key)? {
        Some(old) => FileLabel {
            authorship: old.authorship.and(&more.authorship),
            private_to: more.private_to.or(old.private_to),
        },
        None => more.clone(),
    };
    store::file_labels::set(db, key, &label)
}

/// Gives a file whose content is replaced whole its new authors. It stays as private as it was, unless `new` makes it
/// private.
pub(crate) fn replace(db: &Db, key: &str, new: FileLabel) -> Result<()> {
    let was_private_to = store::file_labels::get(db, key)?.and_then(|old| old.private_to);
    store::file_labels::set(db, key, &FileLabel { private_to: new.private_to.or(was_private_to), ..new })
}
