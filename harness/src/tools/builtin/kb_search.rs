//! `kb_search`: the best passages in the files that its permit reaches.

use crate::recall::LibrarySearch;
use crate::tools::call::{CallContext, PermittedCall};
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use crate::tools::walk;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;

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
        let (library, inboxes) = (context.library.clone(), context.turn.inboxes());
        context
            .with_readers(move |PermittedCall { reach, files, .. }, stop| {
                let workspace = &files.map.workspace;
                let search = LibrarySearch {
                    query: &self.query,
                    base: &files.map.base,
                    inbox: &workspace.join("inbox"),
                    own_inboxes: &inboxes.iter().map(|own| workspace.join(own)).collect::<Vec<_>>(),
                    read: &walk::extract_prose,
                    stop,
                };
                let mut walk = walk::files(files, &files.map.base, &reach.read);
                let found = library.search(walk.by_ref(), &search)?;
                let hits = found.passages.into_iter().map(|(path, passage)| (path, format!(":\n{passage}\n")));
                let output = walk.owning_up(walk::report(files, hits, "[No passage found.]"));
                Ok(walk::with_skipped(output, files, &found.skipped))
            })
            .await
    }
}
