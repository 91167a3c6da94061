//! What connectors keep of their services. The harness never looks inside.

use super::db::Db;
use anyhow::Result;

pub(crate) fn get(db: &Db, channel: &str, shelf: &str, key: &str) -> Result<Option<String>> {
    db.value("SELECT value FROM channel_items WHERE channel = ? AND shelf = ? AND key = ?", (channel, shelf, key))
}

/// Keys and values, in the order of the keys.
pub(crate) fn starting_with(db: &Db, channel: &str, shelf: &str, start: &str) -> Result<Vec<(String, String)>> {
    let sql = "SELECT key, value FROM channel_items WHERE channel = ?1 AND shelf = ?2
               AND key >= ?3 AND key < ?3 || char(1114111) ORDER BY key";
    db.all(sql, (channel, shelf, start))
}

pub(crate) fn set(db: &Db, channel: &str, shelf: &str, key: &str, value: &str) -> Result<()> {
    db.run("INSERT OR REPLACE INTO channel_items VALUES (?, ?, ?, ?)", (channel, shelf, key, value)).map(drop)
}

pub(crate) fn remove(db: &Db, channel: &str, shelf: &str, key: &str) -> Result<()> {
    db.run("DELETE FROM channel_items WHERE channel = ? AND shelf = ? AND key = ?", (channel, shelf, key)).map(drop)
}
