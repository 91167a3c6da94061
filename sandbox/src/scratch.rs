//! Temporary folders that do not outlive a kill for long.
//!
//! A process keeps all of its own in one folder, which it holds a lock on. The kernel frees the lock however the process
//! ends, so a folder that can be locked is abandoned.

use anyhow::{Context, Result};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use tempfile::TempDir;

const PREFIX: &str = "circlet-scratch-";
/// A folder is renamed to have [`PREFIX`] only once it is locked, so that nobody takes a new one for abandoned.
const NEW_PREFIX: &str = "circlet-new-";

static OWN: Mutex<Option<(PathBuf, File)>> = Mutex::new(None);

/// A new private folder. Dropping it deletes it.
pub fn folder() -> Result<TempDir> {
    let mut own = OWN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut create = || {
        // Something may have cleaned the system's temporary folder.
        let (parent, _) = match own.take().filter(|(path, _)| path.is_dir()) {
            Some(known) => own.insert(known),
            None => own.insert(new_parent()?),
        };
        tempfile::Builder::new().prefix("").tempdir_in(parent)
    };
    create().context("cannot create a temporary folder")
}

fn new_parent() -> std::io::Result<(PathBuf, File)> {
    let new = tempfile::Builder::new().prefix(NEW_PREFIX).rand_bytes(10).permissions(private()).tempdir()?;
    let lock = File::open(new.path())?;
    lock.lock()?;
    let name = new.path().file_name().unwrap_or_default().to_string_lossy().replace(NEW_PREFIX, PREFIX);
    let path = new.path().with_file_name(name);
    fs::rename(new.keep(), &path)?;
    Ok((path, lock))
}

fn private() -> Permissions {
    Permissions::from_mode(0o700)
}

/// For the end of the process.
pub fn remove_own() {
    if let Some((path, _lock)) = OWN.lock().unwrap_or_else(PoisonError::into_inner).take() {
        remove(&path);
    }
}

/// The folders of this user's circlets that were killed.
pub fn abandoned() -> Vec<PathBuf> {
    let is_left = |entry: &fs::DirEntry, prefix: &str, age: Duration| {
        let is_ours = |about: fs::Metadata| {
            let is_old = about.modified().is_ok_and(|changed| changed.elapsed().unwrap_or_default() >= age);
            about.is_dir() && about.uid() == rustix::process::geteuid().as_raw() && is_old
        };
        entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && entry.metadata().is_ok_and(is_ours)
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
    };
    let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    entries
        .filter(|entry| is_left(entry, PREFIX, Duration::ZERO) || is_left(entry, NEW_PREFIX, Duration::from_secs(60)))
        .map(|entry| entry.path())
        .collect()
}

/// Deletes a file or a folder as far as it can, also where a command has taken its own rights away.
pub fn remove(path: &Path) {
    if fs::remove_file(path).is_ok() || fs::remove_dir_all(path).is_ok() {
        return;
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, private());
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders.extend(
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
        );
    }
    let _ = fs::remove_dir_all(path);
}
