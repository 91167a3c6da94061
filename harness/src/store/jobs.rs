//! Permitted actions that queue for a resource.

use super::{Db, RoomId, TurnId, Wake};
use crate::time::Moment;
use crate::{Identity, Labels};
use anyhow::Result;
use serde_json::Value;

number!(JobId);

words! {
    pub enum JobState {
        Waiting = "waiting",
        Running = "running",
        Done = "done",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

row! {
    #[derive(serde::Serialize)]
    pub struct Job {
        pub id: JobId,
        pub action: String,
        pub args: Value,
        pub resource: String,
        pub turn: TurnId,
        pub room: RoomId,
        pub identity: Identity,
        pub labels: Labels,
        pub state: JobState,
        pub created: Moment,
    }
}

impl Db<'_> {
    /// The given id is ignored.
    pub(crate) fn add_job(&self, job: &Job) -> Result<JobId> {
        self.wake(Wake::Jobs(job.resource.clone()));
        let sql = "INSERT INTO jobs (action, args, resource, turn, room, identity, labels, state, created) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let Job { action, args, resource, turn, room, identity, labels, state, created, .. } = job;
        self.insert(sql, (action, args, resource, turn, room, identity, labels, state, created)).map(JobId)
    }

    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        self.one("SELECT * FROM jobs WHERE id = ?", [id])
    }

    /// Running and waiting jobs, oldest first.
    pub fn open_jobs(&self) -> Result<Vec<Job>> {
        self.all("SELECT * FROM jobs WHERE state IN ('waiting', 'running') ORDER BY id", [])
    }

    /// How many of a resource's jobs of the last day are done, and how many are running and waiting.
    pub(crate) fn job_counts(&self, resource: &str) -> Result<(i64, i64, i64)> {
        let sql =
            "SELECT count(*) FILTER (WHERE state = 'done' AND created > ?), count(*) FILTER (WHERE state = 'running'),
                   count(*) FILTER (WHERE state = 'waiting') FROM jobs WHERE resource = ?";
        Ok(self.one(sql, (self.now - crate::time::DAY, resource))?.unwrap_or_default())
    }

    pub(crate) fn set_job_state(&self, job: &Job, state: JobState) -> Result<()> {
        self.wake(Wake::Jobs(job.resource.clone()));
        self.run("UPDATE jobs SET state = ?1, args = iif(?1 = 'running', args, '{}') WHERE id = ?2", (state, job.id))
            .map(drop)
    }
}
