//! Shows a turn as it goes: the answer on standard output, lightly styled, and all else dimly on standard error.

use crate::output;
use circlet_core::phrases::{self, Language};
use circlet_core::text;
use circlet_harness::progress::{Ending, Progress};
use console::{Style, style};
use parking_lot::Mutex;

pub struct Printer {
    /// False for `-p`, which prints the answer alone, at the end.
    streams: bool,
    state: Mutex<PrinterState>,
}

#[derive(Default)]
struct PrinterState {
    /// What has been printed of the model's current message.
    printed: String,
    is_mid_line: bool,
    is_heading: bool,
    is_bold: bool,
    is_code: bool,
    is_in_fence: bool,
}

impl Printer {
    pub fn new(streams: bool) -> Self {
        Self { streams, state: Mutex::default() }
    }

    pub fn end_line(&self) {
        if std::mem::take(&mut *self.state.lock()).is_mid_line {
            say!("");
        }
    }

    pub fn show(&self, progress: Progress) {
        let aside = match progress {
            Progress::Text(text) if self.streams => return self.extend(&text),
            Progress::Ended(outcome) if self.streams && outcome.ending == Ending::Answered => {
                self.extend(&outcome.text);
                return self.end_line();
            }
            Progress::Ended(outcome) if self.streams => outcome.text,
            Progress::Tool { tool, about } => format!("· {tool} {about}"),
            Progress::Refused { tool, rule } => {
                format!("· {tool} was refused: {}", phrases::explain(rule, Language::English))
            }
            Progress::Compacted { before, after } => format!("· compacted from about {before} to {after} tokens"),
            Progress::Note(note) => note,
            Progress::Started(_) | Progress::Text(_) | Progress::Returned { .. } | Progress::Ended(_) => return,
        };
        self.end_line();
        eprintln!("{}", style(text::reveal(&aside)).dim().for_stderr());
    }

    fn extend(&self, whole: &str) {
        if !whole.starts_with(&self.state.lock().printed) {
            self.end_line();
        }
        let mut state = self.state.lock();
        let added = text::reveal(&whole[state.printed.len()..]);
        state.printed = whole.into();
        output::write(&added.split_inclusive('\n').map(|piece| state.styled(piece)).collect::<String>());
    }
}

impl PrinterState {
    /// `piece` lies within one line. Text arrives in whole words, so no mark is cut in two.
    fn styled(&mut self, piece: &str) -> String {
        let is_fence = !self.is_mid_line && piece.trim_start().starts_with("```");
        self.is_in_fence ^= is_fence;
        if !self.is_mid_line {
            self.is_heading = piece.starts_with('#');
            self.is_bold = false;
            self.is_code = false;
        }
        self.is_mid_line = !piece.ends_with('\n');
        if !console::colors_enabled() {
            return piece.into();
        }
        if is_fence {
            return style(piece).dim().to_string();
        }
        if self.is_in_fence {
            return style(piece).cyan().to_string();
        }
        let mut shown = String::new();
        for (index, span) in piece.split('`').enumerate() {
            self.is_code ^= index > 0;
            for (index, run) in span.splitn(if self.is_code { 1 } else { usize::MAX }, "**").enumerate() {
                self.is_bold ^= index > 0;
                let look = if self.is_code { Style::new().cyan() } else { Style::new() };
                let look = if self.is_bold || self.is_heading { look.bold() } else { look };
                shown += &look.apply_to(run).to_string();
            }
        }
        shown
    }
}
