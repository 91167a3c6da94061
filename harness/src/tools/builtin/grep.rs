//! `grep`: searches only the files that its permit reaches.

use crate::tools::call::{CallContext, PermittedCall};
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use crate::tools::walk::{self, MAX_HITS};
use anyhow::{Context, Result};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Subject, Touches};
use circlet_core::text;
use schemars::JsonSchema;
use serde::Deserialize;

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
            .on_disk(move |PermittedCall { facts, reach, files, .. }| {
                let pattern = regex::RegexBuilder::new(&self.pattern)
                    .size_limit(1 << 20)
                    .build()
                    .context("pattern is not a regular expression")?;
                let start = if let Subject::Search(Some(path)) = facts.subject() { path } else { &files.map.base };
                let hits = walk::files(files, start, &reach.read).flat_map(|path| {
                    let text = walk::readable_text(&path).unwrap_or_default();
                    let lines = text.lines().zip(1..).filter(|(line, _)| pattern.is_match(line)).take(MAX_HITS);
                    lines
                        .map(|(line, number)| (path.clone(), format!(":{number}: {}", text::excerpt(line, 300))))
                        .collect::<Vec<_>>()
                });
                Ok(walk::report(files, hits, "[No match.]"))
            })
            .await
    }
}
