//! `grep`: searches only the files that its permit reaches.

use crate::recall::Extract;
use crate::tools::call::{CallContext, PermittedCall};
use crate::tools::output::ToolOutput;
use crate::tools::paging;
use crate::tools::tool::Tool;
use crate::tools::walk::{self, MAX_HITS};
use anyhow::{Context, Result};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Subject, Touches};
use circlet_core::text;
use schemars::JsonSchema;
use serde::Deserialize;

const SHOWN_LETTERS: usize = 300;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Grep {
    pattern: String,
    /// a file or folder
    path: Option<String>,
}

impl Tool for Grep {
    const NAME: &str = "grep";
    const DESCRIPTION: &str = "Find lines that match a regular expression in the files you may read.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Searches(self.path.clone().filter(|path| !matches!(path.as_str(), "" | "."))))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        context
            .with_readers(move |PermittedCall { facts, reach, files, .. }, stop| {
                let pattern = regex::RegexBuilder::new(&self.pattern)
                    .size_limit(1 << 20)
                    .build()
                    .context("pattern is not a regular expression")?;
                let start = if let Subject::Search(Some(path)) = facts.subject() { path } else { &files.map.base };
                let (mut walk, mut skipped) = (walk::files(files, start, &reach.read), Vec::new());
                let hits = walk.by_ref().take_while(|_| !stop.is_set()).flat_map(|path| {
                    let Extract { text, gap, .. } = walk::extract(&path, |bytes| circlet_documents::read(bytes, stop));
                    skipped.extend(gap.map(|why| (path.clone(), why)));
                    matches(&pattern, &text).take(MAX_HITS).map(|hit| (path.clone(), hit)).collect::<Vec<_>>()
                });
                let output = walk::report(files, hits, "[No match.]");
                Ok(walk::with_skipped(walk.owning_up(output), files, &skipped))
            })
            .await
    }
}

/// Each line that matches, under the number that `read` gives it. Of a long one, the part around the match.
fn matches<'a>(pattern: &'a regex::Regex, text: &'a str) -> impl Iterator<Item = String> + 'a {
    text.split_inclusive('\n').flat_map(paging::pieces).zip(1..).filter_map(|(line, number)| {
        let at = pattern.find(line.trim_end_matches(['\r', '\n']))?.start();
        let from = if at < SHOWN_LETTERS / 2 { 0 } else { line.floor_char_boundary(at - SHOWN_LETTERS / 3) };
        let from = if line.len() <= SHOWN_LETTERS { 0 } else { from };
        Some(format!(":{number}: {}{}", if from > 0 { "…" } else { "" }, text::excerpt(&line[from..], SHOWN_LETTERS)))
    })
}
