//! Runs the actions that queue for a resource, one at a time.

use super::{Engine, Next};
use crate::audit::Event;
use crate::phrases::Phrase;
use crate::store::{Db, Draft, Job, JobId, JobState, MadeFor, Parcel, Person, Post, Role};
use crate::tools::{Output, actions};
use crate::visibility::{Provenance, Viewer};
use crate::{Circle, mask, text};
use anyhow::{Context, Result};
use serde_json::json;
use std::sync::Arc;
use std::time::Instant;
use tokio_util::sync::CancellationToken;

const MAX_RESULT_BYTES: usize = 3000;

impl Job {
    pub fn line(&self) -> String {
        format!("job {} · {} on {} · {}", self.id, self.action, self.resource, self.state)
    }

    fn provenance(&self, db: &Db) -> Result<Provenance> {
        let said = db.room(self.room)?.provenance();
        Ok(Provenance { privacy: said.privacy.more_trusted(self.labels.circle()), ..said })
    }
}

impl Db<'_> {
    pub fn jobs_seen_by(&self, viewer: &Viewer) -> Result<Vec<Job>> {
        let seen = |job: Job| job.provenance(self).map(|said| viewer.sees(said).then_some(job)).transpose();
        self.open_jobs()?.into_iter().filter_map(seen).collect()
    }

    /// False when there is no such open job, or none that this person may cancel.
    pub fn cancel_job(&self, id: JobId, by: &Person) -> Result<bool> {
        let job =
            self.open_jobs()?.into_iter().find(|job| job.id == id && (by.is_owner() || job.identity == by.identity));
        let Some(job) = job else { return Ok(false) };
        self.set_job_state(&job, JobState::Cancelled)?;
        self.audit(
            Event::JobEnded,
            &job.identity,
            json!({"job": id, "state": JobState::Cancelled, "by": by.identity}),
        )?;
        self.wake(crate::store::Wake::Everything);
        Ok(true)
    }
}

impl Engine {
    pub(super) fn stop_cancelled_jobs(&self, open: &[Job]) {
        let running = self.running_jobs.lock();
        // `open` may be older than a job that has only just begun, so each suspect is read again.
        let is_cancelled = |id: JobId| {
            self.store.read(|db| db.job(id)).is_ok_and(|job| job.is_none_or(|job| job.state == JobState::Cancelled))
        };
        running
            .iter()
            .filter(|(id, _)| !open.iter().any(|job| job.id == **id) && is_cancelled(**id))
            .for_each(|(_, stop)| stop.cancel());
    }

    pub(super) async fn run_next_job(self: &Arc<Self>, resource: &str) -> Result<Next> {
        let stop = CancellationToken::new();
        let Some(job) = self.store.read(|db| db.open_jobs())?.into_iter().find(|job| job.resource == resource) else {
            return Ok(Next::Idle);
        };
        let person = self.store.read(|db| db.person(&job.identity))?;
        // This lane is the only runner, so a job that is "running" was cut off by a restart.
        if job.state == JobState::Running || person.blocked || !person.circle.is_at_least(job.labels.speaker()) {
            let why = if job.state == JobState::Running { Phrase::JobInterrupted } else { Phrase::TrustWithdrawn };
            return self
                .end_job(&job, &person, Output::failure(why.text(person.language())), Vec::new(), 0)
                .map(|()| Next::Again);
        }
        self.running_jobs.lock().insert(job.id, stop.clone());
        let began = Instant::now();
        let outcome = stop.run_until_cancelled(self.start_job(&job)).await;
        self.running_jobs.lock().remove(&job.id);
        if let Some((output, files)) = outcome.transpose()?.flatten() {
            self.end_job(&job, &person, output, files, began.elapsed().as_millis() as i64)?;
        }
        Ok(Next::Again)
    }

    /// `None` when it was cancelled just before.
    async fn start_job(self: &Arc<Self>, job: &Job) -> Result<Option<(Output, Vec<(String, Vec<u8>)>)>> {
        let is_ours = self.store.write(|db| match db.job(job.id)? {
            Some(Job { state: JobState::Waiting, .. }) => db.set_job_state(job, JobState::Running).map(|()| true),
            _ => Ok(false),
        })?;
        if !is_ours {
            return Ok(None);
        }
        self.sync().await?;
        let run = async {
            actions::execute(
                self,
                self.config.actions.get(&job.action).context("this action is no longer configured")?,
                &job.args,
                job.turn,
            )
            .await
        };
        Ok(Some(run.await.unwrap_or_else(|error| (Output::failure(format!("{error:#}")), Vec::new()))))
    }

    fn end_job(
        &self,
        job: &Job,
        person: &Person,
        output: Output,
        files: Vec<(String, Vec<u8>)>,
        millis: i64,
    ) -> Result<()> {
        let (room, provenance) = self.store.read(|db| Ok((db.room(job.room)?, job.provenance(db)?)))?;
        let is_trusted = self.config.actions.get(&job.action).is_some_and(|action| action.trusted);
        let influence = if is_trusted { job.labels.influence() } else { Circle::Others };
        let files = files
            .iter()
            .map(|(name, bytes)| self.keep_for(&room, provenance, influence, name, bytes))
            .collect::<Result<Vec<_>>>()?;
        let (state, phrase) = if output.exit_code == 0 {
            (JobState::Done, Phrase::JobDone)
        } else {
            (JobState::Failed, Phrase::JobFailed)
        };
        let made_for = Some(MadeFor { circle: job.labels.circle(), speaker: job.identity.clone(), members: None });
        self.store.write(|db| {
            db.set_job_state(job, state)?;
            let details = json!({
                "job": job.id,
                "turn": job.turn,
                "state": state,
                "exit_code": output.exit_code,
                "millis": millis,
                "output_sha256": text::sha256(&output.text),
            });
            db.audit(Event::JobEnded, &job.identity, details)?;
            let (done, _, waiting) = db.job_counts(&job.resource)?;
            let heading = phrase.with(person.language(), &[&job.id, &job.action, &done, &waiting]);
            let paths: String = files.iter().map(|(path, _)| format!("\n{path}")).collect();
            let text =
                format!("{heading}\n{}{paths}", text::cut_middle(mask::secrets(&output.text).trim(), MAX_RESULT_BYTES));
            let record = db.add_record(Draft {
                provenance,
                identity: Some(job.identity.clone()),
                ..Draft::new(&room, Role::TaskResult, influence, text.clone(), db.now)
            })?;
            db.post(&room, Post { record: Some(record), made_for: made_for.clone(), ..Parcel::Plain(text).into() })?;
            files
                .into_iter()
                .try_for_each(|(_, parcel)| db.post(&room, Post { made_for: made_for.clone(), ..parcel.into() }))
        })
    }
}
