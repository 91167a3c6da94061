//! How a thread that waits for a helper process, or for its turn to start one, is told to give up.

use crate::helper::HelperError;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How often a waiting thread looks at its [`Stop`].
pub(crate) const GLANCE: Duration = Duration::from_millis(50);

/// Its clones are set together.
#[derive(Clone, Default)]
pub struct Stop {
    is_set: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

/// A future holds one, so that the blocking work which it started ends with it.
pub struct StopOnDrop(Stop);

impl Stop {
    pub fn is_set(&self) -> bool {
        self.is_set.load(Relaxed) || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// One that is also set once this much time has passed.
    #[must_use]
    pub fn or_after(&self, time: Duration) -> Self {
        Self { deadline: self.deadline.into_iter().chain([Instant::now() + time]).min(), ..self.clone() }
    }

    pub fn on_drop(&self) -> StopOnDrop {
        StopOnDrop(self.clone())
    }
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.is_set.store(true, Relaxed);
    }
}

/// Limits how many helpers of one kind run at once.
pub struct Slots {
    free: Mutex<usize>,
    freed: Condvar,
}

pub struct Slot<'a>(&'a Slots);

impl Slots {
    pub const fn new(count: usize) -> Self {
        Self { free: Mutex::new(count), freed: Condvar::new() }
    }

    pub fn take(&self, stop: &Stop) -> Result<Slot<'_>, HelperError> {
        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        while !stop.is_set() {
            if *free > 0 {
                *free -= 1;
                return Ok(Slot(self));
            }
            free = self.freed.wait_timeout(free, GLANCE).unwrap_or_else(PoisonError::into_inner).0;
        }
        Err(HelperError::Stopped)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.freed.notify_one();
    }
}
