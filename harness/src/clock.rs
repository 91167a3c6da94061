//! The clock, which tells each transaction its moment.

use chrono::Utc;
use circlet_core::time::Moment;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

/// The system's clock, which a test can set forward or back.
#[derive(Clone, Default)]
pub struct Clock {
    offset_millis: Arc<AtomicI64>,
}

impl Clock {
    pub fn now(&self) -> Moment {
        Moment(Utc::now().timestamp_millis() + self.offset_millis.load(Ordering::Relaxed))
    }

    pub fn set(&self, now: Moment) {
        self.offset_millis.store(now.0 - Utc::now().timestamp_millis(), Ordering::Relaxed);
    }
}
