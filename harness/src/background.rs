//! Keeps slow work off the threads that serve turns.

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBuilder};
use circlet_sandbox::helper::Stop;
use std::sync::Arc;
use std::time::Duration;

/// Runs work that may take a while but borrows too much to be sent away, and lets other tasks go on meanwhile.
pub(crate) fn aside<T>(work: impl FnOnce() -> T) -> T {
    use tokio::runtime::{Handle, RuntimeFlavor};
    let can_hand_over =
        Handle::try_current().is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread);
    if can_hand_over { tokio::task::block_in_place(work) } else { work() }
}

/// Runs work that reads or writes many files or rows on a thread of its own.
pub async fn blocking<S: Send + Sync + 'static, T: Send + 'static>(
    shared: &Arc<S>,
    work: impl FnOnce(&S) -> Result<T> + Send + 'static,
) -> Result<T> {
    let shared = shared.clone();
    tokio::task::spawn_blocking(move || work(&shared)).await?
}

/// As [`blocking`], for work with helper processes, which end when this future is dropped.
pub(crate) async fn stoppable<T: Send + 'static>(work: impl FnOnce(&Stop) -> T + Send + 'static) -> Result<T> {
    let stop = Stop::default();
    let _until_dropped = stop.on_drop();
    Ok(tokio::task::spawn_blocking(move || work(&stop)).await?)
}

/// What a lane does after a step.
pub(crate) enum Next {
    Again,
    /// Or sooner, if it is woken.
    After(Duration),
    Idle,
}

/// Waits between tries, for work that is tried until it succeeds.
pub fn doubling_waits(first: Duration, longest: Duration) -> impl Iterator<Item = Duration> + Send {
    ExponentialBuilder::new().with_min_delay(first).with_max_delay(longest).without_max_times().build()
}
