//! Remembers how long a service wants to be left alone, for each of its limits.

use super::http::Failure;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// How long a question about readers waits for its turn. Past that it fails, and the room counts as strangers'.
pub const LOOKUP_PATIENCE: Duration = Duration::from_secs(70);

#[derive(Default)]
pub struct Pauses(Mutex<HashMap<String, Instant>>);

impl Pauses {
    pub fn left(&self, limit: &str) -> Option<Duration> {
        self.0.lock().get(limit)?.checked_duration_since(Instant::now())
    }

    pub fn hold(&self, limit: &str, wait: Duration) {
        let (mut pauses, now) = (self.0.lock(), Instant::now());
        pauses.retain(|_, free| *free > now);
        let free = pauses.entry(limit.into()).or_insert(now);
        *free = (now + wait).max(*free);
    }

    /// Makes a call once its pause is over, and again after each new one, while that takes no longer than `patience`.
    pub async fn obeying<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        limit: &str,
        patience: Duration,
        call: impl Fn() -> F,
    ) -> Result<T, Failure> {
        let deadline = Instant::now() + patience;
        loop {
            match self.left(limit) {
                Some(wait) if Instant::now() + wait > deadline => return Err(Failure::Flood(wait)),
                Some(wait) => tokio::time::sleep(wait).await,
                None => match call().await {
                    Err(Failure::Flood(wait)) => self.hold(limit, wait),
                    outcome => return outcome,
                },
            }
        }
    }
}
