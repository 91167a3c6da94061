//! `task` and `job`.

use super::shown;
use crate::output::Output;
use anyhow::{Context, Result, ensure};
use chrono_tz::Tz;
use circlet_harness::engine::Order;
use circlet_harness::phrases::Language;
use circlet_harness::schedule::{Cron, When};
use circlet_harness::store::{Errand, Job, JobId, Task, TaskId};
use circlet_harness::time::{Moment, parse_zone};
use circlet_harness::{Engine, Identity, Labels};
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Tasks {
    /// List waiting reminders and tasks
    List,
    /// Schedule a task, or a reminder
    Add {
        /// The task's prompt, or the reminder's text
        text: String,
        /// Deliver the text as written, with no model
        #[arg(long)]
        remind: bool,
        /// A time, or a span such as 2h
        #[arg(long, visible_alias = "in", required_unless_present = "cron", conflicts_with = "cron")]
        at: Option<String>,
        /// Five fields, such as "0 9 * * 1-5"
        #[arg(long)]
        cron: Option<String>,
        #[arg(long, value_parser = parse_zone)]
        tz: Option<Tz>,
        /// Whose it is; it runs with their rights, in their direct chat [default: yours, in the first owner's chat]
        #[arg(long = "as", value_name = "IDENTITY", default_value = "cli", hide_default_value = true)]
        who: Identity,
    },
    /// Cancel a reminder or task
    Cancel { id: TaskId },
    /// Start a paused task again
    Resume { id: TaskId },
    /// Show when a schedule would run
    Next {
        cron: String,
        #[arg(long, value_parser = parse_zone)]
        tz: Option<Tz>,
        /// [default: now]
        #[arg(long)]
        after: Option<String>,
        #[arg(long, default_value_t = 5)]
        count: u16,
    },
}

impl Tasks {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let (policy, usual_zone) = (engine.policy(), engine.config.timezone);
        let task = match self {
            Self::List => {
                let next = |task: &Task| task.next.map_or("paused".into(), |next| shown(engine, next));
                let row = |task: &Task| {
                    cells![
                        task.id,
                        task.errand,
                        task.identity,
                        task.circle,
                        next(task),
                        task.cron.as_deref().unwrap_or_default(),
                        task.text
                    ]
                };
                return output.list(
                    &engine.store.read(|db| db.tasks())?,
                    "ID\tKIND\tIDENTITY\tCIRCLE\tNEXT\tCRON\tTEXT",
                    row,
                );
            }
            Self::Add { text, remind, at, cron, tz, who } => engine.store.write(|db| {
                let person = db.person(&who)?;
                let errand = if remind { Errand::Reminder } else { Errand::Task };
                let order = Order {
                    origin: None,
                    errand,
                    text,
                    when: When { in_seconds: None, at, cron },
                    zone: tz.unwrap_or(person.zone(usual_zone)),
                };
                db.schedule(&policy, &person, &db.direct_room(&who)?, &Labels::new(person.circle, person.circle), order)
            })?,
            Self::Resume { id } => engine.store.write(|db| db.resume_task(id))?,
            Self::Cancel { id } => {
                let owner = &Identity::Terminal;
                ensure!(
                    engine.store.write(|db| db.cancel_task(
                        id,
                        owner,
                        true,
                        &db.viewer_of(&db.person(owner)?, &policy)?
                    ))?,
                    "there is no task {id}"
                );
                return Ok(());
            }
            Self::Next { cron, tz, after, count } => {
                let zone = tz.unwrap_or(usual_zone);
                let after =
                    after.map_or(Ok(engine.clock.now()), |after| Moment::parse(&after, zone)).context("--after")?;
                let runs: Vec<_> = Cron::parse(&cron)?
                    .runs_after(after, zone)
                    .take(count.into())
                    .map(|run| run.rfc3339(zone))
                    .collect();
                ensure!(count == 0 || !runs.is_empty(), "{cron:?} never comes round");
                return output.one(&runs, || runs.clone());
            }
        };
        output.one(&task, || vec![task.confirmation(Language::English)])
    }
}

#[derive(Subcommand)]
pub enum Jobs {
    /// List running and waiting jobs
    List,
    /// Cancel a job, killing it if it runs
    Cancel { id: JobId },
}

impl Jobs {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::List => {
                let row = |job: &Job| {
                    cells![job.id, job.state, job.resource, job.action, job.identity, shown(engine, job.created)]
                };
                output.list(
                    &engine.store.read(|db| db.open_jobs())?,
                    "ID\tSTATE\tRESOURCE\tACTION\tIDENTITY\tQUEUED",
                    row,
                )
            }
            Self::Cancel { id } => {
                ensure!(
                    engine.store.write(|db| db.cancel_job(id, &db.person(&Identity::Terminal)?))?,
                    "no job {id} is running or waiting"
                );
                Ok(())
            }
        }
    }
}
