//! `write`: creates or replaces a file. What it replaces is kept for undo.

use crate::confirmer::FileChange;
use crate::tools::call::CallContext;
use crate::tools::files::{self, Before};
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::Path;

#[derive(Deserialize, JsonSchema)]
pub(super) struct WriteFile {
    path: String,
    content: String,
}

impl Tool for WriteFile {
    const NAME: &str = "write";
    const DESCRIPTION: &str = "Write text into a file. Creates it and its folders, or replaces it whole. For .xlsx give CSV, or JSON {sheet: [[cell]]}.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::FileReaders;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::WritesFile(self.path.clone()))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let is_spreadsheet = is_spreadsheet(context.permitted.path()?);
        let bytes = move |before: Before| match self.after(before)? {
            rows if is_spreadsheet => Ok(circlet_documents::workbook(&rows)?),
            text => Ok(text.into()),
        };
        files::rewrite(context, false, bytes).await
    }

    fn preview(&self, path: &Path) -> Option<FileChange> {
        // Without a preview, a card shows the rows as they were given.
        files::preview(path, |before| self.after(before)).filter(|_| !is_spreadsheet(path))
    }
}

fn is_spreadsheet(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xlsx"))
}

impl WriteFile {
    fn after(&self, before: Before) -> Result<String> {
        files::ensure_keeps_secrets(before, &self.content)?;
        Ok(self.content.clone())
    }
}
