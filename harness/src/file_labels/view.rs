//! The files around a turn, with their labels.

use super::{marking, scans};
use crate::installation::Installation;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::file_label::FileLabel;
use circlet_core::guard::paths::PathMap;
use circlet_core::ids::RoomId;
use circlet_core::visibility::{Provenance, Viewer};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub(crate) struct FileView {
    pub map: PathMap,
    /// By absolute path.
    pub(super) labels: BTreeMap<PathBuf, FileLabel>,
}

impl FileView {
    /// Hides the files that are private to rooms which `viewer` does not see.
    pub fn load(installation: &Installation, mut map: PathMap, place: RoomId, viewer: &Viewer) -> Result<Self> {
        scans::catch_up(installation, &map)?;
        let stored = installation.store.read(store::file_labels::all)?;
        let labels: BTreeMap<_, _> =
            stored.into_iter().map(|(path, label)| (map.workspace.join(path), label)).collect();
        let is_hidden = |label: &FileLabel| label.private_to.is_some_and(|said| !viewer.sees(said));
        map.hidden = labels.iter().filter(|(_, label)| is_hidden(label)).map(|(path, _)| path.clone()).collect();
        let is_own = |label: &FileLabel| label.private_to.is_some_and(|said| said.place == place);
        let own = labels.iter().filter(|(path, label)| is_own(label) && !path.starts_with(map.workspace.join("inbox")));
        map.own_drafts = own.map(|(path, _)| path.clone()).collect();
        Ok(Self { map, labels })
    }

    pub(super) fn inbox(&self) -> PathBuf {
        self.map.workspace.join("inbox")
    }

    /// The room that a file, or the nearest folder around it, is private to.
    pub fn private_to(&self, path: &Path) -> Option<Provenance> {
        path.ancestors().find_map(|path| self.labels.get(path)?.private_to)
    }

    /// Whose words are in what lies at `path`, or in the names that lead to it.
    pub fn authorship(&self, path: &Path) -> Authorship {
        let mut labelled = path.ancestors().filter_map(|path| self.labels.get(path)).peekable();
        // Circlet names the rooms' folders itself. Anything else in the inbox that it did not put there is a stranger's.
        let is_stray =
            labelled.peek().is_none() && path.strip_prefix(self.inbox()).is_ok_and(|rest| !is_room_folder(rest));
        if is_stray {
            Authorship::outsiders()
        } else {
            Authorship::of_all(labelled.map(|label| label.authorship.clone()))
        }
    }
}

/// For a path from the inbox. The inbox itself counts too.
fn is_room_folder(path: &Path) -> bool {
    let name = path.to_str().unwrap_or("?");
    name.is_empty() || name.strip_prefix("room-").is_some_and(|id| id.parse::<u64>().is_ok())
}

/// Whose words one file outside the inbox holds, for when there is no view at hand.
pub(crate) fn stored_authorship(db: &Db, workspace: &Path, path: &Path) -> Result<Authorship> {
    let mut authorship = Authorship::trusted();
    for path in path.ancestors() {
        if let Some(label) = store::file_labels::get(db, &marking::key(workspace, path)?)? {
            authorship = authorship.and(&label.authorship);
        }
    }
    Ok(authorship)
}
