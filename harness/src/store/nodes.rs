//! Other machines, paired or about to be. Only the hashes of their secrets are stored.

use super::db::Db;
use anyhow::Result;
use circlet_core::text;
use circlet_core::time::Moment;

row! {
    pub struct StoredNode {
        pub name: String,
        pub secret: String,
        pub code_expires: Option<Moment>,
        pub is_connected: bool,
        pub last_seen: Option<Moment>,
    }
}

pub(crate) fn set(db: &Db, name: &str, secret: &str, code_expires: Option<Moment>) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO nodes (name, secret, code_expires) VALUES (?, ?, ?)";
    db.run(sql, (name, text::sha256(secret), code_expires)).map(drop)
}

/// Without those whose code has expired unused.
pub(crate) fn list(db: &Db) -> Result<Vec<StoredNode>> {
    db.all("SELECT * FROM nodes WHERE code_expires IS NULL OR code_expires > ? ORDER BY name", [db.now])
}

pub(crate) fn get(db: &Db, name: &str) -> Result<Option<StoredNode>> {
    Ok(list(db)?.into_iter().find(|node| node.name == name))
}

pub(crate) fn holder_of(db: &Db, secret: &str) -> Result<Option<StoredNode>> {
    let hash = text::sha256(secret.trim());
    Ok(list(db)?.into_iter().find(|node| node.secret == hash))
}

pub(crate) fn note_connection(db: &Db, name: &str, is_connected: bool) -> Result<()> {
    db.run("UPDATE nodes SET is_connected = ?, last_seen = ? WHERE name = ?", (is_connected, db.now, name)).map(drop)
}

pub(crate) fn remove(db: &Db, name: &str) -> Result<()> {
    db.run("DELETE FROM nodes WHERE name = ?", [name]).map(drop)
}
