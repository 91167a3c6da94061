//! Single values by key, and things to do only once for a while.

use super::column::{FromColumn, ToColumn};
use super::db::Db;
use anyhow::Result;
use circlet_core::time::{DAY, Moment};

pub(crate) fn get<T: FromColumn>(db: &Db, key: &str) -> Result<Option<T>> {
    db.value("SELECT value FROM meta WHERE key = ?", [key])
}

pub(crate) fn set(db: &Db, key: &str, value: impl ToColumn) -> Result<()> {
    db.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value)).map(drop)
}

pub(crate) fn clear(db: &Db, key: &str) -> Result<()> {
    db.run("DELETE FROM meta WHERE key = ?", [key]).map(drop)
}

/// True the first time that it is asked about `key`, and then not again before `until`.
pub(crate) fn first_time(db: &Db, key: &str, until: Moment) -> Result<bool> {
    let sql = "INSERT INTO once VALUES (?1, ?2) ON CONFLICT DO UPDATE SET until = ?2 WHERE until <= ?3";
    Ok(db.run(sql, (key, until, db.now))? == 1)
}

/// Whether [`first_time`] would say no. It notes nothing.
pub(crate) fn was_done(db: &Db, key: &str) -> Result<bool> {
    Ok(db.count("SELECT 1 FROM once WHERE key = ? AND until > ?", (key, db.now))? > 0)
}

/// Drops what has served its time.
pub(crate) fn sweep(db: &Db) -> Result<()> {
    db.run("DELETE FROM once WHERE until <= ?", [db.now])?;
    db.run("DELETE FROM passes WHERE expires <= ? AND purpose NOT IN ('bearer', 'metrics')", [db.now])?;
    db.run("DELETE FROM movements WHERE has_joined AND time < ?", [db.now - DAY])?;
    db.run("DELETE FROM quotas WHERE day < date(? / 1000, 'unixepoch', '-2 days')", [db.now])?;
    db.run("DELETE FROM grants WHERE expires <= ?", [db.now])?;
    db.run("DELETE FROM links WHERE expires <= ?", [db.now])?;
    db.run("DELETE FROM decisions WHERE time < ?", [db.now - DAY * 90])?;
    let stale = "DELETE FROM steps WHERE (SELECT finished FROM turns WHERE id = turn) < ?";
    db.run(stale, [db.now - DAY]).map(drop)
}
