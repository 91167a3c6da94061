//! Permitted actions that queue for a resource.

use super::db::Db;
use super::wake::Wake;
use anyhow::Result;
use circlet_core::ids::JobId;
use circlet_core::job::{Job, JobState};
use circlet_core::time::DAY;

from_row!(Job { id, action, args, resource, turn, room, identity, labels, privacy, state, created });

/// The given id is ignored.
pub(crate) fn add(db: &Db, job: &Job) -> Result<JobId> {
    db.wake(Wake::Jobs(job.resource.clone()));
    let sql = "INSERT INTO jobs (action, args, resource, turn, room, identity, labels, privacy, state, created)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let Job { action, args, resource, turn, room, identity, labels, privacy, state, created, .. } = job;
    db.insert(sql, (action, args, resource, turn, room, identity, labels, privacy, state, created)).map(JobId)
}

pub(crate) fn get(db: &Db, id: JobId) -> Result<Option<Job>> {
    db.one("SELECT * FROM jobs WHERE id = ?", [id])
}

/// Running and waiting jobs, oldest first.
pub(crate) fn open(db: &Db) -> Result<Vec<Job>> {
    db.all("SELECT * FROM jobs WHERE state IN ('waiting', 'running') ORDER BY id", [])
}

/// How many of a resource's jobs of the last day are done, and how many are running and waiting.
pub(crate) fn counts(db: &Db, resource: &str) -> Result<(i64, i64, i64)> {
    let sql =
        "SELECT count(*) FILTER (WHERE state = 'done' AND created > ?), count(*) FILTER (WHERE state = 'running'),
               count(*) FILTER (WHERE state = 'waiting') FROM jobs WHERE resource = ?";
    Ok(db.one(sql, (db.now - DAY, resource))?.unwrap_or_default())
}

pub(crate) fn set_state(db: &Db, job: &Job, state: JobState) -> Result<()> {
    db.wake(Wake::Jobs(job.resource.clone()));
    db.run("UPDATE jobs SET state = ?1, args = iif(?1 = 'running', args, '{}') WHERE id = ?2", (state, job.id))
        .map(drop)
}
