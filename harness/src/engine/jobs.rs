//! Runs the actions that queue for a resource, one at a time.

use crate::audit::{self, AuditEvent};
use crate::background::Next;
use crate::installation::Installation;
use crate::store::{self, Db};
use crate::tools::{ToolOutput, actions};
use crate::{posts, rooms, rulings};
use anyhow::{Context, Result};
use circlet_core::ids::JobId;
use circlet_core::job::{Job, JobState};
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::post::{Content, Post, Readers};
use circlet_core::record::{NewRecord, Role};
use circlet_core::{mask, text};
use parking_lot::Mutex;
use serde_json::json;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;
use tokio_util::sync::CancellationToken;

const MAX_RESULT_BYTES: usize = 3000;

pub(super) struct JobRunner {
    pub installation: Arc<Installation>,
    /// What stops each job that is running.
    pub running_jobs: Mutex<HashMap<JobId, CancellationToken>>,
}

impl JobRunner {
    pub(super) fn stop_cancelled_jobs(&self, open: &[Job]) {
        let running = self.running_jobs.lock();
        // `open` may be older than a job that has only just begun, so each suspect is read again.
        let is_cancelled = |id: JobId| {
            self.installation
                .store
                .read(|db| store::jobs::get(db, id))
                .is_ok_and(|job| job.is_none_or(|job| job.state == JobState::Cancelled))
        };
        running
            .iter()
            .filter(|(id, _)| !open.iter().any(|job| job.id == **id) && is_cancelled(**id))
            .for_each(|(_, stop)| stop.cancel());
    }

    pub(super) async fn run_next_job(&self, resource: &str) -> Result<Next> {
        let stop = CancellationToken::new();
        let Some(job) =
            self.installation.store.read(store::jobs::open)?.into_iter().find(|job| job.resource == resource)
        else {
            return Ok(Next::Idle);
        };
        let person = self.installation.store.read(|db| store::people::get(db, &job.identity))?;
        // This lane is the only runner, so a job that is "running" was cut off by a restart.
        if job.state == JobState::Running
            || !self.installation.store.read(|db| rulings::is_still_trusted(db, &job.identity, job.labels.speaker()))?
        {
            let why = if job.state == JobState::Running { Phrase::JobInterrupted } else { Phrase::TrustWithdrawn };
            return self
                .end_job(&job, &person, ToolOutput::failure(why.text(person.language())), Vec::new(), 0)
                .await
                .map(|()| Next::Again);
        }
        self.running_jobs.lock().insert(job.id, stop.clone());
        let began = Instant::now();
        let outcome = stop.run_until_cancelled(self.start_job(&job)).await;
        self.running_jobs.lock().remove(&job.id);
        if let Some((output, files)) = outcome.transpose()?.flatten() {
            self.end_job(&job, &person, output, files, began.elapsed().as_millis() as i64).await?;
        }
        Ok(Next::Again)
    }

    /// `None` when it was cancelled just before.
    async fn start_job(&self, job: &Job) -> Result<Option<(ToolOutput, Vec<(String, Vec<u8>)>)>> {
        let is_ours = self.installation.store.write(|db| match store::jobs::get(db, job.id)? {
            Some(Job { state: JobState::Waiting, .. }) => {
                store::jobs::set_state(db, job, JobState::Running).map(|()| true)
            }
            _ => Ok(false),
        })?;
        if !is_ours {
            return Ok(None);
        }
        self.installation.sync().await?;
        let run = async {
            actions::execute(
                &self.installation,
                self.installation.config.actions.get(&job.action).context("this action is no longer configured")?,
                &job.args,
                job.turn,
            )
            .await
        };
        Ok(Some(run.await.unwrap_or_else(|error| (ToolOutput::failure(format!("{error:#}")), Vec::new()))))
    }

    async fn end_job(
        &self,
        job: &Job,
        person: &Person,
        output: ToolOutput,
        files: Vec<(String, Vec<u8>)>,
        millis: i64,
    ) -> Result<()> {
        let room = self.installation.store.read(|db| store::rooms::get(db, job.room))?;
        let provenance = job.provenance(&room);
        let is_trusted = self.installation.config.actions.get(&job.action).is_some_and(|action| action.trusted);
        let authorship = actions::made_by(is_trusted, &job.labels);
        let files = files
            .iter()
            .map(|(name, bytes)| rooms::keep_for(&self.installation, &room, provenance, &authorship, name, bytes))
            .collect::<Result<Vec<_>>>()?;
        let (state, phrase) = if output.exit_code == 0 {
            (JobState::Done, Phrase::JobDone)
        } else {
            (JobState::Failed, Phrase::JobFailed)
        };
        let post = |content| Post::new(content, Readers::of_turn(&job.labels, &job.identity));
        let note = |db: &Db| {
            store::jobs::set_state(db, job, state)?;
            let details = json!({
                "job": job.id,
                "turn": job.turn,
                "state": state,
                "exit_code": output.exit_code,
                "millis": millis,
                "output_sha256": text::sha256(&output.text),
            });
            audit::record(db, AuditEvent::JobEnded, &job.identity, details)?;
            let (done, _, waiting) = store::jobs::counts(db, &job.resource)?;
            let heading = phrase.with(person.language(), &[&job.id, &job.action, &done, &waiting]);
            let paths: String = files.iter().map(|(path, _)| format!("\n{path}")).collect();
            let text =
                format!("{heading}\n{}{paths}", text::cut_middle(mask::secrets(&output.text).trim(), MAX_RESULT_BYTES));
            let record = store::records::add(
                db,
                NewRecord {
                    provenance,
                    identity: Some(job.identity.clone()),
                    ..NewRecord::new(&room, Role::TaskResult, authorship.clone(), text.clone(), db.now)
                },
            )?;
            posts::send(db, &room, Post { record: Some(record), ..post(Content::Plain(text)) })?;
            files.iter().try_for_each(|(_, content)| posts::send(db, &room, post(content.clone())))
        };
        self.installation.store.write_patiently(note).await
    }
}
