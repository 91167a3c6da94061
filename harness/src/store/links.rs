//! Links between identities that people have asked for, and that are not made yet.

use super::db::Db;
use crate::random;
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::{LinkId, RoomId};
use circlet_core::text;
use circlet_core::time::Moment;

row! {
    pub struct AskedLink {
        pub id: LinkId,
        /// Who asked for the code, and where.
        pub asker: Identity,
        pub room: RoomId,
        /// Who has used the code.
        pub other: Option<Identity>,
        /// The asker has agreed, and an owner has yet to.
        pub is_confirmed: bool,
    }
}

/// Returns the code, which cannot be had again. It is short enough to type, since a guess still needs the asker's press.
pub(crate) fn add(db: &Db, asker: &Identity, room: RoomId, expires: Moment) -> Result<String> {
    let code = random::hex(6);
    let sql = "INSERT INTO links (asker, room, code_hash, expires) VALUES (?, ?, ?, ?)";
    db.run(sql, (asker, room, text::sha256(&code), expires))?;
    Ok(code)
}

/// Uses a code up.
pub(crate) fn take_code(db: &Db, code: &str, by: &Identity) -> Result<Option<AskedLink>> {
    let sql = "UPDATE links SET code_hash = NULL, other = ?1 WHERE code_hash = ?2 AND expires > ?3 AND asker != ?1 RETURNING *";
    db.one(sql, (by, text::sha256(code.trim().to_lowercase()), db.now))
}

pub(crate) fn get(db: &Db, id: LinkId) -> Result<Option<AskedLink>> {
    db.one("SELECT * FROM links WHERE id = ? AND expires > ?", (id, db.now))
}

pub(crate) fn confirm(db: &Db, id: LinkId, expires: Moment) -> Result<()> {
    db.run("UPDATE links SET is_confirmed = 1, expires = ? WHERE id = ?", (expires, id)).map(drop)
}

pub(crate) fn remove_of(db: &Db, identity: &Identity) -> Result<()> {
    db.run("DELETE FROM links WHERE asker = ?1 OR other = ?1", [identity]).map(drop)
}
