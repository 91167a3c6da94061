//! Prepares a command that starts with its [`Rights`] and no more.

use crate::rights::{Rights, Support};
use crate::{carve, process, scratch};
use anyhow::{Context, Result};
use std::path::Path;
use tempfile::TempDir;
use tokio::process::Command;

#[cfg(target_os = "linux")]
use crate::linux as platform;
#[cfg(not(target_os = "linux"))]
use crate::unsupported as platform;

/// The environment variable that is set in every command that a turn starts.
pub const TURN_VARIABLE: &str = "CIRCLET_TURN";

const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Asks the kernel what it can enforce.
pub fn support() -> Support {
    platform::support()
}

/// A command that is ready to start.
pub struct Confined {
    pub command: Command,
    /// The command's temporary folder. Dropping it deletes the folder, so keep it until the command has ended.
    pub scratch: TempDir,
}

/// A command that runs in `folder`, inside the sandbox. Fails where there is no sandbox.
pub fn confine(arguments: &[String], folder: &Path, rights: &Rights) -> Result<Confined> {
    let mut confined = bare(arguments, folder, rights)?;
    let scratch = confined.scratch.path().canonicalize()?;
    platform::restrict(&mut confined.command, &carve::grants(rights, &scratch), rights)
        .context("cannot set the sandbox up")?;
    Ok(confined)
}

/// Like [`confine`], but with no sandbox: of `rights`, only the variables apply. It is for a command that the owner
/// approved on a system that cannot confine it.
pub fn bare(arguments: &[String], folder: &Path, rights: &Rights) -> Result<Confined> {
    let scratch = scratch::folder()?;
    let mut command = process::command(arguments)?;
    command.current_dir(folder).env("PATH", USUAL_PATH).env("LANG", "C.UTF-8").env("HOME", scratch.path());
    command.envs(&rights.variables).env("TMPDIR", scratch.path());
    Ok(Confined { command, scratch })
}
