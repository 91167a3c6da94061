//! Confines a program to the [`Rights`] that it is handed. Without a sandbox it starts nothing.

mod carve;
#[cfg(target_os = "linux")]
mod linux;
pub mod process;

#[cfg(target_os = "linux")]
use linux as platform;

use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use tempfile::TempDir;
use tokio::process::Command;

/// Set in every command that a turn starts.
pub const TURN_VARIABLE: &str = "CIRCLET_TURN";

const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// All paths are free of symbolic links.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rights {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: bool,
    /// Closed whatever is granted above them, though names in them may be listed. A grant inside one still holds.
    pub closed: Vec<PathBuf>,
    /// Closed, and not listed either.
    pub hidden: Vec<PathBuf>,
    /// Closed for writing.
    pub protected: Vec<PathBuf>,
    pub variables: BTreeMap<String, String>,
}

/// What this kernel can enforce.
#[derive(Clone, Debug, PartialEq)]
pub enum Support {
    None,
    /// With what it cannot prevent.
    Present {
        gaps: Vec<&'static str>,
    },
}

pub fn support() -> Support {
    platform::support()
}

/// A command that is ready to start. Its temporary folder lasts as long as this does.
pub struct Confined {
    pub command: Command,
    pub scratch: TempDir,
}

pub fn confine(arguments: &[String], folder: &Path, rights: &Rights) -> Result<Confined> {
    let mut confined = bare(arguments, folder, rights)?;
    let scratch = confined.scratch.path().canonicalize()?;
    platform::restrict(&mut confined.command, &carve::grants(rights, &scratch), rights)
        .context("cannot set the sandbox up")?;
    Ok(confined)
}

/// The emptied environment alone: for a command that the owner approved where there is no sandbox.
pub(crate) fn bare(arguments: &[String], folder: &Path, rights: &Rights) -> Result<Confined> {
    let scratch = tempfile::Builder::new().prefix("circlet-").tempdir().context("cannot create a temporary folder")?;
    let mut command = process::command(arguments)?;
    command.current_dir(folder).env("PATH", USUAL_PATH).env("LANG", "C.UTF-8").env("HOME", scratch.path());
    command.envs(&rights.variables).env("TMPDIR", scratch.path());
    Ok(Confined { command, scratch })
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub fn support() -> super::Support {
        super::Support::None
    }

    pub fn restrict(_: &mut super::Command, _: &[super::carve::Grant], _: &super::Rights) -> anyhow::Result<()> {
        anyhow::bail!("there is no sandbox on this system")
    }
}
