//! `task` and `job`.

use super::times::shown;
use crate::channels;
use crate::output::Output;
use anyhow::{Context, Result, ensure};
use chrono_tz::Tz;
use circlet_core::identity::Identity;
use circlet_core::ids::{JobId, TaskId};
use circlet_core::job::Job;
use circlet_core::phrases::Language;
use circlet_core::schedule::{Cron, When};
use circlet_core::task::{Restraints, Task, TaskKind};
use circlet_core::time::{Moment, parse_zone};
use circlet_harness::engine::Engine;
use circlet_harness::later::NewTask;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum TaskCommand {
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
        #[arg(long = "as", value_name = "IDENTITY", default_value = "cli", hide_default_value = true, value_parser = channels::typed_identity)]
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

impl TaskCommand {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let usual_zone = engine.config.timezone;
        let task = match self {
            Self::List => {
                let next = |task: &Task| task.next.map_or("paused".into(), |next| shown(engine, next));
                let row = |task: &Task| {
                    cells![
                        task.id,
                        task.kind,
                        task.identity,
                        task.circle,
                        next(task),
                        task.cron.as_deref().unwrap_or_default(),
                        task.text
                    ]
                };
                return output.list(&engine.later.all_tasks()?, "ID\tKIND\tIDENTITY\tCIRCLE\tNEXT\tCRON\tTEXT", row);
            }
            Self::Add { text, remind, at, cron, tz, who } => {
                let person = engine.people.get(&who)?;
                let kind = if remind { TaskKind::Reminder } else { TaskKind::Task };
                let order = NewTask {
                    origin: None,
                    restraints: Restraints::default(),
                    kind,
                    text,
                    when: When { in_seconds: None, at, cron },
                    zone: tz.unwrap_or(person.zone(usual_zone)),
                };
                engine.later.schedule(&person, order)?
            }
            Self::Resume { id } => engine.later.resume_task(id)?,
            Self::Cancel { id } => {
                let owner = engine.people.get(&Identity::Terminal)?;
                return Ok(engine.later.cancel_task(id, &owner, &engine.rooms.viewer_of(&owner.identity)?)?);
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
pub enum JobCommand {
    /// List running and waiting jobs
    List,
    /// Cancel a job, killing it if it runs
    Cancel { id: JobId },
}

impl JobCommand {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::List => {
                let row = |job: &Job| {
                    cells![job.id, job.state, job.resource, job.action, job.identity, shown(engine, job.created)]
                };
                output.list(&engine.later.open_jobs()?, "ID\tSTATE\tRESOURCE\tACTION\tIDENTITY\tQUEUED", row)
            }
            Self::Cancel { id } => Ok(engine.later.cancel_job(id, &engine.people.get(&Identity::Terminal)?)?),
        }
    }
}
