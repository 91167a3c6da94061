//! The waiting work that a room may see.

use super::{jobs, tasks};
use crate::installation::Installation;
use crate::{rooms, store};
use anyhow::Result;
use circlet_core::job::Job;
use circlet_core::task::Task;
use circlet_core::visibility::Viewer;

/// The tasks and jobs that `viewer` sees, once its membership of their groups is confirmed.
pub(crate) async fn waiting(installation: &Installation, mut viewer: Viewer) -> Result<(Vec<Task>, Vec<Job>)> {
    confirm_groups(installation, &mut viewer).await?;
    installation.store.read(|db| Ok((tasks::tasks_seen_by(db, &viewer)?, jobs::jobs_seen_by(db, &viewer)?)))
}

/// Leaves out of `viewer` each group with waiting work that its readers cannot be confirmed to belong to.
pub(crate) async fn confirm_groups(installation: &Installation, viewer: &mut Viewer) -> Result<()> {
    let places = installation.store.read(|db| {
        let mut places = Vec::new();
        for task in store::tasks::list(db)? {
            places.push(tasks::provenance(db, &task)?);
        }
        for job in store::jobs::open(db)? {
            places.push(job.provenance(&store::rooms::get(db, job.room)?));
        }
        Ok(places)
    })?;
    rooms::confirm_membership(installation, viewer, places).await.map(drop)
}
