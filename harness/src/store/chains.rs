//! The store's half of a hash-chained log: entries not yet in its file, and where the file must end.

use super::db::Db;
use anyhow::Result;
use circlet_core::chain_head::Head;
use serde_json::Value;

from_row!(Head { seq, hash, length });

pub(crate) fn add(db: &Db, chain: &str, entry: &Value) -> Result<()> {
    db.run("INSERT INTO chain_pending (chain, entry) VALUES (?, ?)", (chain, entry)).map(drop)
}

pub(crate) fn with_pending(db: &Db) -> Result<Vec<String>> {
    db.values("SELECT DISTINCT chain FROM chain_pending", [])
}

pub(crate) fn pending(db: &Db, chain: &str, limit: u32) -> Result<Vec<(i64, Value)>> {
    db.all("SELECT id, entry FROM chain_pending WHERE chain = ? ORDER BY id LIMIT ?", (chain, limit))
}

pub(crate) fn head(db: &Db, chain: &str) -> Result<Head> {
    Ok(db.one("SELECT * FROM chain_heads WHERE chain = ?", [chain])?.unwrap_or_default())
}

pub(crate) fn advance(db: &Db, chain: &str, head: &Head, last_pending: i64) -> Result<()> {
    db.run("INSERT OR REPLACE INTO chain_heads VALUES (?, ?, ?, ?)", (chain, head.seq, &head.hash, head.length))?;
    db.run("DELETE FROM chain_pending WHERE chain = ? AND id <= ?", (chain, last_pending)).map(drop)
}

/// Every log that has an entry, written or pending.
pub(crate) fn names(db: &Db) -> Result<Vec<String>> {
    db.values("SELECT chain FROM chain_heads UNION SELECT chain FROM chain_pending ORDER BY 1", [])
}
