//! Finds the files that a command has changed, by their change times, which no command can set back.

use super::marking;
use crate::installation::Installation;
use crate::{paths, store};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::file_label::{FileLabel, FileScan, SystemMoment};
use circlet_core::guard::paths::{PathMap, is_kernel_view};
use circlet_core::time::Moment;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Past this many entries, the folder is labelled as a whole.
const MAX_ENTRIES: usize = 200_000;
/// Set by the migration from a store format that labelled only the inbox.
const UNLABELLED_UNTIL: &str = "unlabelled-files-until";

/// The file system's clock runs a little behind the system's, so it is read from a new file.
pub(super) fn now() -> Result<SystemMoment> {
    Ok(changed(&tempfile::tempfile()?.metadata()?))
}

pub(super) fn changed(about: &Metadata) -> SystemMoment {
    (about.ctime(), about.ctime_nsec())
}

/// Labels what commands under way, or cut off by a crash, have changed so far.
pub(super) fn catch_up(installation: &Installation, map: &PathMap) -> Result<()> {
    let (scans, unlabelled_until) =
        installation.store.read(|db| Ok((store::file_labels::scans(db)?, store::meta::get(db, UNLABELLED_UNTIL)?)))?;
    for (id, scan) in scans {
        let is_over = now()? > scan.until;
        apply(installation, map, &scan)?;
        if is_over {
            installation.store.write(|db| store::file_labels::remove_scan(db, id))?;
        }
    }
    match unlabelled_until {
        Some(until) => label_older_files(installation, until),
        None => Ok(()),
    }
}

/// Returns how many paths were labelled.
pub(super) fn apply(installation: &Installation, map: &PathMap, scan: &FileScan) -> Result<usize> {
    let paths: Vec<_> = scan.roots.iter().flat_map(|root| changed_under(root, map, scan)).collect();
    installation.store.write(|db| {
        for path in &paths {
            // A name that is not text cannot be stored, so its folder takes the label.
            let key = path.ancestors().find_map(|path| marking::key(&map.workspace, path).ok()).unwrap_or_default();
            marking::add(db, &key, &scan.label)?;
        }
        Ok(paths.len())
    })
}

fn changed_under(root: &Path, map: &PathMap, scan: &FileScan) -> Vec<PathBuf> {
    let is_within = |time: SystemMoment| (scan.since..=scan.until).contains(&time);
    let (mut found, mut to_visit, mut visited) = (Vec::new(), vec![root.to_path_buf()], 0);
    while let Some(path) = to_visit.pop() {
        visited += 1;
        if visited > MAX_ENTRIES {
            return vec![root.into()];
        }
        let Ok(about) = path.symlink_metadata() else { continue };
        // The home holds the workspace, and commands can change nothing else in it.
        if map.is_state(&path) && !map.workspace.starts_with(&path) || is_kernel_view(&path) {
            continue;
        }
        if !about.is_dir() {
            found.extend(is_within(changed(&about)).then_some(path));
            continue;
        }
        // A folder changes whenever an entry does. Its own name is the command's only if it is new or was moved.
        let was_moved = is_within(changed(&about)) && (about.mtime(), about.mtime_nsec()) != changed(&about);
        if path != root && (was_moved || born(&about).is_some_and(is_within)) {
            found.push(path);
            continue;
        }
        match std::fs::read_dir(&path) {
            Ok(entries) => to_visit.extend(entries.flatten().map(|entry| entry.path())),
            Err(_) => found.extend(is_within(changed(&about)).then_some(path)),
        }
    }
    found
}

fn born(about: &Metadata) -> Option<SystemMoment> {
    let age = about.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    Some((age.as_secs().cast_signed(), age.subsec_nanos().into()))
}

/// A file from before labels gets that of the turn which wrote it, and that of any circle which may write where it lies.
fn label_older_files(installation: &Installation, until: Moment) -> Result<()> {
    let workspace = installation.home.workspace();
    let map = paths::map(&installation.home, &workspace, "inbox", &installation.policy());
    let is_older =
        |path: &PathBuf| path.symlink_metadata().is_ok_and(|about| !about.is_dir() && about.mtime() <= until.seconds());
    let written = installation.store.read(store::changes::lowered)?;
    let mut older: Vec<_> = written.into_iter().map(|(path, influence)| (PathBuf::from(path), influence)).collect();
    for circle in [Circle::Board, Circle::Insiders, Circle::Others] {
        for root in map.writable(circle) {
            let entries = ignore::WalkBuilder::new(root).standard_filters(false).build().flatten().take(MAX_ENTRIES);
            let paths = entries.map(ignore::DirEntry::into_path).filter(|path| is_older(path) && !map.is_state(path));
            older.extend(paths.map(|path| (path, circle)));
        }
    }
    installation.store.write(|db| {
        for (path, circle) in older {
            if let Ok(key) = marking::key(&workspace, &path) {
                marking::add(db, &key, &FileLabel { authorship: circle.into(), private_to: None })?;
            }
        }
        store::meta::clear(db, UNLABELLED_UNTIL)
    })
}
