//! Who sees and who may cancel a queued job.

use super::error::LaterError;
use crate::audit::{self, AuditEvent};
use crate::store::{self, Db, Wake};
use anyhow::Result;
use circlet_core::ids::JobId;
use circlet_core::job::{Job, JobState};
use circlet_core::person::Person;
use circlet_core::visibility::Viewer;
use serde_json::json;

pub(crate) fn jobs_seen_by(db: &Db, viewer: &Viewer) -> Result<Vec<Job>> {
    let mut seen = Vec::new();
    for job in store::jobs::open(db)? {
        if viewer.sees(job.provenance(&store::rooms::get(db, job.room)?)) {
            seen.push(job);
        }
    }
    Ok(seen)
}

/// An owner cancels any job, and others their own.
pub(crate) fn cancel_job(db: &Db, id: JobId, by: &Person) -> Result<(), LaterError> {
    let may_cancel = |job: &Job| by.is_owner() || by.is(&job.identity);
    let job = store::jobs::open(db)?
        .into_iter()
        .find(|job| job.id == id)
        .filter(may_cancel)
        .ok_or(LaterError::NoSuchJob(id))?;
    store::jobs::set_state(db, &job, JobState::Cancelled)?;
    let details = json!({"job": id, "state": JobState::Cancelled, "by": by.identity});
    audit::record(db, AuditEvent::JobEnded, &job.identity, details)?;
    db.wake(Wake::Everything);
    Ok(())
}
