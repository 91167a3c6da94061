//! The public keys by which people in encrypted chats are known.

use super::db::Db;
use anyhow::Result;
use circlet_core::identity::Identity;
use serde_json::json;

pub(crate) fn of(db: &Db, who: &Identity) -> Result<Vec<String>> {
    db.values("SELECT value FROM known_keys, json_each(keys) WHERE identity = ?", [who])
}

pub(crate) fn set(db: &Db, who: &Identity, keys: &[String]) -> Result<()> {
    db.run("INSERT OR REPLACE INTO known_keys VALUES (?, ?, NULL, NULL)", (who, json!(keys).to_string())).map(drop)
}

pub(crate) fn propose(db: &Db, who: &Identity, keys: &[String], code: &str) -> Result<()> {
    let sql = "UPDATE known_keys SET proposed = ?2, code = ?3 WHERE identity = ?1 AND code IS NOT ?3";
    db.run(sql, (who, json!(keys).to_string(), code)).map(drop)
}

/// Each with its code.
pub(crate) fn proposals(db: &Db) -> Result<Vec<(Identity, String)>> {
    db.all("SELECT identity, code FROM known_keys WHERE code IS NOT NULL", [])
}

/// Returns whose keys have changed, unless a later proposal has replaced that one.
pub(crate) fn accept(db: &Db, code: &str) -> Result<Option<Identity>> {
    db.value(
        "UPDATE known_keys SET keys = proposed, proposed = NULL, code = NULL WHERE code = ? RETURNING identity",
        [code],
    )
}
