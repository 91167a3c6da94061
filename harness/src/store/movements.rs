//! Who has joined or left a group.

use super::db::Db;
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::time::Moment;

pub(crate) fn note(db: &Db, place: RoomId, who: &Identity, has_joined: bool) -> Result<()> {
    db.run("INSERT OR REPLACE INTO movements VALUES (?, ?, ?, ?)", (place, who, has_joined, db.now)).map(drop)
}

pub(crate) fn joined_since(db: &Db, place: RoomId, since: Moment) -> Result<Vec<Identity>> {
    db.values("SELECT identity FROM movements WHERE place = ? AND has_joined AND time >= ?", (place, since))
}

pub(crate) fn any_since(db: &Db, place: RoomId, since: Moment) -> Result<bool> {
    Ok(db.count("SELECT 1 FROM movements WHERE place = ? AND time >= ? LIMIT 1", (place, since))? > 0)
}

pub(crate) fn has_left(db: &Db, place: RoomId, who: &Identity) -> Result<bool> {
    Ok(db.count("SELECT count(*) FROM movements WHERE place = ? AND identity = ? AND NOT has_joined", (place, who))?
        > 0)
}

/// Whoever a check has just found in the group has not left it.
pub(crate) fn forget_leaving_of_members(db: &Db, place: RoomId) -> Result<()> {
    let sql = "DELETE FROM movements WHERE place = ?1 AND NOT has_joined AND identity IN (SELECT identity FROM members WHERE place = ?1)";
    db.run(sql, [place]).map(drop)
}
