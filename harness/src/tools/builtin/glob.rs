//! `glob`: lists only the files that its permit reaches.

use crate::paths;
use crate::tools::call::{CallContext, PermittedCall};
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use crate::tools::walk;
use anyhow::{Context, Result, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

const MAX_PATTERN_BYTES: usize = 4096;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Glob {
    pattern: String,
}

impl Tool for Glob {
    const NAME: &str = "glob";
    const DESCRIPTION: &str = "List files whose path fits a pattern, such as docs/**/*.md.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Searches(None))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        context
            .on_disk(move |PermittedCall { reach, files, .. }| {
                let whole = self.pattern.trim();
                ensure!(whole.len() <= MAX_PATTERN_BYTES, "pattern is longer than {MAX_PATTERN_BYTES} bytes");
                let fixed = whole[..whole.find(['*', '?', '[', '{']).unwrap_or(whole.len())]
                    .rfind('/')
                    .map_or(0, |slash| slash + 1);
                let start = paths::resolve(&files.map.base, &whole[..fixed]);
                let pattern = &whole[fixed..];
                // A bare name fits at any depth.
                let matcher = globset::GlobBuilder::new(pattern)
                    .literal_separator(whole.contains('/'))
                    .build()
                    .context("pattern is not a glob")?;
                // A set reports a pattern that is too intricate, where a single glob would panic.
                let matcher = globset::GlobSet::new([matcher]).context("pattern is too intricate")?;
                let fits = |path: &PathBuf| {
                    path.strip_prefix(&start).is_ok_and(|rest| matcher.is_match(rest))
                        || fixed == 0 && path.file_name().is_some_and(|name| matcher.is_match(name))
                };
                let mut walk = walk::files(files, &start, &reach.read);
                let hits = walk.by_ref().filter(fits).map(|path| (path, String::new()));
                let output = walk::report(files, hits, "[No file fits.]");
                Ok(walk.owning_up(output))
            })
            .await
    }
}
