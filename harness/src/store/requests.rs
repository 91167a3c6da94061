//! Requests that wait for a person's word.

use super::db::Db;
use super::wake::Wake;
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::{RequestId, RoomId, TurnId};
use circlet_core::person::Person;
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

/// Those of [`undecided`] that one identity has made.
pub(crate) fn undecided_of(db: &Db, identity: &Identity) -> Result<Vec<Request>> {
    let sql = "SELECT * FROM approvals INDEXED BY approvals_pending WHERE ruling IS NULL AND identity = ? ORDER BY id";
    db.all(sql, [identity])
}

/// The pending requests that someone has made, by any of their identities.
pub(crate) fn pending_of(db: &Db, person: &Person) -> Result<Vec<Request>> {
    let mut pending = Vec::new();
    for identity in person.identities() {
        pending.extend(undecided_of(db, identity)?.into_iter().filter(|request| db.now < request.expires));
    }
    Ok(pending)
}

/// The pending requests of one room's turns.
pub(crate) fn pending_in(db: &Db, room: RoomId) -> Result<Vec<Request>> {
    let sql = "SELECT * FROM approvals INDEXED BY approvals_pending WHERE ruling IS NULL AND room = ? AND expires > ?
               ORDER BY id";
    db.all(sql, (room, db.now))
}

pub(crate) fn set_ruling(db: &Db, id: RequestId, ruling: Ruling, by: Option<&Identity>) -> Result<()> {
    db.wake(Wake::Screen(None));
    db.run("UPDATE approvals SET ruling = ?, decided_by = ? WHERE id = ?", (ruling, by, id)).map(drop)
}

pub(crate) fn set_first_owner(db: &Db, id: RequestId, owner: &Identity) -> Result<()> {
    db.wake(Wake::Screen(None));
    db.run("UPDATE approvals SET first_owner = ? WHERE id = ?", (owner, id)).map(drop)
}
