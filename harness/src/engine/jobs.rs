//! Runs the actions that queue for a resource, one at a time.

use crate::audit::{self, AuditEvent};
use crate::background::{self, Next};
use crate::installation::Installation;
use crate::metered::MeteredModels;
use crate::snapshots::{self, Restored};
use crate::store::{self, Db};
use crate::tools::made_files::ActionRun;
use crate::tools::{ToolOutput, actions};
use crate::{posts, rulings};
use anyhow::{Context, Result};
use circlet_core::ids::JobId;
use circlet_core::job::{Job, JobState};
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::post::{Content, Post};
use circlet_core::record::{NewRecord, Role};
use circlet_core::{mask, text};
use parking_lot::Mutex;
use serde_json::json;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

const MAX_RESULT_BYTES: usize = 3000;
/// Lets the last writes of a killed program land before its folders are put back.
const DYING: Duration = Duration::from_millis(200);

pub(super) struct JobRunner {
    pub installation: Arc<Installation>,
    pub models: Arc<MeteredModels>,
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

    /// The jobs whose snapshots are still there, as after a kill.
    pub(super) fn with_snapshots(&self) -> Result<Vec<Job>> {
        let job = |id| self.installation.store.read(|db| store::jobs::get(db, id)).transpose();
        snapshots::list(&self.installation.home).into_iter().filter_map(job).collect()
    }

    /// Puts back the folders of a cancelled job before the next one can change them. Other jobs keep what they did.
    async fn settle_snapshots(&self, resource: &str) -> Result<()> {
        for job in self.with_snapshots()?.into_iter().filter(|job| job.resource == resource) {
            let id = job.id;
            if job.state != JobState::Cancelled {
                background::blocking(&self.installation, move |installation| {
                    snapshots::discard(&installation.home, id)
                })
                .await?;
                continue;
            }
            tokio::time::sleep(DYING).await;
            let restore = move |installation: &Installation| snapshots::restore(installation, id);
            if let Some(restored) = background::blocking(&self.installation, restore).await? {
                self.installation.store.write_patiently(|db| tell_of_restoring(db, &job, &restored)).await?;
            }
        }
        Ok(())
    }

    async fn take_snapshot(&self, job: &Job) -> Result<()> {
        let action = self.installation.config.actions.get(&job.action);
        let Some(folders) = action.map(|action| action.changes.clone()).filter(|folders| !folders.is_empty()) else {
            return Ok(());
        };
        let id = job.id;
        let taken =
            background::blocking(&self.installation, move |installation| snapshots::take(installation, id, &folders));
        taken.await.context("it was not begun, since its folders cannot be copied")
    }

    pub(super) async fn run_next_job(&self, resource: &str) -> Result<Next> {
        self.settle_snapshots(resource).await?;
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
        if let Err(error) = self.take_snapshot(&job).await {
            let output = ToolOutput::failure(format!("{error:#}"));
            return self.end_job(&job, &person, output, Vec::new(), 0).await.map(|()| Next::Again);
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
        let run = ActionRun {
            installation: &self.installation,
            models: &self.models,
            action: self.installation.config.actions.get(&job.action),
            args: &job.args,
            turn: job.turn,
            person,
            labels: &job.labels,
            room: &room,
            provenance,
        };
        let (authorship, mut kept) = (run.authorship(), Vec::new());
        for (name, bytes) in files {
            kept.push(run.keep(&name, bytes).await?);
        }
        let (state, phrase) = if output.exit_code == 0 {
            (JobState::Done, Phrase::JobDone)
        } else {
            (JobState::Failed, Phrase::JobFailed)
        };
        let post = |content| Post::new(content, job.readers());
        let note = |db: &Db| {
            // It was cancelled as it ended, and whoever did that has been told so.
            if store::jobs::get(db, job.id)?.is_some_and(|job| job.state == JobState::Cancelled) {
                return Ok(());
            }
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
            let paths: String = kept.iter().map(|file| format!("\n{}", file.line)).collect();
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
            kept.iter()
                .flat_map(|file| &file.contents)
                .try_for_each(|content| posts::send(db, &room, post(content.clone())))
        };
        self.installation.store.write_patiently(note).await
    }
}

fn tell_of_restoring(db: &Db, job: &Job, Restored { put_back, set_aside, failed }: &Restored) -> Result<()> {
    let details = json!({"job": job.id, "put_back": put_back, "set_aside": set_aside, "failed": failed});
    audit::record(db, AuditEvent::JobRestored, &job.identity, details)?;
    let language = store::people::get(db, &job.identity)?.language();
    let mut told = Phrase::JobRestored.with(language, &[&job.id, put_back, set_aside]);
    if *failed > 0 {
        told += &format!(" {}", Phrase::JobNotRestored.with(language, &[failed]));
    }
    posts::tell(db, &store::rooms::get(db, job.room)?, told)
}
