//! Turns [`Rights`] into a list of paths to allow. Landlock can allow a whole folder but cannot deny a part of it, so a
//! folder that holds a denied path (a "hole") is carved up: its other entries are allowed one by one.

use crate::rights::Rights;
use std::path::{Path, PathBuf};

/// What every program may read, so that it can start.
const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/nix/store",
    "/run/systemd/resolve",
    "/sys/devices/system/cpu",
];
/// The only devices that a program may open.
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    List,
    Read,
    Write,
}

pub type Grant = (PathBuf, Access);

/// All that a program with these rights and this temporary folder may reach.
pub fn grants(rights: &Rights, scratch: &Path) -> Vec<Grant> {
    let mut closed: Vec<&Path> = rights.closed.iter().map(PathBuf::as_path).collect();
    // Otherwise a grant of `/` would include disks and terminals.
    closed.push(Path::new("/dev"));
    let hidden: Vec<&Path> = rights.hidden.iter().map(PathBuf::as_path).collect();
    let mut unwritable = hidden.clone();
    unwritable.extend(rights.protected.iter().map(PathBuf::as_path));

    let mut grants = Vec::new();
    let read_holes = Holes { closed: closed.clone(), sealed: hidden };
    for root in rights.read.iter().chain(&rights.write).chain(&system_paths(rights)) {
        carve(root, Access::Read, &read_holes, &mut grants);
    }
    let write_holes = Holes { closed, sealed: unwritable };
    for root in &rights.write {
        carve(root, Access::Write, &write_holes, &mut grants);
    }
    for path in DEVICES.iter().map(Path::new).chain([scratch]) {
        grants.extend([(path.into(), Access::Read), (path.into(), Access::Write)]);
    }
    grants
}

/// The system's folders that exist here, and circlet's own executable, with their links resolved.
fn system_paths(rights: &Rights) -> Vec<PathBuf> {
    let reads_everything = rights.read.iter().any(|root| root == Path::new("/"));
    let mut paths = Vec::new();
    for path in SYSTEM.iter().map(PathBuf::from).chain(std::env::current_exe()) {
        let Ok(path) = path.canonicalize() else { continue };
        // The grant of `/` covers the folders. The executable keeps its own grant, as it may lie in a closed folder.
        if reads_everything && path.is_dir() {
            continue;
        }
        paths.push(path);
    }
    paths
}

/// The paths to leave out of a grant.
struct Holes<'a> {
    /// Names in these may be listed, and a path inside one can be granted in its own right.
    closed: Vec<&'a Path>,
    /// Nothing in these is granted, not even a listing.
    sealed: Vec<&'a Path>,
}

/// Adds the grants that give `access` to everything under `path` but the holes.
fn carve(path: &Path, access: Access, holes: &Holes, grants: &mut Vec<Grant>) {
    let is_sealed = holes.sealed.iter().any(|hole| path.starts_with(hole));
    if is_sealed || holes.closed.contains(&path) {
        return;
    }
    let holds_closed = holes.closed.iter().any(|hole| hole.starts_with(path));
    let holds_sealed = holes.sealed.iter().any(|hole| hole.starts_with(path));
    if !holds_closed && !holds_sealed {
        grants.push((path.into(), access));
        return;
    }
    // The right to list a folder extends to every folder under it, so it would expose a sealed one.
    if access == Access::Read && !holds_sealed {
        grants.push((path.into(), Access::List));
    }
    let Ok(entries) = std::fs::read_dir(path) else { return };
    for entry in entries.flatten() {
        // A link needs no grant: Landlock checks the path that it leads to.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            carve(&entry.path(), access, holes, grants);
        }
    }
}
