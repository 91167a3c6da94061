//! What those who watch a turn hear of it.

use crate::confirmer::FileChange;
use circlet_core::ids::{RequestId, TurnId};
use circlet_core::rule::Rule;
use circlet_models::hygiene;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// The rest of a longer answer comes with its end. This bounds what waits for a watcher who does not read.
const MAX_STREAMED_BYTES: usize = 128 << 10;

#[derive(Clone, Debug)]
pub enum Progress {
    Started(TurnId),
    /// All of the model's present message so far, masked.
    Text(String),
    Tool {
        tool: String,
        about: String,
    },
    /// The end of the call that began last. Only a terminal session hears of it.
    Returned {
        text: String,
        has_failed: bool,
        /// The file that it was to change, and how.
        change: Option<(PathBuf, FileChange)>,
    },
    Refused {
        tool: String,
        rule: Rule,
    },
    Compacted {
        before: usize,
        after: usize,
    },
    Note(String),
    Ended(Outcome),
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub turn: Option<TurnId>,
    pub ending: Ending,
    /// The answer, or what code says in its place.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Answered,
    /// A program's own call was refused or failed.
    CallFailed,
    Parked(RequestId),
    Failed,
    /// The conversation is too long for the model, even compacted.
    Overflowed,
    Stopped,
    /// With the time until the budget resets.
    OverBudget(Duration),
}

#[derive(Default)]
pub struct Watcher {
    listener: Option<Box<dyn Fn(Progress) + Send + Sync>>,
    wants_text: bool,
    last_text: Mutex<Option<Instant>>,
}

impl Watcher {
    pub fn new(listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Box::new(listener)), wants_text: true, last_text: Mutex::default() }
    }

    /// Hears only that the turn is at work, and nothing of what it says or does.
    #[must_use]
    pub fn muted(self) -> Self {
        Self { wants_text: false, ..self }
    }

    pub(crate) fn send(&self, progress: Progress) {
        if let Some(listener) =
            self.listener.as_ref().filter(|_| self.wants_text || matches!(progress, Progress::Started(_)))
        {
            listener(progress);
        }
    }

    pub(crate) fn text(&self, raw: &str) {
        // Cleaning reads the whole text, which is too much work for every token of a long one.
        let mut last = self.last_text.lock();
        let is_due = raw.len() < 2000 || last.is_none_or(|last| last.elapsed() > Duration::from_millis(50));
        if self.wants_text && is_due && raw.len() <= MAX_STREAMED_BYTES {
            *last = Some(Instant::now());
            let text = hygiene::visible_so_far(raw);
            if !text.is_empty() {
                self.send(Progress::Text(text));
            }
        }
    }
}
