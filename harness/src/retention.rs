//! Erases talk and files that have grown older than the owner keeps them, and finds what a kill has left in the home.
//!
//! Unlike forgetting, it spares what was made from the talk on purpose: notes, published facts, lists and tasks.

use crate::audit::{self, AuditEvent};
use crate::home::Home;
use crate::installation::Installation;
use crate::{confined, store};
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::RecordId;
use circlet_core::time::{DAY, Moment};
use serde_json::json;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How many records one transaction looks at.
const RECORDS_AT_ONCE: i64 = 200;
/// Lets the turns have the store in between.
const PAUSE: Duration = Duration::from_millis(2);

/// Returns whether any record went.
pub(crate) fn erase(installation: &Installation, before: Moment) -> Result<bool> {
    let records = erase_talk(installation, before)?;
    let files = erase_files(installation, before)?;
    if records + files > 0 {
        let details = json!({"before": before, "records": records, "files": files});
        installation.store.write(|db| audit::record(db, AuditEvent::Expired, &Identity::Terminal, details))?;
    }
    Ok(records > 0)
}

fn erase_talk(installation: &Installation, before: Moment) -> Result<usize> {
    let (mut done, mut count) = (RecordId(0), 0);
    while let Some(last) = installation.store.read(|db| store::records::end_of_page(db, done, RECORDS_AT_ONCE))? {
        let old = installation.store.read(|db| store::records::talk_from_before(db, before, done, last))?;
        if !old.is_empty() {
            installation.store.write(|db| {
                for record in &old {
                    store::records::remove(db, record)?;
                    record.turn.into_iter().try_for_each(|turn| store::turns::blank_calls(db, turn, false))?;
                }
                Ok(())
            })?;
            std::thread::sleep(PAUSE);
        }
        (done, count) = (last, count + old.len());
    }
    Ok(count)
}

/// What people have handed in, and what undo would restore.
fn erase_files(installation: &Installation, before: Moment) -> Result<usize> {
    let workspace = installation.home.workspace();
    let mut count = 0;
    for path in installation.store.read(|db| store::file_labels::in_inbox_from_before(db, before))? {
        // A folder keeps its label, which covers all that it holds.
        if confined::remove_file(&workspace.join(&path)).is_ok() {
            installation.store.write(|db| store::file_labels::remove(db, &path))?;
            count += 1;
        }
    }
    installation.store.write(|db| store::changes::remove_from_before(db, before))?;
    for path in changed_before(&installation.home.root().join("trash"), before) {
        count += usize::from(std::fs::remove_file(path).is_ok());
    }
    Ok(count)
}

/// Copies for posts that were never stored, and the halves of backups and of saved files.
pub(crate) fn leftovers(home: &Home) -> Vec<PathBuf> {
    let now = Moment::from_seconds(chrono::Utc::now().timestamp());
    let is_temporary =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tmp"));
    // A post is given up after seven days.
    let unsent = changed_before(&home.root().join("outgoing"), now - DAY * 8);
    changed_before(home.root(), now - DAY).filter(is_temporary).chain(unsent).collect()
}

fn changed_before(folder: &Path, before: Moment) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_old = move |entry: &std::fs::DirEntry| entry.metadata().is_ok_and(|about| about.ctime() < before.seconds());
    entries.filter(is_old).map(|entry| entry.path())
}
