//! The use cases on reminders, tasks and jobs, each in a transaction of its own.

use super::error::LaterError;
use super::tasks::{self, NewTask};
use super::{jobs, listing};
use crate::installation::Installation;
use crate::rooms::{self, Readership};
use crate::store;
use anyhow::Result;
use circlet_core::ids::{JobId, TaskId};
use circlet_core::job::Job;
use circlet_core::labels::Labels;
use circlet_core::person::Person;
use circlet_core::task::Task;
use circlet_core::visibility::Viewer;
use std::sync::Arc;

/// What people do to work that has yet to run.
pub struct Later {
    pub(crate) installation: Arc<Installation>,
}

impl Later {
    /// Soonest first, and paused ones last.
    pub async fn tasks_seen_by(&self, viewer: Viewer) -> Result<Vec<Task>> {
        Ok(listing::waiting(&self.installation, viewer).await?.0)
    }

    /// Who can see a task that `told` sees.
    pub fn readership(&self, told: &Person, task: &Task) -> Result<Readership> {
        let policy = self.installation.policy();
        self.installation.store.read(|db| rooms::readership(db, &policy, told, tasks::provenance(db, task)?))
    }

    /// Everyone's, whatever the policy lets anyone recall.
    pub fn all_tasks(&self) -> Result<Vec<Task>> {
        self.installation.store.read(store::tasks::list)
    }

    /// Schedules something as a person's own, in their direct chat.
    pub fn schedule(&self, person: &Person, new: NewTask) -> Result<Task, LaterError> {
        self.installation.store.try_write(|db| {
            let mut labels = Labels::new(person.circle, person.circle);
            labels.absorb(person.authorship(), "the person");
            let room = store::rooms::direct(db, &person.identity)?;
            tasks::schedule(db, &self.installation.policy(), person, &room, &labels, new)
        })
    }

    pub fn may_cancel(&self, task: &Task, by: &Person, viewer: &Viewer) -> Result<bool> {
        self.installation.store.read(|db| tasks::may_cancel(db, task, &by.identity, by.is_owner(), viewer))
    }

    pub fn cancel_task(&self, id: TaskId, by: &Person, viewer: &Viewer) -> Result<(), LaterError> {
        self.installation.store.try_write(|db| tasks::cancel_task(db, id, &by.identity, by.is_owner(), viewer))
    }

    pub fn resume_task(&self, id: TaskId) -> Result<Task, LaterError> {
        self.installation.store.try_write(|db| tasks::resume_task(db, id))
    }

    /// Running and waiting jobs, oldest first.
    pub fn open_jobs(&self) -> Result<Vec<Job>> {
        self.installation.store.read(store::jobs::open)
    }

    pub fn cancel_job(&self, id: JobId, by: &Person) -> Result<(), LaterError> {
        self.installation.store.try_write(|db| jobs::cancel_job(db, id, by))
    }
}
