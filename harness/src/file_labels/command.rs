//! Follows labels through a command. It takes on those of the labelled files that it opens, lists, moves or links, and
//! the files that it changes take on its own.
//!
//! Hiding such files from commands instead would not work: Landlock cannot leave a hole in a folder without also
//! closing that folder to new files.

use super::openings::Openings;
use super::view::FileView;
use super::{marking, scans};
use crate::installation::Installation;
use crate::store;
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::file_label::{FileLabel, FileScan, SystemMoment};
use circlet_core::guard::Reach;
use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Past this many folders nothing is watched, and a command counts as having read every labelled file in its reach.
const MAX_WATCHED: usize = 4000;

/// Labels the changed files when it is finished or, if the turn is stopped, when it is dropped.
pub(crate) struct CommandWatch<'a> {
    installation: &'a Installation,
    files: &'a FileView,
    reach: &'a Reach,
    /// Each labelled path within reach, with its change time before the command.
    labelled: Vec<(PathBuf, SystemMoment)>,
    openings: Option<Openings>,
    /// With its id, when it is stored so as to outlast a crash.
    scan: Option<(FileScan, Option<i64>)>,
}

pub(crate) struct CommandTrace {
    /// Whose words it may have read.
    pub read: Authorship,
    /// How many files and folders it has left a label on.
    pub labelled: usize,
}

impl<'a> CommandWatch<'a> {
    /// `label` is for the files that the command changes, before anything that it reads is added.
    pub fn start(
        installation: &'a Installation,
        files: &'a FileView,
        reach: &'a Reach,
        label: FileLabel,
        timeout: Duration,
    ) -> Result<Self> {
        let labelled = labelled_within(installation, files, reach)?;
        let openings = folders_to_watch(&labelled).filter(|folders| !folders.is_empty()).and_then(Openings::watch);
        let since = scans::now()?;
        let scan = FileScan {
            roots: reach.write.clone(),
            since,
            until: (since.0 + timeout.as_secs().cast_signed() + 2, 0),
            label,
        };
        let id = if needs_labelling(&scan) {
            Some(installation.store.write(|db| store::file_labels::add_scan(db, &scan))?)
        } else {
            None
        };
        Ok(Self { installation, files, reach, labelled, openings, scan: Some((scan, id)) })
    }

    pub fn finish(mut self) -> Result<CommandTrace> {
        self.settle()
    }

    fn settle(&mut self) -> Result<CommandTrace> {
        let Some((mut scan, id)) = self.scan.take() else {
            return Ok(CommandTrace { read: Authorship::trusted(), labelled: 0 });
        };
        let read = self.what_was_read();
        scan.label.authorship = scan.label.authorship.and(&read);
        let labelled =
            if needs_labelling(&scan) { scans::apply(self.installation, &self.files.map, &scan)? } else { 0 };
        if let Some(id) = id {
            self.installation.store.write(|db| store::file_labels::remove_scan(db, id))?;
        }
        Ok(CommandTrace { read, labelled })
    }

    fn is_watched(&self, path: &Path) -> bool {
        self.labelled.iter().any(|(known, _)| known.parent() == path.parent() || path.starts_with(known))
    }

    fn what_was_read(&mut self) -> Authorship {
        let opened = self.openings.take().and_then(Openings::opened);
        let was_read = |path: &Path| {
            let Some(opened) = &opened else { return true };
            let was_listed = path.parent().is_some_and(|folder| opened.contains(folder));
            // Paths are sorted so that all under a folder follow it.
            let first_from_here = opened.range::<Path, _>((Bound::Included(path), Bound::Unbounded)).next();
            was_listed || first_from_here.is_some_and(|opened| opened.starts_with(path))
        };
        // Moving or linking a file changes its change time, and lets it be opened under a name that nobody watches.
        let was_moved =
            |path: &Path, before| path.symlink_metadata().ok().map(|about| scans::changed(&about)) != Some(before);
        let touched = self.labelled.iter().filter(|(path, before)| was_read(path) || was_moved(path, *before));
        let mut read = Authorship::of_all(touched.map(|(path, _)| self.files.authorship(path)));
        // A file that was labelled while the command ran may lie where nothing was watched.
        let Ok(stored) = self.installation.store.read(store::file_labels::all) else { return Authorship::outsiders() };
        for (path, label) in stored {
            let path = self.files.map.workspace.join(path);
            let is_new = self.files.labels.get(&path) != Some(&label);
            if is_new && is_in_reach(&path, self.files, self.reach) && (was_read(&path) || !self.is_watched(&path)) {
                read = read.and(&label.authorship);
            }
        }
        read
    }
}

impl Drop for CommandWatch<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.settle() {
            tracing::warn!("the files that a command changed could not be labelled: {error:#}");
        }
    }
}

fn needs_labelling(scan: &FileScan) -> bool {
    !scan.roots.is_empty() && (!scan.label.authorship.is_owners() || scan.label.private_to.is_some())
}

/// Also forgets the labels of files that are gone.
fn labelled_within(
    installation: &Installation,
    files: &FileView,
    reach: &Reach,
) -> Result<Vec<(PathBuf, SystemMoment)>> {
    let in_inbox = std::fs::read_dir(files.inbox()).into_iter().flatten().flatten().flat_map(|room| {
        let entries = std::fs::read_dir(room.path()).into_iter().flatten().flatten().map(|entry| entry.path());
        entries.chain([room.path()])
    });
    let candidates: BTreeSet<_> = files.labels.keys().cloned().chain(in_inbox).collect();
    let (mut labelled, mut gone) = (Vec::new(), Vec::new());
    for path in candidates.into_iter().filter(|path| is_in_reach(path, files, reach)) {
        match path.symlink_metadata() {
            Ok(_) if files.authorship(&path).is_owners() => {}
            Ok(about) => labelled.push((path, scans::changed(&about))),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                gone.push(marking::key(&files.map.workspace, &path)?)
            }
            Err(_) => {}
        }
    }
    if !gone.is_empty() {
        installation
            .store
            .write(|db| gone.iter().try_for_each(|key| store::file_labels::remove_unless_new(db, key)))?;
    }
    Ok(labelled)
}

fn is_in_reach(path: &Path, files: &FileView, reach: &Reach) -> bool {
    let overlaps = |root: &PathBuf| path.starts_with(root) || root.starts_with(path);
    reach.read.iter().chain(&reach.write).any(overlaps) && (reach.is_owners || !files.map.is_hidden(path))
}

/// The folder that each path lies in, and every folder at or under it. `None` when they are too many.
fn folders_to_watch(labelled: &[(PathBuf, SystemMoment)]) -> Option<BTreeSet<PathBuf>> {
    let mut folders = BTreeSet::new();
    let mut to_visit: Vec<_> = labelled.iter().map(|(path, _)| path.clone()).collect();
    folders.extend(to_visit.iter().filter_map(|path| path.parent().map(Path::to_path_buf)));
    while let Some(path) = to_visit.pop() {
        if path.symlink_metadata().is_ok_and(|about| about.is_dir()) {
            to_visit.extend(
                std::fs::read_dir(&path)
                    .ok()?
                    .flatten()
                    .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                    .map(|entry| entry.path()),
            );
            folders.insert(path);
        }
        if folders.len() > MAX_WATCHED {
            return None;
        }
    }
    Some(folders)
}
