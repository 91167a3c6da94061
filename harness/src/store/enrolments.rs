//! The groups whose members have a circle for as long as they belong.

use super::db::Db;
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::person::Person;

pub(crate) fn of_group(db: &Db, place: RoomId) -> Result<Option<Circle>> {
    db.value("SELECT enrolled FROM rooms WHERE id = ?", [place])
}

/// The most trusted first.
pub(crate) fn all(db: &Db) -> Result<Vec<(RoomId, Circle)>> {
    db.all("SELECT id, enrolled FROM rooms WHERE enrolled IS NOT NULL ORDER BY enrolled", [])
}

/// Each with the identity by which the person belongs to it. The most trusted first.
pub(crate) fn of_person(db: &Db, person: &Person) -> Result<Vec<(RoomId, Circle, Identity)>> {
    let sql = "SELECT rooms.id, enrolled, identity FROM identities JOIN members USING (identity)
               JOIN rooms ON rooms.id = members.place WHERE person = ? AND enrolled IS NOT NULL ORDER BY enrolled";
    db.all(sql, [person.id])
}

/// Its audience counts as unchecked from now on.
pub(crate) fn set(db: &Db, place: RoomId, circle: Option<Circle>) -> Result<()> {
    db.run("UPDATE rooms SET enrolled = ?, reason = 'unchecked', checked = 0 WHERE id = ?", (circle, place)).map(drop)
}

/// Works out afresh what this identity's person has from their groups. Returns whether that has changed.
pub(crate) fn settle(db: &Db, identity: &Identity) -> Result<bool> {
    let best = "(SELECT min(rooms.enrolled) FROM identities JOIN members USING (identity)
                 JOIN rooms ON rooms.id = members.place WHERE person = people.id)";
    let sql = format!(
        "UPDATE people SET enrolled = {best}
         WHERE id = (SELECT person FROM identities WHERE identity = ?) AND enrolled IS NOT {best}"
    );
    Ok(db.run(&sql, [identity])? > 0)
}
