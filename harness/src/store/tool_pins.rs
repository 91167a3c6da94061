//! An untrusted server's tools, as an owner has accepted them and as it offers them now. Each is a JSON object by name.

use super::db::Db;
use anyhow::Result;
use serde_json::Value;

/// What is accepted, and what is offered.
pub(crate) fn get(db: &Db, server: &str) -> Result<Option<(Value, Value)>> {
    db.one("SELECT accepted, offered FROM tool_pins WHERE server = ?", [server])
}

pub(crate) fn set(db: &Db, server: &str, accepted: &Value, offered: &Value) -> Result<()> {
    db.run("INSERT OR REPLACE INTO tool_pins VALUES (?, ?, ?)", (server, accepted, offered)).map(drop)
}

pub(crate) fn remove(db: &Db, server: &str) -> Result<()> {
    db.run("DELETE FROM tool_pins WHERE server = ?", [server]).map(drop)
}
