//! Puts a release in this program's place, with all that a rollback will need.

use super::archive::SignedRelease;
use crate::home::{self, Home};
use crate::installation::Installation;
use crate::{backup, store};
use anyhow::{Context, Result, ensure};
use circlet_core::text;
use circlet_core::time::{MINUTE, Moment};
use circlet_sandbox::process::{self, RunOptions};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// How things stood before the last update.
#[derive(Serialize, Deserialize)]
pub(super) struct LastUpdate {
    pub time: Moment,
    pub store_format: u32,
    /// Its name under `backups/`.
    pub backup: String,
}

pub(super) fn note_path(home: &Home) -> PathBuf {
    home.root().join("backups/last-update.json")
}

pub(super) fn previous_path(program: &Path) -> PathBuf {
    program.with_added_extension("previous")
}

/// Returns where the backup is. Nothing changes until the new program has been seen to run.
pub async fn install(installation: &Installation, release: &SignedRelease, program: &Path) -> Result<PathBuf> {
    let folder = program.parent().context("this program has no folder")?;
    let beside = || {
        let file = tempfile::Builder::new().prefix(".circlet-").tempfile_in(folder);
        file.with_context(|| format!("cannot write in {}", folder.display()))
    };
    let mut new = beside()?;
    release.unpack_program(&mut new).context("the archive is signed, but is no whole release")?;
    new.as_file().set_permissions(fs::metadata(program)?.permissions())?;
    new.as_file().sync_all()?;
    let new = new.into_temp_path();
    try_out(&new).await.context("the new program does not run on this machine")?;

    let (home, time) = (&installation.home, installation.clock.now());
    let name = format!("before-{}-{}.tar", release.version, time.0);
    let backup = home.folder("backups")?.join(&name);
    backup::write(installation, &backup, false).context("cannot back the store up")?;
    let last = LastUpdate { time, store_format: store::format_of(home)?, backup: name };
    home::write_private(&note_path(home), serde_json::to_vec(&last)?)?;

    // Copied and not moved, so that there is a program under the usual name at every moment.
    let old = beside()?;
    fs::copy(program, old.path())?;
    old.as_file().sync_all()?;
    old.persist(previous_path(program)).context("cannot keep the old program")?;
    new.persist(program).with_context(|| format!("cannot replace {}", program.display()))?;
    Ok(backup)
}

async fn try_out(program: &TempPath) -> Result<()> {
    let mut command = process::command(&[program.to_string_lossy().into(), "--version".into()])?;
    command.envs(std::env::vars_os());
    let finished =
        process::run(command, RunOptions { timeout: MINUTE, input: None, may_leave_children: false }).await?;
    ensure!(finished.exit_code == Some(0), "`--version` fails: {}", text::excerpt(&finished.output, 300));
    Ok(())
}
