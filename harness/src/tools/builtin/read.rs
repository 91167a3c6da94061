//! `read`: a page of a file, or the names in a folder.

use crate::file_labels::FileView;
use crate::tools::call::CallContext;
use crate::tools::files::content;
use crate::tools::output::{MAX_RESULT_BYTES, ToolOutput};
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

const NAMES_AT_ONCE: usize = 1000;
/// Leaves room in a result for the line that says how to go on.
const LISTING_BYTES: usize = MAX_RESULT_BYTES - 200;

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
            return Ok(list(files, path, self.offset));
        }
        let file = content(path).and_then(|file| file.context("there is no such file")).context(shown.clone())?;
        let document = circlet_documents::read(&file.bytes, stop).context(shown.clone())?;
        Ok(paging::page(&document, &file.bytes, self.offset, self.limit)
            .attributed(files.authorship(path), Phrase::CauseFile.to_store(&[&shown])))
    }
}

/// The names in order, from the one at `offset` on, which counts from 1.
fn list(files: &FileView, folder: &Path, offset: Option<i64>) -> ToolOutput {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_shown = |path: &Path| !files.map.is_closed(path) && !files.map.is_hidden(path);
    let mut names: Vec<_> = entries.filter(|entry| is_shown(&entry.path())).map(|entry| entry.file_name()).collect();
    names.sort();
    let first = offset.unwrap_or(1).max(1) as usize;
    let mut bytes = 0;
    let fitting = names.iter().skip(first - 1).take(NAMES_AT_ONCE).take_while(|name| {
        bytes += name.len() + 2;
        bytes <= LISTING_BYTES
    });
    let page: Vec<_> = fitting.map(|name| folder.join(name)).collect();
    let (next, total) = (first + page.len(), names.len());
    let more =
        (next <= total).then(|| format!("[Names {first} to {} of {total}. Go on with offset {next}.]", next - 1));
    let name = |path: &PathBuf| {
        format!("{}{}", path.file_name().unwrap_or_default().display(), if path.is_dir() { "/" } else { "" })
    };
    let nothing =
        if total == 0 { "[An empty folder.]".into() } else { format!("[Nothing there: it has {total} names.]") };
    let authors = Authorship::of_all(page.iter().map(|path| files.authorship(path)));
    ToolOutput::of_lines(page.iter().map(name).chain(more), &nothing)
        .attributed(authors, Phrase::CauseFileNames.to_store(&[]))
}
