//! People's own accounts with outside servers.

use super::db::Db;
use anyhow::Result;
use circlet_core::identity::Identity;
use serde_json::Value;

pub(crate) fn holders(db: &Db, server: &str) -> Result<Vec<Identity>> {
    db.values("SELECT identity FROM logins WHERE server = ?", [server])
}

pub(crate) fn sealed(db: &Db, server: &str, holder: &Identity) -> Result<Option<Vec<u8>>> {
    Ok(db.values("SELECT sealed FROM logins WHERE server = ? AND identity = ?", (server, holder))?.pop())
}

pub(crate) fn add(db: &Db, server: &str, holder: &Identity, sealed: Vec<u8>) -> Result<()> {
    db.run("INSERT INTO logins VALUES (?, ?, ?, NULL)", (server, holder, sealed)).map(drop)
}

pub(crate) fn renew(db: &Db, server: &str, holder: &Identity, sealed: Vec<u8>) -> Result<()> {
    db.run("UPDATE logins SET sealed = ? WHERE server = ? AND identity = ?", (sealed, server, holder)).map(drop)
}

pub(crate) fn remove(db: &Db, server: &str, holder: &Identity) -> Result<()> {
    db.run("DELETE FROM logins WHERE server = ? AND identity = ?", (server, holder)).map(drop)
}

/// Notes the tools if they are the first that this login has listed, and returns those first ones.
pub(crate) fn pin_tools(db: &Db, server: &str, holder: &Identity, offered: &Value) -> Result<Option<Value>> {
    db.run(
        "UPDATE logins SET tools = ? WHERE server = ? AND identity = ? AND tools IS NULL",
        (offered, server, holder),
    )?;
    Ok(db.values("SELECT tools FROM logins WHERE server = ? AND identity = ?", (server, holder))?.pop())
}
