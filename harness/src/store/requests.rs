//! Requests that wait for a person's word.

use super::db::Db;
use super::wake::Wake;
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::{RequestId, RoomId, TurnId};
use circlet_core::request::{Request, RequestedCall, Ruling};
use circlet_core::time::Moment;

from_row!(Request { id, turn, identity, room, question, created, expires, ruling, decided_by, first_owner });

pub(crate) fn add(
    db: &Db,
    turn: TurnId,
    identity: &Identity,
    room: RoomId,
    question: &RequestedCall,
    expires: Moment,
) -> Result<Request> {
    db.wake(Wake::Timer);
    db.wake(Wake::Screen(None));
    let sql = "INSERT INTO approvals (turn, identity, room, question, created, expires) VALUES (?, ?, ?, ?, ?, ?) RETURNING *";
    Ok(db.one(sql, (turn, identity, room, question, db.now, expires))?.expect("an insert returns its row"))
}

pub(crate) fn get(db: &Db, id: RequestId) -> Result<Option<Request>> {
    db.one("SELECT * FROM approvals WHERE id = ?", [id])
}

/// Oldest first, including any whose expiry the server has yet to act on.
pub(crate) fn undecided(db: &Db) -> Result<Vec<Request>> {
    db.all("SELECT * FROM approvals INDEXED BY approvals_pending WHERE ruling IS NULL ORDER BY id", [])
}

pub(crate) fn pending(db: &Db) -> Result<Vec<Request>> {
    Ok(undecided(db)?.into_iter().filter(|approval| db.now < approval.expires).collect())
}

pub(crate) fn set_ruling(db: &Db, id: RequestId, ruling: Ruling, by: Option<&Identity>) -> Result<()> {
    db.wake(Wake::Screen(None));
    db.run("UPDATE approvals SET ruling = ?, decided_by = ? WHERE id = ?", (ruling, by, id)).map(drop)
}

pub(crate) fn set_first_owner(db: &Db, id: RequestId, owner: &Identity) -> Result<()> {
    db.wake(Wake::Screen(None));
    db.run("UPDATE approvals SET first_owner = ? WHERE id = ?", (owner, id)).map(drop)
}
