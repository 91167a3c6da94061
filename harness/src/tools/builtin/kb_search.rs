//! `kb_search`: the best passages in the files that its permit reaches.

use crate::tools::call::{CallContext, PermittedCall};
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use crate::tools::walk;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::Path;

#[derive(Deserialize, JsonSchema)]
pub(super) struct KbSearch {
    query: String,
}

impl Tool for KbSearch {
    const NAME: &str = "kb_search";
    const DESCRIPTION: &str = "Find the best passages on a topic in the workspace's documents.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Searches(None))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let documents = context.documents.clone();
        context
            .with_readers(move |PermittedCall { reach, files, .. }, stop| {
                let read = |path: &Path| walk::extract(path, |bytes| circlet_documents::read_as_prose(bytes, stop));
                let found =
                    documents.lock().search(walk::files(files, &files.map.base, &reach.read), &self.query, &read)?;
                let hits = found.passages.into_iter().map(|(path, passage)| (path, format!(":\n{passage}\n")));
                Ok(walk::with_skipped(walk::report(files, hits, "[No passage found.]"), files, &found.skipped))
            })
            .await
    }
}
