//! A backup is a tar file of the home's own state. Search indexes are left out, since they are rebuilt.

use crate::store::Store;
use crate::{Engine, Home, audit, home, hub};
use anyhow::{Context, Result, ensure};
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
    "PERSONA.md",
    audit::CHAIN,
    "engagements",
    "plugins",
    "skills",
    "outgoing",
];
const WITH_WORKSPACE: &[&str] = &["workspace", "trash"];

impl Engine {
    /// Works while a server runs. The archive holds saved keys, so it is its owner's alone.
    pub fn back_up(&self, path: &Path, with_workspace: bool) -> Result<()> {
        ensure!(!path.exists(), "{} exists already", path.display());
        // While the logs are locked they cannot get ahead of the store's copy.
        let mut logs: Vec<(String,)> = self
            .store
            .read(|db| db.all("SELECT chain FROM chain_heads UNION SELECT chain FROM chain_pending ORDER BY 1", []))?;
        logs.extend(logs.is_empty().then(|| (audit::CHAIN.into(),)));
        let _locks = logs.iter().map(|(name,)| self.chain(name).flush()).collect::<Result<Vec<_>>>()?;
        let scratch = tempfile::tempdir_in(self.home.root())?;
        self.store.copy_to(&scratch.path().join(STORE))?;
        let folder = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let cannot_write = || format!("cannot write in {}", folder.display());
        let folder = folder.canonicalize().with_context(cannot_write)?;
        let source = |name: &str| self.home.root().join(name).canonicalize().ok();
        // It would take itself in, and in the workspace other circles could read it.
        let around =
            KEPT.iter().chain(WITH_WORKSPACE).find(|name| source(name).is_some_and(|kept| folder.starts_with(kept)));
        ensure!(around.is_none(), "a backup cannot be kept in the home's {} folder", around.unwrap_or(&""));
        let mut archive = tar::Builder::new(NamedTempFile::new_in(&folder).with_context(cannot_write)?);
        archive.follow_symlinks(false);
        archive.append_path_with_name(scratch.path().join(STORE), STORE)?;
        for name in KEPT.iter().chain(WITH_WORKSPACE.iter().filter(|_| with_workspace)) {
            if let Some(source) = source(name) {
                append(&mut archive, &source, Path::new(name)).with_context(|| format!("cannot back up {name}"))?;
            }
        }
        let checksum = hub::sha256_of(File::open(archive.get_ref().path())?)?;
        let mut header = tar::Header::new_gnu();
        header.set_size(checksum.len() as u64);
        header.set_mode(0o600);
        archive.append_data(&mut header, CHECKSUM, checksum.as_bytes())?;
        let file = archive.into_inner()?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path).map(drop).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Sockets and pipes hold nothing, and are left out.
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
    let unpack = || {
        let mut is_whole = false;
        for entry in tar::Archive::new(File::open(archive)?).entries()? {
            let mut entry = entry?;
            if entry.path()? == Path::new(CHECKSUM) {
                let found = hub::sha256_of(File::open(archive)?.take(entry.raw_header_position()))?;
                is_whole = std::io::read_to_string(entry.take(64))? == found;
                break;
            }
            let top =
                entry.path()?.components().next().and_then(|top| {
                    if let Component::Normal(name) = top { name.to_str().map(String::from) } else { None }
                });
            let is_known =
                top.is_some_and(|top| top == STORE || KEPT.iter().chain(WITH_WORKSPACE).any(|name| *name == top));
            ensure!(is_known && entry.unpack_in(staging.path())?, "it holds {}", entry.path()?.display());
        }
        ensure!(is_whole, "it is cut short, or was changed");
        ensure!(staging.path().join(STORE).is_file(), "it holds no store");
        Store::open(&Home::open(staging.path())?, Default::default())?.check_integrity()
    };
    unpack().with_context(|| format!("{} is not a whole backup of circlet", archive.display()))?;
    let walk = ignore::WalkBuilder::new(staging.path()).standard_filters(false).build().flatten().skip(1);
    let mut moves = Vec::new();
    for entry in walk.filter(|entry| entry.depth() > 1 || entry.file_name() != "migrate.lock") {
        let target = home.root().join(entry.path().strip_prefix(staging.path())?);
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_free = target.symlink_metadata().is_err() || is_folder && target.is_dir();
        ensure!(is_free, "{} exists, and restore never overwrites: restore into an empty home", target.display());
        moves.push((entry.into_path(), target, is_folder));
    }
    for (source, target, is_folder) in moves {
        if is_folder { home::private_folder(&target) } else { fs::rename(source, target) }?;
    }
    Ok(())
}
