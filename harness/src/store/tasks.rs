//! Reminders and tasks that have yet to run.

use super::db::Db;
use super::wake::Wake;
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::identity::Identity;
use circlet_core::ids::{RoomId, TaskId, TurnId};
use circlet_core::person::Person;
use circlet_core::task::Task;
use circlet_core::time::Moment;

from_row!(Task { id, identity, room, circle, influence, privacy, kind = "errand", text, cron, zone, next, failures, origin, inherited });

/// The given id is ignored.
pub(crate) fn add(db: &Db, task: &Task) -> Result<TaskId> {
    db.wake(Wake::Timer);
    let sql = "INSERT INTO tasks (identity, room, circle, influence, privacy, errand, text, cron, zone, next, origin, inherited)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let Task { identity, room, circle, influence, privacy, kind, text, cron, zone, next, origin, inherited, .. } = task;
    db.insert(sql, (identity, room, circle, influence, privacy, kind, text, cron, zone, next, origin, inherited))
        .map(TaskId)
}

pub(crate) fn get(db: &Db, id: TaskId) -> Result<Option<Task>> {
    db.one("SELECT * FROM tasks WHERE id = ?", [id])
}

/// Soonest first, and paused ones last.
pub(crate) fn list(db: &Db) -> Result<Vec<Task>> {
    db.all("SELECT * FROM tasks ORDER BY next NULLS LAST, id", [])
}

pub(crate) fn count(db: &Db, person: &Person) -> Result<i64> {
    person.identities().map(|own| db.count("SELECT count(*) FROM tasks WHERE identity = ?", [own])).sum()
}

pub(crate) fn due(db: &Db, limit: u32) -> Result<Vec<Task>> {
    db.all("SELECT * FROM tasks WHERE next <= ? ORDER BY next LIMIT ?", (db.now, limit))
}

/// When a task, a request's expiry or a poll's closing is next due.
pub(crate) fn next_due(db: &Db) -> Result<Option<Moment>> {
    let sql = "SELECT min(due) FROM (SELECT min(next) AS due FROM tasks WHERE next IS NOT NULL
               UNION ALL SELECT min(expires) FROM approvals WHERE ruling IS NULL
               UNION ALL SELECT min(closes) FROM lists WHERE closes IS NOT NULL AND NOT is_closed)";
    db.value(sql, [])
}

/// Whether an earlier run still waits, works or is parked.
pub(crate) fn is_under_way(db: &Db, task: &Task) -> Result<bool> {
    let sql = "SELECT (SELECT count(*) FROM inbox WHERE room = ?1 AND input ->> '$.task.task.id' = ?2)
               + (SELECT count(*) FROM turns WHERE finished IS NULL AND frame ->> '$.purpose.task.id' = ?2)";
    Ok(db.count(sql, (task.room, task.id))? > 0)
}

pub(crate) fn reschedule(db: &Db, id: TaskId, next: Option<Moment>, failures: u32) -> Result<()> {
    db.wake(Wake::Timer);
    db.run("UPDATE tasks SET next = ?, failures = ? WHERE id = ?", (next, failures, id)).map(drop)
}

pub(crate) fn set_zone(db: &Db, id: TaskId, zone: Tz, next: Option<Moment>) -> Result<()> {
    db.wake(Wake::Timer);
    db.run("UPDATE tasks SET zone = ?, next = ? WHERE id = ?", (zone.name(), next, id)).map(drop)
}

pub(crate) fn remove(db: &Db, id: TaskId) -> Result<()> {
    db.run("DELETE FROM tasks WHERE id = ?", [id]).map(drop)
}

/// The unfinished runs of the tasks that a turn made.
pub(crate) fn runs_made_by(db: &Db, turn: TurnId) -> Result<Vec<TurnId>> {
    db.values(
        "SELECT id FROM turns INDEXED BY turns_open WHERE finished IS NULL AND frame ->> '$.purpose.task.origin' = ?",
        [turn],
    )
}

/// With their runs that have yet to begin.
pub(crate) fn remove_made_by(db: &Db, turn: TurnId) -> Result<()> {
    db.run("DELETE FROM inbox WHERE input ->> '$.task.task.origin' = ?", [turn])?;
    db.values("SELECT id FROM tasks WHERE origin = ?", [turn])?.into_iter().try_for_each(|id| remove(db, id))
}

pub(crate) fn remove_in(db: &Db, place: RoomId, identity: &Identity) -> Result<()> {
    let sql = "DELETE FROM tasks WHERE identity = ?2 AND room IN (SELECT id FROM rooms WHERE id = ?1 OR place = ?1)";
    db.run(sql, (place, identity)).map(drop)
}
