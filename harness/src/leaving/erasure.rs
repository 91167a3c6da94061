//! Erases all that is a person's. Only they or an owner can ask for that, never the model.

use super::files;
use crate::audit::{self, AuditEvent};
use crate::installation::Installation;
use crate::store::departures::Belongings;
use crate::store::{self, Db};
use crate::{confined, lists, recall, rulings};
use anyhow::{Context, Result};
use circlet_core::identity::Identity;
use circlet_core::ids::{RecordId, TurnId};
use circlet_core::person::Person;
use circlet_core::post::Content;
use serde_json::json;
use std::path::{Path, PathBuf};

const RECORDS_AT_ONCE: u32 = 500;

/// Returns how many records went. After a failure it can be run again. [`recall::Recall::purge`] must follow.
pub(crate) fn erase(installation: &Installation, person: &Person, by: &Identity) -> Result<usize> {
    let (store, workspace) = (&installation.store, installation.home.workspace());
    let (theirs, labels) = store.read(|db| {
        let theirs = Belongings::of(db, person)?;
        files::labels(db, &workspace, &theirs).map(|labels| (theirs, labels))
    })?;
    // The files go before their labels, which keep them from others.
    let paths = files::paths(&workspace, &theirs, &labels);
    for path in paths.iter().rev() {
        let is_folder = path.symlink_metadata().is_ok_and(|about| about.is_dir());
        let removed =
            if is_folder { std::fs::remove_dir(path).map_err(Into::into) } else { confined::remove_file(path) };
        removed.with_context(|| format!("cannot erase {}", path.display()))?;
    }
    let trash = installation.home.root().join("trash");
    store.write(|db| {
        labels.iter().try_for_each(|(path, _)| store::file_labels::remove(db, path))?;
        let mut copies = end_work(db, &theirs)?;
        lists::erase_person(db, &theirs)?;
        for path in paths.iter().cloned().chain(labels.iter().map(|(path, _)| workspace.join(path))) {
            copies
                .extend(store::changes::take_of_file(db, &path.to_string_lossy())?.iter().map(|name| trash.join(name)));
        }
        copies.extend(undone_writings(db, &trash, &theirs.turns(db)?)?);
        copies.iter().filter(|copy| copy.exists()).try_for_each(|copy| Ok(std::fs::remove_file(copy)?))
    })?;
    let mut count = store
        .write(|db| theirs.drop_readings(db)?.into_iter().map(|id| recall::erase(db, id)).sum::<Result<usize>>())?;
    // In parts, so that other people's turns can write in between.
    loop {
        let erased = store.write(|db| {
            let records = theirs.records_after(db, RecordId(0), RECORDS_AT_ONCE)?;
            records.iter().map(|record| recall::erase(db, record.id)).sum::<Result<usize>>()
        })?;
        if erased == 0 {
            break;
        }
        count += erased;
    }
    let details = json!({"by": by, "erased": count, "files": labels.len()});
    store.write(|db| audit::record(db, AuditEvent::PersonErased, &person.identity, details))?;
    Ok(count)
}

/// Ends their turns, requests, jobs, tasks and logins, and blanks their calls. Returns the copies of files that were to be sent.
fn end_work(db: &Db, theirs: &Belongings) -> Result<Vec<PathBuf>> {
    for turn in theirs.turns(db)? {
        store::turns::set_steps(db, turn, &[])?;
        store::turns::blank_calls(db, turn, true)?;
    }
    let copy = |content| if let Content::File { copy, .. } = content { Some(copy) } else { None };
    let copies = theirs.take_posts(db)?.into_iter().filter_map(|post| copy(post.content)).collect();
    for identity in &theirs.identities {
        rulings::withdraw_where(db, identity, |_, _| Ok(true))?;
    }
    theirs.drop_work(db)?;
    // The connections of their logins must end too.
    db.wake(store::Wake::Everything);
    Ok(copies)
}

/// What their turns wrote and somebody undid. The trash names it by its turn, and no change leads to it any more.
fn undone_writings(db: &Db, trash: &Path, turns: &[TurnId]) -> Result<Vec<PathBuf>> {
    let mut undone = Vec::new();
    for entry in std::fs::read_dir(trash).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let turn = name.split('-').next().and_then(|turn| turn.parse().ok()).filter(|turn| turns.contains(turn));
        if let Some(turn) = turn
            && store::changes::of_turn(db, turn)?.iter().all(|change| change.replaced.as_ref() != Some(&name))
        {
            undone.push(entry.path());
        }
    }
    Ok(undone)
}
