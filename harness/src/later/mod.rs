//! Work for later: reminders, tasks and queued jobs.

mod error;
mod jobs;
mod listing;
mod service;
mod tasks;

pub use error::LaterError;
pub(crate) use jobs::{cancel_job, jobs_seen_by};
pub(crate) use listing::{confirm_groups, waiting};
pub use service::Later;
pub use tasks::NewTask;
pub(crate) use tasks::{
    cancel_task, fire, move_person, move_to_zone, note_task_outcome, schedule, schedule_for, tasks_seen_by,
};

#[path = "../compat/later.rs"]
pub(crate) mod released;
