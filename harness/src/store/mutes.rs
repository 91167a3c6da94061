//! Who takes nothing from whom.

use super::db::Db;
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::person::Person;

pub(crate) fn add(db: &Db, by: &Identity, sender: &Identity) -> Result<()> {
    db.run("INSERT OR IGNORE INTO mutes VALUES (?, ?)", (by, sender)).map(drop)
}

/// By any of their identities.
pub(crate) fn muted_by(db: &Db, person: &Person) -> Result<Vec<Identity>> {
    let own: Vec<_> = person.identities().cloned().collect();
    db.values("SELECT DISTINCT sender FROM json_each(?) CROSS JOIN mutes ON identity = value ORDER BY sender", [own])
}

pub(crate) fn remove(db: &Db, by: &Person, sender: &Person) -> Result<()> {
    let [by, sender] = [by, sender].map(|person| person.identities().cloned().collect::<Vec<_>>());
    let sql = "DELETE FROM mutes WHERE identity IN (SELECT value FROM json_each(?))
               AND sender IN (SELECT value FROM json_each(?))";
    db.run(sql, (by, sender)).map(drop)
}
