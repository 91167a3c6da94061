//! The files that turns have written, for receipts and undo.

use super::db::Db;
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{ChangeId, RoomId, TurnId};
use circlet_core::time::Moment;
use circlet_core::visibility::Provenance;

row! {
    pub struct Change {
        pub id: ChangeId,
        pub turn: TurnId,
        pub path: String,
        /// The name under `trash/` of what was there, and whose words that held.
        pub replaced: Option<String>,
        pub authorship: Option<Authorship>,
        pub was_private_to: Option<Provenance>,
        /// The SHA-256 of what was written. Store formats before 4 kept none.
        pub digest: Option<String>,
        /// The least trusted circle that reads where it lies, unless only the owner does.
        pub readers: Option<Circle>,
        /// It is private to its room all the same.
        pub is_draft: bool,
    }
}

/// The change's own id is ignored.
pub(crate) fn add(db: &Db, change: &Change) -> Result<()> {
    let Change { turn, path, replaced, authorship, was_private_to, digest, readers, is_draft, .. } = change;
    let sql = "INSERT INTO changes (turn, path, replaced, authorship, was_private_to, digest, readers, is_draft)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    db.run(sql, (turn, path, replaced, authorship, was_private_to, digest, readers, is_draft)).map(drop)
}

pub(crate) fn get(db: &Db, id: ChangeId) -> Result<Option<Change>> {
    db.one("SELECT * FROM changes WHERE id = ?", [id])
}

/// Newest first.
pub(crate) fn of_turn(db: &Db, turn: TurnId) -> Result<Vec<Change>> {
    db.all("SELECT * FROM changes WHERE turn = ? ORDER BY id DESC", [turn])
}

/// This person's latest turn in a room that has changes of files or lists left to undo.
pub(crate) fn last_turn(db: &Db, room: RoomId, identity: &Identity) -> Result<Option<TurnId>> {
    let sql = "SELECT max(id) FROM turns WHERE room = ? AND identity = ? AND id IN (
                   SELECT turn FROM changes UNION SELECT turn FROM wordings UNION SELECT ticked_in FROM entries
                   UNION SELECT turn FROM lists WHERE options = '[]')";
    db.value(sql, (room, identity))
}

/// Each path that a turn below the owner's influence has written, with that influence.
pub(crate) fn lowered(db: &Db) -> Result<Vec<(String, Circle)>> {
    db.all(
        "SELECT path, max(influence) FROM changes JOIN turns ON turns.id = turn WHERE influence > 1 GROUP BY path",
        [],
    )
}

pub(crate) fn note_shared(db: &Db, id: ChangeId) -> Result<()> {
    db.run("UPDATE changes SET is_draft = 0 WHERE id = ?", [id]).map(drop)
}

pub(crate) fn remove(db: &Db, id: ChangeId) -> Result<()> {
    db.run("DELETE FROM changes WHERE id = ?", [id]).map(drop)
}

/// A draft's stays, since it says whose the draft is.
pub(crate) fn remove_from_before(db: &Db, before: Moment) -> Result<()> {
    let sql = "DELETE FROM changes WHERE NOT is_draft AND (SELECT started FROM turns WHERE id = turn) < ?";
    db.run(sql, [before]).map(drop)
}

/// Deletes the changes to a file, and returns the names under `trash/` of its earlier contents.
pub(crate) fn take_of_file(db: &Db, path: &str) -> Result<Vec<String>> {
    let replaced: Vec<Option<String>> = db.values("DELETE FROM changes WHERE path = ? RETURNING replaced", [path])?;
    Ok(replaced.into_iter().flatten().collect())
}
