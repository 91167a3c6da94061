//! A backup is a tar file of the home's own state. Search indexes are left out, since they are rebuilt.

use crate::audit;
use crate::home::{self, Home};
use crate::installation::Installation;
use crate::store::{self, Store};
use anyhow::{Context, Result, bail, ensure};
use circlet_models::hub;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use tempfile::NamedTempFile;

const STORE: &str = "circlet.db";
/// The last entry: the SHA-256 of all the bytes before it.
const CHECKSUM: &str = "SHA256";
const KEPT: &[&str] = &[
    "config.toml",
    "policy.toml",
    "secrets.toml",
    "logins.key",
    "PERSONA.md",
    audit::CHAIN,
    "engagements",
    "plugins",
    "skills",
    "outgoing",
];
const WITH_WORKSPACE: &[&str] = &["workspace", "trash"];

/// Writes a backup, even while a server runs. Only its owner can read the file, since it holds saved keys.
pub fn write(installation: &Installation, path: &Path, with_workspace: bool) -> Result<()> {
    ensure!(!path.exists(), "{} exists already", path.display());
    // The logs stay locked to the end, so that they get no entry that the copy of the store lacks.
    let mut logs = installation.store.read(store::chains::names)?;
    if logs.is_empty() {
        logs.push(audit::CHAIN.into());
    }
    let _locks = logs.iter().map(|name| installation.chain(name).flush()).collect::<Result<Vec<_>>>()?;
    let scratch = tempfile::tempdir_in(installation.home.root())?;
    installation.store.copy_to(&scratch.path().join(STORE))?;
    let mut archive = tar::Builder::new(temporary_file_beside(path, &installation.home)?);
    archive.follow_symlinks(false);
    archive.append_path_with_name(scratch.path().join(STORE), STORE)?;
    let workspace = if with_workspace { WITH_WORKSPACE } else { &[] };
    for name in KEPT.iter().chain(workspace) {
        if let Some(source) = existing_path(&installation.home, name) {
            append(&mut archive, &source, Path::new(name)).with_context(|| format!("cannot back up {name}"))?;
        }
    }
    append_checksum(&mut archive)?;
    let file = archive.into_inner()?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}

/// The resolved path of a file or folder of the home, if it exists.
fn existing_path(home: &Home, name: &str) -> Option<PathBuf> {
    home.root().join(name).canonicalize().ok()
}

/// Refuses a folder that backups include: the archive would contain itself, and in the workspace other circles could
/// read it.
fn temporary_file_beside(path: &Path, home: &Home) -> Result<NamedTempFile> {
    let folder = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    let cannot_write = || format!("cannot write in {}", folder.display());
    let folder = folder.canonicalize().with_context(cannot_write)?;
    for name in KEPT.iter().chain(WITH_WORKSPACE) {
        if existing_path(home, name).is_some_and(|included| folder.starts_with(included)) {
            bail!("a backup cannot be kept in the home's {name} folder");
        }
    }
    NamedTempFile::new_in(&folder).with_context(cannot_write)
}

fn append_checksum(archive: &mut tar::Builder<NamedTempFile>) -> Result<()> {
    let checksum = hub::sha256_of(File::open(archive.get_ref().path())?)?;
    let mut header = tar::Header::new_gnu();
    header.set_size(checksum.len() as u64);
    header.set_mode(0o600);
    Ok(archive.append_data(&mut header, CHECKSUM, checksum.as_bytes())?)
}

/// Adds a file or a whole folder under `name`, without sockets and pipes.
fn append(archive: &mut tar::Builder<NamedTempFile>, source: &Path, name: &Path) -> Result<()> {
    for entry in ignore::WalkBuilder::new(source).standard_filters(false).build() {
        let entry = entry?;
        if entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_dir() || kind.is_symlink()) {
            let name: PathBuf = name.iter().chain(entry.path().strip_prefix(source)?).collect();
            archive.append_path_with_name(entry.path(), name)?;
        }
    }
    Ok(())
}

/// Unpacks and checks the whole archive before it moves anything into the home, and replaces nothing.
pub fn restore(archive: &Path, home: &Home) -> Result<()> {
    let _lock = home.try_serve()?.context("a server is running in this home")?;
    let staging = tempfile::tempdir_in(home.root())?;
    unpack_and_check(archive, staging.path())
        .with_context(|| format!("{} is not a whole backup of circlet", archive.display()))?;
    move_into_home(staging.path(), home)
}

fn unpack_and_check(archive: &Path, staging: &Path) -> Result<()> {
    unpack(archive, staging)?;
    Store::open(&Home::open(staging)?, Default::default())?.check_integrity()
}

/// The store stays in the format in which it was written.
pub(crate) fn unpack(archive: &Path, staging: &Path) -> Result<()> {
    let mut checksum_matches = false;
    for entry in tar::Archive::new(File::open(archive)?).entries()? {
        let mut entry = entry?;
        if entry.path()? == Path::new(CHECKSUM) {
            let found = hub::sha256_of(File::open(archive)?.take(entry.raw_header_position()))?;
            checksum_matches = std::io::read_to_string(entry.take(64))? == found;
            break;
        }
        let is_expected = belongs_in_backup(&entry.path()?);
        ensure!(is_expected && entry.unpack_in(staging)?, "it holds {}", entry.path()?.display());
    }
    ensure!(checksum_matches, "it is cut short, or was changed");
    ensure!(staging.join(STORE).is_file(), "it holds no store");
    Ok(())
}

fn belongs_in_backup(path: &Path) -> bool {
    let Some(Component::Normal(top)) = path.components().next() else { return false };
    top == STORE || KEPT.iter().chain(WITH_WORKSPACE).any(|name| top == *name)
}

/// Moves nothing if any file would be overwritten.
fn move_into_home(staging: &Path, home: &Home) -> Result<()> {
    let mut moves = Vec::new();
    for entry in ignore::WalkBuilder::new(staging).standard_filters(false).build().flatten().skip(1) {
        // Opening the store to check it left this file behind.
        if entry.depth() <= 1 && entry.file_name() == "migrate.lock" {
            continue;
        }
        let target = home.root().join(entry.path().strip_prefix(staging)?);
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_free = target.symlink_metadata().is_err() || (is_folder && target.is_dir());
        ensure!(is_free, "{} exists, and restore never overwrites: restore into an empty home", target.display());
        moves.push((entry.into_path(), target, is_folder));
    }
    for (source, target, is_folder) in moves {
        if is_folder {
            home::private_folder(&target)?;
        } else {
            fs::rename(source, target)?;
        }
    }
    Ok(())
}
