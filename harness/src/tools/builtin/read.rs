//! `read`: a page of a file, or the names in a folder.

use crate::file_labels::FileView;
use crate::tools::call::CallContext;
use crate::tools::files::content;
use crate::tools::output::ToolOutput;
use crate::tools::paging;
use crate::tools::tool::Tool;
use anyhow::{Context, Result};
use circlet_core::authorship::Authorship;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::phrases::Phrase;
use circlet_sandbox::helper::Stop;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::{Path, PathBuf};

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadFile {
    path: String,
    /// first line, from 1
    offset: Option<i64>,
    /// number of lines
    limit: Option<i64>,
}

impl Tool for ReadFile {
    const NAME: &str = "read";
    const DESCRIPTION: &str = "Read text, a document or a picture. A folder is listed.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::ReadsFile(self.path.clone()))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        context.with_readers(move |call, stop| self.page(&call.files, call.path()?, stop)).await
    }
}

impl ReadFile {
    fn page(&self, files: &FileView, path: &Path, stop: &Stop) -> Result<ToolOutput> {
        let shown = files.map.show(path);
        if path.is_dir() {
            return Ok(list(files, path));
        }
        let file = content(path).and_then(|file| file.context("there is no such file")).context(shown.clone())?;
        let document = circlet_documents::read(&file.bytes, stop).context(shown.clone())?;
        Ok(paging::page(&document, &file.bytes, self.offset, self.limit)
            .attributed(files.authorship(path), Phrase::CauseFile.to_store(&[&shown])))
    }
}

fn list(files: &FileView, folder: &Path) -> ToolOutput {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut entries: Vec<_> =
        entries.filter(|path| !files.map.is_closed(path) && !files.map.is_hidden(path)).take(1000).collect();
    entries.sort();
    let name = |path: &PathBuf| {
        format!("{}{}", path.file_name().unwrap_or_default().display(), if path.is_dir() { "/" } else { "" })
    };
    let authors = Authorship::of_all(entries.iter().map(|path| files.authorship(path)));
    ToolOutput::of_lines(entries.iter().map(name), "[An empty folder.]")
        .attributed(authors, Phrase::CauseFileNames.to_store(&[]))
}
