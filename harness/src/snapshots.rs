//! A copy of the folders that a job may change, from which they are put back if it is cancelled.
//!
//! It lies in `snapshots/JOB/`: each file under its checksum, and last of all the list, without which it does not count.

use crate::file_labels::marking;
use crate::home::{self, Home};
use crate::installation::Installation;
use crate::{confined, paths, random, store};
use anyhow::{Context, Result, ensure};
use circlet_core::file_label::FileLabel;
use circlet_core::ids::JobId;
use circlet_models::hub::sha256_of;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::Seek;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const LIST: &str = "list.json";
const MAX_ENTRIES: usize = 20_000;
const MAX_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Snapshot {
    roots: Vec<PathBuf>,
    /// A folder comes before all that it holds.
    entries: BTreeMap<PathBuf, Saved>,
    labels: BTreeMap<PathBuf, FileLabel>,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Saved {
    File { sha256: String, mode: u32 },
    Folder { mode: u32 },
    Link(PathBuf),
}

#[derive(Default)]
pub(crate) struct Restored {
    pub put_back: usize,
    pub set_aside: usize,
    pub failed: usize,
}

fn folder_of(home: &Home, job: JobId) -> PathBuf {
    home.root().join("snapshots").join(job.to_string())
}

/// The jobs that have one.
pub(crate) fn list(home: &Home) -> Vec<JobId> {
    let entries = fs::read_dir(home.root().join("snapshots")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(JobId)).collect()
}

pub(crate) fn discard(home: &Home, job: JobId) -> Result<()> {
    fs::remove_dir_all(folder_of(home, job)).context("cannot remove a job's snapshot")
}

/// All that is at or under the roots, but for circlet's own state.
fn paths_under(home: &Home, roots: &[PathBuf]) -> impl Iterator<Item = Result<PathBuf>> {
    roots.iter().filter(|root| root.symlink_metadata().is_ok()).flat_map(|root| {
        let (state, workspace) = (home.root().to_owned(), home.workspace());
        let is_state = move |path: &Path| path.starts_with(&state) && !path.starts_with(&workspace);
        let is_open = !is_state(root);
        let mut walk = ignore::WalkBuilder::new(root);
        walk.standard_filters(false).filter_entry(move |entry| !is_state(entry.path()));
        walk.build().take_while(move |_| is_open).map(|entry| Ok(entry?.into_path()))
    })
}

/// `None` for a socket or a pipe, which are left alone. A file comes with its content.
fn examine(path: &Path) -> Result<Option<(Saved, Option<File>)>> {
    let about = path.symlink_metadata()?;
    let mode = about.permissions().mode() & 0o777;
    Ok(if about.is_symlink() {
        Some((Saved::Link(path.read_link()?), None))
    } else if about.is_dir() {
        Some((Saved::Folder { mode }, None))
    } else if about.is_file() {
        let mut file = confined::open_file(path)?.context("it is gone")?;
        let sha256 = sha256_of(&file)?;
        file.rewind()?;
        Some((Saved::File { sha256, mode }, Some(file)))
    } else {
        None
    })
}

pub(crate) fn take(installation: &Installation, job: JobId, folders: &[String]) -> Result<()> {
    let (home, workspace) = (&installation.home, installation.home.workspace());
    let roots: Vec<_> = folders.iter().map(|entry| paths::resolve(&workspace, entry.trim())).collect();
    let found: Vec<_> = paths_under(home, &roots).take(MAX_ENTRIES + 1).collect::<Result<_>>()?;
    let bytes: u64 = found.iter().filter_map(|path| path.symlink_metadata().ok()).map(|about| about.len()).sum();
    ensure!(found.len() <= MAX_ENTRIES && bytes <= MAX_BYTES, "they hold more than {MAX_ENTRIES} files or 1 GiB");
    let copies = home.folder(&format!("snapshots/{job}"))?;
    let labels = installation.store.read(store::file_labels::all)?.into_iter();
    let mut entries = BTreeMap::new();
    for path in found {
        let Some((saved, file)) = examine(&path).with_context(|| path.display().to_string())? else { continue };
        if let (Saved::File { sha256, .. }, Some(file)) = (&saved, file) {
            confined::replace_from(&copies.join(sha256), file, Some(Permissions::from_mode(0o600)))?;
        }
        entries.insert(path, saved);
    }
    let labels = labels.map(|(key, label)| (workspace.join(key), label)).filter(|(path, _)| entries.contains_key(path));
    let snapshot = Snapshot { labels: labels.collect(), roots, entries };
    home::write_private(&copies.join(LIST), serde_json::to_vec(&snapshot)?)
}

/// Whatever differs goes to the trash first, so nothing is lost, and a second try after a kill does no harm. `None` when
/// the snapshot was never completed, and so the job never began.
pub(crate) fn restore(installation: &Installation, job: JobId) -> Result<Option<Restored>> {
    let (home, copies) = (&installation.home, folder_of(&installation.home, job));
    if !copies.join(LIST).exists() {
        return discard(home, job).map(|()| None);
    }
    let Snapshot { roots, mut entries, labels } = serde_json::from_slice(&fs::read(copies.join(LIST))?)?;
    let mut restored = Restored::default();
    let note = |path: &Path, error: anyhow::Error| {
        tracing::warn!("job {job}: cannot restore {}: {error:#}", path.display());
        1
    };
    let mut present: Vec<_> = paths_under(home, &roots).flatten().collect();
    present.sort();
    present.dedup();
    for path in present.iter().rev() {
        match clear_unless_as_saved(home, job, path, entries.get(path)) {
            Ok(Cleared::Unchanged) => drop(entries.remove(path)),
            Ok(Cleared::SetAside) => restored.set_aside += usize::from(!entries.contains_key(path)),
            Ok(Cleared::Removed) => {}
            Err(error) => {
                restored.failed += note(path, error);
                entries.remove(path);
            }
        }
    }
    for (path, saved) in &entries {
        // Labelled first, so that the old words are never there without their label.
        if let Some(label) = labels.get(path) {
            installation.store.write(|db| marking::add(db, &marking::key(&home.workspace(), path)?, label))?;
        }
        match put_back(&copies, path, saved) {
            Ok(()) => restored.put_back += usize::from(!matches!(saved, Saved::Folder { .. })),
            Err(error) => restored.failed += note(path, error),
        }
    }
    match restored.failed {
        0 => discard(home, job)?,
        _ => fs::rename(copies, home.folder("trash")?.join(format!("job-{job}-snapshot")))?,
    }
    Ok(Some(restored))
}

enum Cleared {
    Unchanged,
    SetAside,
    /// A folder or a link, which holds nothing.
    Removed,
}

fn clear_unless_as_saved(home: &Home, job: JobId, path: &Path, saved: Option<&Saved>) -> Result<Cleared> {
    match (examine(path)?, saved) {
        (None, _) | (Some((Saved::Folder { .. }, _)), Some(Saved::Folder { .. })) => Ok(Cleared::Unchanged),
        (Some((present, _)), Some(saved)) if present == *saved => Ok(Cleared::Unchanged),
        (Some((Saved::Folder { .. }, _)), _) => confined::remove_folder(path).map(|()| Cleared::Removed),
        (Some((_, None)), _) => confined::remove_file(path).map(|()| Cleared::Removed),
        (Some((_, Some(file))), _) => {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let name = &name[name.ceil_char_boundary(name.len().saturating_sub(150))..];
            let copy = home.folder("trash")?.join(format!("job-{job}-{}-{name}", random::hex(4)));
            confined::replace_from(&copy, file, Some(Permissions::from_mode(0o600)))?;
            confined::remove_file(path).map(|()| Cleared::SetAside)
        }
    }
}

fn put_back(copies: &Path, path: &Path, saved: &Saved) -> Result<()> {
    match saved {
        Saved::Folder { mode } => confined::make_folder(path, *mode),
        Saved::Link(target) => confined::make_link(path, target),
        Saved::File { sha256, mode } => {
            confined::replace_from(path, File::open(copies.join(sha256))?, Some(Permissions::from_mode(*mode)))
        }
    }
}
