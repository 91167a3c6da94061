//! Why a reminder, task or job could not be made or changed.

use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{JobId, TaskId};

pub(super) const MAX_TASK_BYTES: usize = 4000;

#[derive(Debug, thiserror::Error)]
pub enum LaterError {
    #[error("the {0} circle has no hour tick, so it has no tasks")]
    NoHourTick(Circle),
    #[error("the text is 1 to {MAX_TASK_BYTES} bytes")]
    BadLength,
    #[error("the {0} circle has no reminders or tasks: its max_tasks is 0")]
    NoneAllowed(Circle),
    #[error("{0} has max_tasks = {1} waiting; cancel one first")]
    TooMany(Identity, u32),
    #[error("{0:#}")]
    BadTime(anyhow::Error),
    #[error("a task's own task must be at least 5 minutes ahead")]
    TooSoon,
    #[error("there is no owner in a chat service or the portal to deliver it to")]
    NowhereToDeliver,
    /// Also for one that is not this person's to cancel.
    #[error("there is no task {0}")]
    NoSuchTask(TaskId),
    #[error("no job {0} is running or waiting")]
    NoSuchJob(JobId),
    /// Not a refusal: the store or the disk failed.
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}
