//! Files that are private to a room until a person shares them.

use super::marking;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::file_label::FileLabel;
use std::path::{Path, PathBuf};

/// The file and the folders around it that are private to a room, outermost first, each with its label.
pub(crate) fn private_parts(db: &Db, workspace: &Path, path: &Path) -> Result<Vec<(PathBuf, FileLabel)>> {
    let mut parts = Vec::new();
    for part in path.ancestors() {
        let label = store::file_labels::get(db, &marking::key(workspace, part)?)?;
        parts.extend(label.filter(|label| label.private_to.is_some()).map(|label| (part.into(), label)));
    }
    parts.reverse();
    Ok(parts)
}

/// Opens one file to whoever reads where it lies. It keeps its authors, and its neighbours stay private.
pub(crate) fn share(db: &Db, workspace: &Path, path: &Path) -> Result<()> {
    for (part, label) in private_parts(db, workspace, path)? {
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(&part)) {
            for entry in std::fs::read_dir(folder)? {
                let neighbour = entry?.path();
                if !path.starts_with(&neighbour) {
                    marking::add(db, &marking::key(workspace, &neighbour)?, &label)?;
                }
            }
        }
        store::file_labels::set(db, &marking::key(workspace, &part)?, &FileLabel { private_to: None, ..label })?;
    }
    Ok(())
}
