//! Landlock only grants. To leave a hole in a folder, its other entries are granted one by one.

use super::Rights;
use std::path::{Path, PathBuf};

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
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    List,
    Read,
    Write,
}

pub type Grant = (PathBuf, Access);

pub fn grants(rights: &Rights, scratch: &Path) -> Vec<Grant> {
    let mut grants = Vec::new();
    let system =
        SYSTEM.iter().map(PathBuf::from).chain(std::env::current_exe()).filter_map(|path| path.canonicalize().ok());
    let mut readable: Vec<_> = rights.read.iter().chain(&rights.write).cloned().collect();
    readable.extend(system.filter(|path| !rights.read.iter().any(|root| root == Path::new("/") && path.is_dir())));
    // Disks and terminals are files too.
    let devices = PathBuf::from("/dev");
    let closed: Vec<&Path> = rights.closed.iter().chain([&devices]).map(PathBuf::as_path).collect();
    for (roots, access, sealed) in
        [(&readable, Access::Read, &[][..]), (&rights.write, Access::Write, &rights.protected)]
    {
        let sealed: Vec<&Path> = rights.hidden.iter().chain(sealed).map(PathBuf::as_path).collect();
        for root in roots.iter().filter(|root| !sealed.iter().any(|hole| root.starts_with(hole))) {
            carve(root, access, &closed, &sealed, &mut grants);
        }
    }
    for path in DEVICES.iter().map(Path::new).chain([scratch]) {
        grants.extend([(path.into(), Access::Read), (path.into(), Access::Write)]);
    }
    grants
}

fn carve(path: &Path, access: Access, closed: &[&Path], sealed: &[&Path], grants: &mut Vec<Grant>) {
    let beneath = |hole: &&Path| hole.starts_with(path);
    let (closed, sealed): (Vec<_>, Vec<_>) =
        (closed.iter().copied().filter(beneath).collect(), sealed.iter().copied().filter(beneath).collect());
    if closed.is_empty() && sealed.is_empty() {
        return grants.push((path.into(), access));
    }
    if closed.contains(&path) || sealed.contains(&path) {
        return;
    }
    if access == Access::Read && sealed.is_empty() {
        grants.push((path.into(), Access::List));
    }
    // A link is judged by where it leads.
    for entry in std::fs::read_dir(path).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            carve(&entry.path(), access, &closed, &sealed, grants);
        }
    }
}
