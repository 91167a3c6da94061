//! Reminders and tasks that have yet to run.

use super::{Db, RoomId, TurnId, Wake};
use crate::time::Moment;
use crate::visibility::{Provenance, Viewer};
use crate::{Circle, Identity};
use anyhow::Result;
use serde::{Deserialize, Serialize};

number!(TaskId);

words! {
    pub enum Errand {
        /// Delivered as written.
        Reminder = "reminder",
        /// Run as a turn.
        Task = "task",
    }
}

row! {
    #[derive(Serialize, Deserialize)]
    pub struct Task {
        pub id: TaskId,
        pub identity: Identity,
        pub room: RoomId,
        pub circle: Circle,
        pub influence: Circle,
        /// The room's audience when it was made.
        pub privacy: Circle,
        pub errand: Errand,
        pub text: String,
        pub cron: Option<String>,
        pub zone: String,
        /// `None` while it is paused.
        pub next: Option<Moment>,
        pub failures: u32,
        /// The turn that made it. Forgetting that turn's request takes the task and what it has said along.
        pub origin: Option<TurnId>,
    }
}

impl Db<'_> {
    /// The given id is ignored.
    pub(crate) fn add_task(&self, task: &Task) -> Result<TaskId> {
        self.wake(Wake::Timer);
        let sql =
            "INSERT INTO tasks (identity, room, circle, influence, privacy, errand, text, cron, zone, next, origin)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let Task { identity, room, circle, influence, privacy, errand, text, cron, zone, next, origin, .. } = task;
        self.insert(sql, (identity, room, circle, influence, privacy, errand, text, cron, zone, next, origin))
            .map(TaskId)
    }

    pub fn task(&self, id: TaskId) -> Result<Option<Task>> {
        self.one("SELECT * FROM tasks WHERE id = ?", [id])
    }

    /// Soonest first, and paused ones last.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.all("SELECT * FROM tasks ORDER BY next NULLS LAST, id", [])
    }

    /// A task is listed only where a record of its room would be seen.
    pub fn sees_task(&self, viewer: &Viewer, task: &Task) -> Result<bool> {
        Ok(viewer.sees(Provenance { privacy: task.privacy, ..self.room(task.room)?.provenance() }))
    }

    pub fn tasks_seen_by(&self, viewer: &Viewer) -> Result<Vec<Task>> {
        let seen = |task: Task| self.sees_task(viewer, &task).map(|seen| seen.then_some(task)).transpose();
        self.tasks()?.into_iter().filter_map(seen).collect()
    }

    pub(crate) fn task_count(&self, identity: &Identity) -> Result<i64> {
        self.count("SELECT count(*) FROM tasks WHERE identity = ?", [identity])
    }

    pub(crate) fn due_tasks(&self, limit: u32) -> Result<Vec<Task>> {
        self.all("SELECT * FROM tasks WHERE next <= ? ORDER BY next LIMIT ?", (self.now, limit))
    }

    /// When a task or a request's expiry is next due.
    pub(crate) fn next_due(&self) -> Result<Option<Moment>> {
        let sql = "SELECT min(due) FROM (SELECT min(next) AS due FROM tasks WHERE next IS NOT NULL
                   UNION ALL SELECT min(expires) FROM approvals WHERE ruling IS NULL)";
        self.value(sql, [])
    }

    /// Whether an earlier run still waits, works or is parked.
    pub(crate) fn task_is_under_way(&self, task: &Task) -> Result<bool> {
        let sql = "SELECT (SELECT count(*) FROM inbox WHERE room = ?1 AND input ->> '$.task.task.id' = ?2)
                   + (SELECT count(*) FROM turns WHERE finished IS NULL AND frame ->> '$.purpose.task.id' = ?2)";
        Ok(self.count(sql, (task.room, task.id))? > 0)
    }

    pub(crate) fn reschedule(&self, id: TaskId, next: Option<Moment>, failures: u32) -> Result<()> {
        self.wake(Wake::Timer);
        self.run("UPDATE tasks SET next = ?, failures = ? WHERE id = ?", (next, failures, id)).map(drop)
    }

    pub(crate) fn drop_task(&self, id: TaskId) -> Result<()> {
        self.run("DELETE FROM task_releases WHERE task = ?", [id])?;
        self.run("DELETE FROM tasks WHERE id = ?", [id]).map(drop)
    }

    pub(super) fn drop_tasks_made_by(&self, turn: TurnId) -> Result<()> {
        self.values("SELECT id FROM tasks WHERE origin = ?", [turn])?.into_iter().try_for_each(|id| self.drop_task(id))
    }

    pub(crate) fn confirm_destination(&self, task: TaskId, destination: &str) -> Result<()> {
        self.run("INSERT OR IGNORE INTO task_releases VALUES (?, ?)", (task, destination)).map(drop)
    }

    pub(crate) fn confirmed_destinations(&self, task: TaskId) -> Result<Vec<String>> {
        self.values("SELECT destination FROM task_releases WHERE task = ?", [task])
    }
}
