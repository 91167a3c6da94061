//! An owner takes a file's words for their own.

use super::marking;
use crate::audit::{self, AuditEvent};
use crate::public_folder;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::file_label::FileLabel;
use circlet_core::person::Person;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum VouchError {
    #[error("only an owner may vouch for a file")]
    NotAnOwner,
    #[error("there is no file or folder {0}")]
    NoSuchFile(PathBuf),
    #[error("{0} has its label from the folder {1}: vouch for that")]
    InLabelledFolder(PathBuf, PathBuf),
    /// Not a refusal: the store or the disk failed.
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}

/// Vouches for a file, or for a folder and all that is in it now. `path` is absolute, and free of links.
pub(crate) fn vouch(db: &Db, workspace: &Path, by: &Person, path: &Path) -> Result<(), VouchError> {
    if !by.is_owner() {
        return Err(VouchError::NotAnOwner);
    }
    if path.symlink_metadata().is_err() {
        return Err(VouchError::NoSuchFile(path.into()));
    }
    let inbox = workspace.join("inbox");
    let mut vouched = BTreeMap::new();
    if path.starts_with(&inbox) || inbox.starts_with(path) {
        // There a file without a label is a stranger's, so each gets one.
        let start = if path.starts_with(&inbox) { path } else { &inbox };
        let files = ignore::WalkBuilder::new(start)
            .standard_filters(false)
            .build()
            .flatten()
            .filter(|entry| !entry.path().is_dir());
        vouched.extend(files.map(|entry| (entry.into_path(), None)));
    }
    for (key, label) in store::file_labels::all(db)? {
        let labelled = workspace.join(key);
        if labelled.starts_with(path) {
            // A file in an inbox stays private to its room. Elsewhere, vouching also shares it.
            let private_to = label.private_to.filter(|_| labelled.starts_with(&inbox));
            vouched.insert(labelled, private_to);
        } else if path.starts_with(&labelled) {
            return Err(VouchError::InLabelledFolder(path.into(), labelled));
        }
    }
    for (path, private_to) in vouched {
        store::file_labels::set(
            db,
            &marking::key(workspace, &path)?,
            &FileLabel { authorship: by.authorship(), private_to },
        )?;
    }
    public_folder::note_vouched(db, workspace, path)?;
    Ok(audit::record(db, AuditEvent::Vouched, &by.identity, json!({"path": path.to_string_lossy()}))?)
}
