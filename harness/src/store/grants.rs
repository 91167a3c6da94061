//! Standing grants.

use super::db::Db;
use anyhow::Result;
use circlet_core::grant::{GRANT_LIFE, Grant, GrantScope};
use circlet_core::identity::Identity;
use circlet_core::ids::{GrantId, RoomId};

from_row!(Grant { id, identity, room, scope, granted_by, expires });

pub(crate) fn add(db: &Db, identity: &Identity, room: RoomId, scope: &GrantScope, by: &Identity) -> Result<GrantId> {
    let sql = "INSERT INTO grants (identity, room, scope, granted_by, expires) VALUES (?, ?, ?, ?, ?)";
    db.insert(sql, (identity, room, scope, by, db.now + GRANT_LIFE)).map(GrantId)
}

/// Those that have not expired, oldest first.
pub(crate) fn list(db: &Db) -> Result<Vec<Grant>> {
    db.all("SELECT * FROM grants WHERE expires > ? ORDER BY id", [db.now])
}

pub(crate) fn held_in(db: &Db, identity: &Identity, room: RoomId) -> Result<Vec<Grant>> {
    db.all("SELECT * FROM grants WHERE identity = ? AND room = ? AND expires > ?", (identity, room, db.now))
}

pub(crate) fn remove(db: &Db, id: GrantId) -> Result<()> {
    db.run("DELETE FROM grants WHERE id = ?", [id]).map(drop)
}
