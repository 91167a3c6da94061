//! Secrets that stand for an identity or a right. Only their hashes are stored.

use super::db::Db;
use crate::random;
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::PassId;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_core::text;
use circlet_core::time::Moment;

from_row!(Pass { id, purpose, identity, circle, uses, created, expires, last_used });

/// Returns the secret, which cannot be had again.
pub(crate) fn issue(
    db: &Db,
    purpose: PassPurpose,
    identity: Option<&Identity>,
    circle: Option<Circle>,
    expires: Option<Moment>,
) -> Result<String> {
    // A token has a shape that masking knows. Links must get through to their reader, so they do not.
    let prefix = if matches!(purpose, PassPurpose::Bearer | PassPurpose::Metrics) { "circlet_" } else { "" };
    let secret = format!("{prefix}{}", random::hex(24));
    let sql = "INSERT INTO passes (hash, purpose, identity, circle, created, expires) VALUES (?, ?, ?, ?, ?, ?)";
    db.run(sql, (text::sha256(&secret), purpose, identity, circle, db.now, expires))?;
    Ok(secret)
}

pub(crate) fn valid(db: &Db, purpose: PassPurpose, secret: &str) -> Result<Option<Pass>> {
    let sql = "SELECT * FROM passes WHERE hash = ? AND purpose = ? AND (expires IS NULL OR expires > ?)";
    db.one(sql, (text::sha256(secret.trim()), purpose, db.now))
}

pub(crate) fn set_uses(db: &Db, id: PassId, uses: u32) -> Result<()> {
    db.run("UPDATE passes SET uses = ? WHERE id = ?", (uses, id)).map(drop)
}

pub(crate) fn note_use(db: &Db, id: PassId) -> Result<()> {
    db.run("UPDATE passes SET last_used = ? WHERE id = ?", (db.now, id)).map(drop)
}

pub(crate) fn list(db: &Db, purposes: &[PassPurpose]) -> Result<Vec<Pass>> {
    let mut passes: Vec<Pass> = db.all("SELECT * FROM passes ORDER BY id", [])?;
    passes.retain(|pass| purposes.contains(&pass.purpose));
    Ok(passes)
}

/// Whether an agent still holds a token.
pub(crate) fn has_token(db: &Db, identity: &Identity) -> Result<bool> {
    let sql =
        "SELECT count(*) FROM passes WHERE identity = ? AND purpose = 'bearer' AND (expires IS NULL OR expires > ?)";
    Ok(db.count(sql, (identity, db.now))? > 0)
}

pub(crate) fn remove(db: &Db, id: PassId) -> Result<()> {
    db.run("DELETE FROM passes WHERE id = ?", [id]).map(drop)
}
