//! Whether the workspace's public folder is open to everyone. An older home may have had a private folder of that name,
//! so there it stays closed until an owner has vouched for it.

use crate::store::{self, Db, Store};
use anyhow::Result;
use circlet_core::guard::paths::PUBLIC_FOLDER;
use std::path::Path;

const UNREVIEWED: &str = "public-is-unreviewed";

/// A link is no folder: it could lead anywhere.
pub(crate) fn exists(workspace: &Path) -> bool {
    workspace.join(PUBLIC_FOLDER).symlink_metadata().is_ok_and(|about| about.is_dir())
}

pub(crate) fn is_unreviewed(db: &Db) -> Result<bool> {
    Ok(store::meta::get::<bool>(db, UNREVIEWED)?.is_some())
}

/// At each start: a folder that is made from now on is made to be public.
pub(crate) fn clear_if_absent(store: &Store, workspace: &Path) -> Result<()> {
    if store.read(is_unreviewed)? && workspace.join(PUBLIC_FOLDER).symlink_metadata().is_err() {
        store.write(|db| store::meta::clear(db, UNREVIEWED))?;
    }
    Ok(())
}

pub(crate) fn note_vouched(db: &Db, workspace: &Path, vouched: &Path) -> Result<()> {
    if workspace.join(PUBLIC_FOLDER) == vouched { store::meta::clear(db, UNREVIEWED) } else { Ok(()) }
}
