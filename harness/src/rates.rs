//! Counts what each sender hands in, minute by minute.

use circlet_core::time::{MINUTE, Moment};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

/// Each sender's present minute, and their messages in it.
pub(crate) struct Rates<Sender>(Mutex<HashMap<Sender, (Moment, u32)>>);

impl<Sender> Default for Rates<Sender> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Sender: Clone + Eq + Hash> Rates<Sender> {
    /// The time left to wait, when this message is one too many.
    pub fn count(&self, sender: &Sender, limit: u32, now: Moment) -> Option<Duration> {
        let mut minutes = self.0.lock();
        let is_current = |start: Moment| start <= now + MINUTE && now.since(start) < MINUTE;
        if minutes.len() == minutes.capacity() {
            minutes.retain(|_, (start, _)| is_current(*start));
        }
        let (start, count) = minutes.entry(sender.clone()).or_insert((now, 0));
        if !is_current(*start) {
            (*start, *count) = (now, 0);
        }
        *count = count.saturating_add(1);
        (*count > limit).then(|| (*start + MINUTE).since(now))
    }

    pub fn take_back(&self, sender: &Sender) {
        if let Some((_, count)) = self.0.lock().get_mut(sender) {
            *count = count.saturating_sub(1);
        }
    }
}
