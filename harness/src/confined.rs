//! Opens a resolved path one folder at a time, following no link. What the guard judged is thus what is opened, even
//! if a folder is swapped for a link in between.

use crate::random;
use anyhow::{Context, Result, ensure};
use circlet_core::text;
use rustix::fs::{AtFlags, Mode, OFlags};
use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The largest file that is read whole.
pub const MAX_FILE_BYTES: u64 = 50 << 20;

#[cfg(target_os = "linux")]
const SEARCH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH: OFlags = OFlags::RDONLY;

fn parent_of(path: &Path, create: bool) -> std::io::Result<(OwnedFd, &OsStr)> {
    let flags = SEARCH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let name = path.file_name().ok_or(std::io::ErrorKind::IsADirectory)?;
    let mut folder = rustix::fs::open("/", flags, Mode::empty())?;
    for part in path.parent().into_iter().flat_map(|parent| parent.iter().skip(1)) {
        let open = || rustix::fs::openat(&folder, part, flags, Mode::empty());
        folder = match open() {
            Err(rustix::io::Errno::NOENT) if create => {
                let made = rustix::fs::mkdirat(&folder, part, Mode::from_raw_mode(0o777));
                open().map_err(|error| made.err().unwrap_or(error))
            }
            opened => opened,
        }?;
    }
    Ok((folder, name))
}

/// `None` when there is nothing at the path.
pub fn open_file(path: &Path) -> Result<Option<File>> {
    let open = || {
        let (folder, name) = parent_of(path, false)?;
        // A named pipe would otherwise block.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        std::io::Result::Ok(File::from(rustix::fs::openat(folder, name, flags, Mode::empty())?))
    };
    let file = match open() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        opened => opened.context("cannot open it")?,
    };
    ensure!(file.metadata()?.is_file(), "it is not a regular file");
    Ok(Some(file))
}

/// As [`open_file`], for all of a file that circlet has saved.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut open_file(path)?.context("it is gone")?, &mut bytes)?;
    Ok(bytes)
}

/// Replaces the file whole or not at all, creating the folders above it.
pub(crate) fn replace_file(path: &Path, content: &[u8], permissions: Option<Permissions>) -> Result<()> {
    replace_from(path, content, permissions)
}

/// As [`replace_file`], for content of any size.
pub(crate) fn replace_from(path: &Path, mut content: impl Read, permissions: Option<Permissions>) -> Result<()> {
    let (folder, name) = parent_of(path, true).context("cannot create its folder")?;
    let temporary = format!(".circlet-{}", random::hex(6));
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(
        rustix::fs::openat(&folder, &temporary, flags, Mode::from_raw_mode(0o666))
            .context("cannot write in its folder")?,
    );
    let finish = || {
        if let Some(permissions) = permissions {
            file.set_permissions(permissions)?;
        }
        std::io::copy(&mut content, &mut file)?;
        file.sync_data()?;
        std::io::Result::Ok(rustix::fs::renameat(&folder, &temporary, &folder, name)?)
    };
    finish()
        .inspect_err(|_| rustix::fs::unlinkat(&folder, &temporary, AtFlags::empty()).unwrap_or_default())
        .context("cannot write it")
}

pub(crate) fn remove_file(path: &Path) -> Result<()> {
    let (folder, name) = parent_of(path, false)?;
    Ok(rustix::fs::unlinkat(folder, name, AtFlags::empty())?)
}

/// Only an empty one.
pub(crate) fn remove_folder(path: &Path) -> Result<()> {
    let (folder, name) = parent_of(path, false)?;
    Ok(rustix::fs::unlinkat(folder, name, AtFlags::REMOVEDIR)?)
}

pub(crate) fn make_folder(path: &Path, mode: u32) -> Result<()> {
    let (folder, name) = parent_of(path, true)?;
    Ok(rustix::fs::mkdirat(folder, name, Mode::from_bits_truncate(mode as _))?)
}

pub(crate) fn make_link(path: &Path, target: &Path) -> Result<()> {
    let (folder, name) = parent_of(path, true)?;
    Ok(rustix::fs::symlinkat(target, folder, name)?)
}

/// Changes whenever the file does. It is empty where there is none.
pub(crate) fn version(path: &Path) -> String {
    let Ok(about) = path.symlink_metadata() else { return String::new() };
    let stamp = text::sha256(format!("{} {} {}", about.ino(), about.ctime(), about.ctime_nsec()));
    format!("{} B, {}", about.len(), &stamp[..12])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_swapped_for_a_link_is_not_followed() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        replace_file(&root.join("docs/a"), b"x", None).unwrap();
        assert!(open_file(&root.join("docs/a")).unwrap().is_some());
        std::fs::rename(root.join("docs"), root.join("private")).unwrap();
        std::os::unix::fs::symlink("private", root.join("docs")).unwrap();
        assert!(open_file(&root.join("docs/a")).is_err() && replace_file(&root.join("docs/a"), b"y", None).is_err());
    }
}
