//! Shows how far long work has come: as a bar in a terminal, and elsewhere as a line now and then.

use circlet_models::hub;
use indicatif::ProgressBar;
use std::time::{Duration, Instant};

const BETWEEN_LINES: Duration = Duration::from_secs(2);

pub struct Progress {
    work: &'static str,
    total: Option<usize>,
    bar: ProgressBar,
    last_line: Instant,
}

impl Progress {
    pub fn of(work: &'static str, total: Option<usize>) -> Self {
        let template = if total.is_some() { "{msg} {wide_bar} {pos}/{len}" } else { "{spinner} {msg} {pos}" };
        let bar = hub::progress(total.unwrap_or(0) as u64, template).with_message(work);
        Self { work, total, bar, last_line: Instant::now() }
    }

    pub fn add(&mut self, count: usize) {
        self.bar.inc(count as u64);
        if self.bar.is_hidden() && self.last_line.elapsed() >= BETWEEN_LINES {
            let total = self.total.map(|total| format!("/{total}")).unwrap_or_default();
            eprintln!("{} {}{total}", self.work, self.bar.position());
            self.last_line = Instant::now();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
