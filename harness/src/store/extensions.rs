//! Installed plugins and skills.

use super::db::Db;
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::extension::{InstalledPlugin, Skill};

from_row!(InstalledPlugin { name, active, manifest_sha256 });

from_row!(Skill { name, description, circle, approved, proposed_by });

pub(crate) fn skills(db: &Db) -> Result<Vec<Skill>> {
    db.all("SELECT * FROM skills ORDER BY name", [])
}

pub(crate) fn skills_open_to(db: &Db, circle: Circle) -> Result<Vec<Skill>> {
    db.all("SELECT * FROM skills WHERE approved AND circle >= ? ORDER BY name", [circle])
}

pub(crate) fn save_skill(db: &Db, skill: &Skill) -> Result<()> {
    let Skill { name, description, circle, approved, proposed_by } = skill;
    db.run("INSERT OR REPLACE INTO skills VALUES (?, ?, ?, ?, ?)", (name, description, circle, approved, proposed_by))
        .map(drop)
}

pub(crate) fn remove_skill(db: &Db, name: &str) -> Result<()> {
    db.run("DELETE FROM skills WHERE name = ?", [name]).map(drop)
}

pub(crate) fn plugins(db: &Db) -> Result<Vec<InstalledPlugin>> {
    db.all("SELECT * FROM plugins ORDER BY name", [])
}

/// It starts inactive.
pub(crate) fn add_plugin(db: &Db, name: &str, manifest_sha256: &str) -> Result<()> {
    db.run("INSERT OR REPLACE INTO plugins VALUES (?, 0, ?)", (name, manifest_sha256)).map(drop)
}

pub(crate) fn switch_plugin(db: &Db, name: &str, is_active: bool) -> Result<()> {
    db.run("UPDATE plugins SET active = ? WHERE name = ?", (is_active, name)).map(drop)
}

pub(crate) fn remove_plugin(db: &Db, name: &str) -> Result<()> {
    db.run("DELETE FROM plugins WHERE name = ?", [name]).map(drop)
}
