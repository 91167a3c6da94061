//! The released methods of `Db` for tasks and jobs.

#![allow(deprecated, reason = "released items name each other")]

use super::{LaterError, NewTask, jobs, tasks};
use crate::store::Db;
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::identity::Identity;
use circlet_core::ids::{JobId, TaskId, TurnId};
use circlet_core::job::Job;
use circlet_core::labels::Labels;
use circlet_core::person::Person;
use circlet_core::policy::Policy;
use circlet_core::room::Room;
use circlet_core::schedule::When;
use circlet_core::task::{Restraints, Task, TaskKind};
use circlet_core::visibility::Viewer;

#[deprecated = "use `later::NewTask`"]
pub struct Order {
    pub errand: TaskKind,
    pub text: String,
    pub when: When,
    pub zone: Tz,
    pub origin: Option<TurnId>,
}

impl Db<'_> {
    deprecated! {
        "`engine.later.schedule`" =>
        pub fn schedule(
            &self, policy: &Policy, by: &Person, room: &Room, labels: &Labels, order: Order,
        ) -> Result<Task> {
            let Order { errand: kind, text, when, zone, origin } = order;
            let task = NewTask { kind, text, when, zone, origin, restraints: Restraints::default() };
            Ok(tasks::schedule(self, policy, by, room, labels, task)?)
        }
        "`engine.later.cancel_task`" =>
        pub fn cancel_task(&self, id: TaskId, by: &Identity, is_owner: bool, viewer: &Viewer) -> Result<bool> {
            was_found(tasks::cancel_task(self, id, by, is_owner, viewer))
        }
        "`engine.later.resume_task`" =>
        pub fn resume_task(&self, id: TaskId) -> Result<Task> { Ok(tasks::resume_task(self, id)?) }
        "`engine.later.tasks_seen_by`" =>
        pub fn sees_task(&self, viewer: &Viewer, task: &Task) -> Result<bool> { tasks::sees_task(self, viewer, task) }
        "`engine.later.tasks_seen_by`" =>
        pub fn tasks_seen_by(&self, viewer: &Viewer) -> Result<Vec<Task>> { tasks::tasks_seen_by(self, viewer) }
        "`engine.later.open_jobs`" =>
        pub fn jobs_seen_by(&self, viewer: &Viewer) -> Result<Vec<Job>> { jobs::jobs_seen_by(self, viewer) }
        "`engine.later.cancel_job`" =>
        pub fn cancel_job(&self, id: JobId, by: &Person) -> Result<bool> { was_found(jobs::cancel_job(self, id, by)) }
    }
}

fn was_found(cancelled: Result<(), LaterError>) -> Result<bool> {
    match cancelled {
        Ok(()) => Ok(true),
        Err(LaterError::NoSuchTask(_) | LaterError::NoSuchJob(_)) => Ok(false),
        Err(error) => Err(error.into()),
    }
}
