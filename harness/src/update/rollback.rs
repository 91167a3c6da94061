//! Takes the last update back. It never opens the store as circlet does, since that may be what has stopped working.

use super::install::{LastUpdate, note_path, previous_path};
use crate::home::Home;
use crate::{audit, backup, disk, store};
use anyhow::{Context, Result, ensure};
use circlet_core::time::Moment;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// The store, and the logs whose ends it vouches for. The store comes first, so that it is never there without them.
const WITH_STORE: [&str; 5] = ["circlet.db", "circlet.db-wal", "circlet.db-shm", audit::CHAIN, "engagements"];

/// A rollback that has been checked, and has changed nothing yet.
pub struct Rollback {
    home: Home,
    program: PathBuf,
    /// `None` when the old program can read the store as it is.
    pub loss: Option<StoreLoss>,
}

/// What going back to the backup loses.
pub struct StoreLoss {
    pub since: Moment,
    /// `None` when they cannot be counted.
    pub records: Option<i64>,
    unpacked: TempDir,
    _no_server: File,
}

impl Rollback {
    pub fn prepare(home: Home, program: &Path) -> Result<Self> {
        let previous = previous_path(program);
        ensure!(previous.is_file(), "there is no update to take back: {} does not exist", previous.display());
        let note = disk::read_optional(&note_path(&home))?;
        let last = note.map(|note| serde_json::from_str::<LastUpdate>(&note)).transpose();
        let loss = match last.with_context(|| note_path(&home).display().to_string())? {
            Some(last) if store::format_of(&home)? > last.store_format => Some(StoreLoss::of(&home, &last)?),
            _ => None,
        };
        Ok(Self { home, program: program.into(), loss })
    }

    /// Returns where the newer store has been put, if it had to go.
    pub fn carry_out(self) -> Result<Option<PathBuf>> {
        // First, since it is what may be forbidden. The old program refuses a newer store, so a kill here harms nothing.
        fs::rename(previous_path(&self.program), &self.program)
            .with_context(|| format!("cannot replace {}", self.program.display()))?;
        self.loss.map(|loss| loss.swap_stores(&self.home)).transpose()
    }
}

impl StoreLoss {
    fn of(home: &Home, last: &LastUpdate) -> Result<Self> {
        let lock = home.try_serve()?.context("the store must be rolled back too: stop the server first")?;
        let (archive, unpacked) = (home.root().join("backups").join(&last.backup), tempfile::tempdir_in(home.root())?);
        backup::unpack(&archive, unpacked.path())
            .with_context(|| format!("the store must be rolled back too, but {} cannot be used", archive.display()))?;
        Ok(Self { since: last.time, records: store::records_since(home, last.time).ok(), unpacked, _no_server: lock })
    }

    fn swap_stores(self, home: &Home) -> Result<PathBuf> {
        let aside = home.folder(&format!("backups/rolled-back-{}", chrono::Utc::now().timestamp_millis()))?;
        let shift = |from: &Path, to: &Path, name: &str| match from.join(name) {
            path if path.exists() => {
                fs::rename(&path, to.join(name)).with_context(|| format!("cannot move {}", path.display()))
            }
            _ => Ok(()),
        };
        WITH_STORE.iter().try_for_each(|name| shift(home.root(), &aside, name))?;
        WITH_STORE.iter().rev().try_for_each(|name| shift(self.unpacked.path(), home.root(), name))?;
        Ok(aside)
    }
}
