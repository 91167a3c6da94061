//! What a call returns.

use circlet_core::authorship::Authorship;
use circlet_core::guard::ResultAuthors;
use circlet_core::labelled::Labelled;
use circlet_core::phrases::Phrase;
use circlet_sandbox::process::Finished;
use std::sync::Arc;
use std::time::Duration;

/// The most that one result adds to a prompt.
pub(crate) const MAX_RESULT_BYTES: usize = 40_000;

#[derive(Debug, Default)]
pub struct ToolOutput {
    pub text: String,
    pub exit_code: i32,
    /// Whose words it holds, each with what a card calls them. `None` until the tool has said.
    pub sources: Option<Vec<(Authorship, String)>>,
    /// The URLs in it may be fetched as they stand.
    pub is_web: bool,
    /// It draws on what this turn may recall, which a later turn in the same room may not.
    pub is_recall: bool,
    /// What has no text, and is for the turn to show to a model that sees.
    pub sight: Option<Sight>,
    /// What the turn is to have researched. The answer takes this result's place.
    pub question: Option<String>,
}

/// A picture, or scanned pages.
pub struct Sight {
    pub(crate) file: Arc<[u8]>,
    /// From 1. A picture is its own only page.
    pub(crate) pages: Vec<usize>,
    pub(crate) is_scan: bool,
}

impl std::fmt::Debug for Sight {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "pages {:?}", self.pages)
    }
}

impl ToolOutput {
    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn failure(text: impl Into<String>) -> Self {
        Self { exit_code: 1, ..Self::of(text) }
    }

    pub fn of_lines(lines: impl IntoIterator<Item = String>, when_empty: &str) -> Self {
        let text = lines.into_iter().collect::<Vec<_>>().join("\n");
        Self::of(if text.is_empty() { when_empty.into() } else { text })
    }

    /// What a program printed, and how it ended.
    pub(crate) fn of_program(Finished { output, exit_code }: Finished, timeout: Duration) -> Self {
        let ending = match exit_code {
            Some(0) if output.is_empty() => "[Done, with no output.]".into(),
            Some(0) => String::new(),
            Some(code) => format!("\n[Exit code {code}.]"),
            None => format!("\n[Stopped after {} s.]", timeout.as_secs()),
        };
        Self { exit_code: exit_code.unwrap_or(124), ..Self::of(output + &ending) }
    }

    /// Names a source of its words.
    #[must_use]
    pub fn attributed(mut self, source: Authorship, what: impl Into<String>) -> Self {
        self.sources.get_or_insert_default().push((source, what.into()));
        self
    }

    /// Says that it holds no words but circlet's and the turn's own.
    #[must_use]
    pub fn in_own_words(self) -> Self {
        self.attributed(Authorship::trusted(), "")
    }

    /// Gives it the label that its tool's statement calls for.
    pub(crate) fn labelled(mut self, tool: &str, authors: ResultAuthors) -> Labelled<Self> {
        let mut sources = self.sources.take();
        let is_unaccounted = match authors {
            ResultAuthors::Trusted => false,
            ResultAuthors::Attributed => sources.is_none(),
            ResultAuthors::Strangers => true,
        };
        if is_unaccounted {
            sources.get_or_insert_default().push((Authorship::outsiders(), Phrase::CauseResult.to_store(&[&tool])));
        }
        sources
            .into_iter()
            .flatten()
            .fold(Labelled::trusted(self), |output, (source, what)| output.also_from(source, what))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use circlet_core::circle::Circle;
    use circlet_core::labels::Labels;

    #[test]
    fn a_result_that_should_name_its_sources_and_does_not_is_a_strangers() {
        let silent = || ToolOutput::of("text");
        for (output, authors, expected) in [
            (silent(), ResultAuthors::Trusted, Circle::Owner),
            (silent(), ResultAuthors::Attributed, Circle::Others),
            (silent().in_own_words(), ResultAuthors::Attributed, Circle::Owner),
            (silent().attributed(Circle::Board.into(), "a file"), ResultAuthors::Attributed, Circle::Board),
            (silent().in_own_words(), ResultAuthors::Strangers, Circle::Others),
        ] {
            let mut labels = Labels::new(Circle::Owner, Circle::Owner);
            output.labelled("tool", authors).admit(&mut labels);
            assert_eq!(labels.influence(), expected, "{authors:?}");
        }
    }
}
