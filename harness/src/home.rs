//! The folder that holds one installation.

use anyhow::{Context, Result};
use circlet_core::size::Size;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Home {
    /// Free of symbolic links, so that other resolved paths can be compared with it.
    root: PathBuf,
}

impl Home {
    pub fn usual_path() -> Result<PathBuf> {
        Ok(dirs::home_dir().context("cannot tell your home folder: pass --home or set CIRCLET_HOME")?.join(".circlet"))
    }

    /// Creates the missing folders, and takes away access by other users to the home and its settings.
    pub fn open(path: &Path) -> Result<Self> {
        let prepare = || {
            private_folder(path)?;
            let home = Self { root: path.canonicalize()? };
            for private in [home.root.clone(), home.config(), home.policy(), home.secrets(), home.persona()] {
                close_to_others(&private);
            }
            for folder in ["docs", "out", "sites", "artifacts", "inbox"] {
                fs::create_dir_all(home.root.join("workspace").join(folder))?;
            }
            std::io::Result::Ok(home)
        };
        prepare().with_context(|| format!("cannot use {} as circlet's home", path.display()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn config(&self) -> PathBuf {
        self.root.join("config.toml")
    }

    pub fn policy(&self) -> PathBuf {
        self.root.join("policy.toml")
    }

    /// What the policy file held before the portal last wrote it.
    pub(crate) fn previous_policy(&self) -> PathBuf {
        self.root.join("policy.previous.toml")
    }

    pub fn secrets(&self) -> PathBuf {
        self.root.join("secrets.toml")
    }

    /// Seals people's tokens in the store.
    pub(crate) fn logins_key(&self) -> PathBuf {
        self.root.join("logins.key")
    }

    /// The server that this machine is a node of, with its token.
    pub fn node(&self) -> PathBuf {
        self.root.join("node.toml")
    }

    pub fn persona(&self) -> PathBuf {
        self.root.join("PERSONA.md")
    }

    pub fn store(&self) -> PathBuf {
        self.root.join("circlet.db")
    }

    /// Changes when the store is a copy of what it was, as after a restore or a move to another disk.
    pub fn store_identity(&self) -> std::io::Result<String> {
        let about = self.store().metadata()?;
        let created = about.created().ok().and_then(|created| created.duration_since(std::time::UNIX_EPOCH).ok());
        Ok(format!("{} {}", std::os::unix::fs::MetadataExt::ino(&about), created.unwrap_or_default().as_nanos()))
    }

    pub fn audit(&self) -> PathBuf {
        self.root.join("audit.jsonl")
    }

    /// The owner may have made it a link to a folder elsewhere.
    pub fn workspace(&self) -> PathBuf {
        let path = self.root.join("workspace");
        path.canonicalize().unwrap_or(path)
    }

    /// What is free on the disk of the store or of the workspace, whichever has less.
    pub fn free_space(&self) -> Result<Size> {
        let free = |path: &Path| {
            let disk = rustix::fs::statvfs(path).with_context(|| format!("cannot measure {}", path.display()))?;
            anyhow::Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
        };
        Ok(Size(free(&self.root)?.min(free(&self.workspace())?)))
    }

    /// A folder of circlet's own, created on first use.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.root.join(name);
        private_folder(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(path)
    }

    /// Takes the lock that a server holds for as long as it runs; `None` when one is running.
    pub fn try_serve(&self) -> Result<Option<File>> {
        let file = private_file(&self.root.join("serve.lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(error).context("cannot lock the home"),
        }
    }

    fn doorbell(&self) -> PathBuf {
        self.root.join("doorbell")
    }

    /// Makes the named pipe by which commands tell a server to look at the store.
    pub fn install_doorbell(&self) -> Result<File> {
        let path = self.doorbell();
        let _ = fs::remove_file(&path);
        make_pipe(&path).with_context(|| format!("cannot create {}", path.display()))?;
        // The server opens it for writing too, or it would read an end of file each time a command closes the pipe.
        Ok(OpenOptions::new().read(true).write(true).open(path)?)
    }

    /// Tells a running server that the store has changed. Returns whether there is one.
    pub fn ring(&self) -> bool {
        // Opening fails when no server is reading the pipe.
        let Ok(mut pipe) = OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(self.doorbell()) else {
            return false;
        };
        // Writing fails when the pipe is full, and then the server has a signal waiting already.
        let _ = pipe.write(b"!");
        true
    }
}

#[allow(unsafe_code, reason = "the standard library cannot make a named pipe")]
fn make_pipe(path: &Path) -> std::io::Result<()> {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: `path` is a valid C string for the length of the call.
    if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

/// Best effort: a file may be mounted read-only, and `doctor` reports what is left open.
fn close_to_others(path: &Path) {
    let Ok(metadata) = fs::metadata(path) else { return };
    let mode = metadata.permissions().mode();
    if mode & 0o077 != 0 {
        let _ = fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700));
    }
}

pub fn private_folder(path: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file for reading and appending; a new one is its owner's alone.
pub fn private_file(path: &Path) -> Result<File> {
    let opened = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path);
    opened.with_context(|| format!("cannot open {}", path.display()))
}

/// Replaces a file whole or not at all, with one that is its owner's alone.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        file.write_all(content.as_ref())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(std::io::Error::from)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
