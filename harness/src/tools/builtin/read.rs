//! `read`: a page of a file, or the names in a folder.

use crate::file_labels::FileView;
use crate::tools::call::CallContext;
use crate::tools::files::{content, text_of};
use crate::tools::output::{MAX_RESULT_BYTES, ToolOutput};
use crate::tools::tool::Tool;
use anyhow::{Context, Result};
use circlet_core::authorship::Authorship;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::mask;
use circlet_core::phrases::Phrase;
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
    const DESCRIPTION: &str = "Read a text or PDF file. A folder is listed.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::ReadsFile(self.path.clone()))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        context.on_disk(move |call| self.page(&call.files, call.path()?)).await
    }
}

impl ReadFile {
    fn page(&self, files: &FileView, path: &Path) -> Result<ToolOutput> {
        let shown = files.map.show(path);
        if path.is_dir() {
            return Ok(list(files, path));
        }
        let text = content(path)
            .and_then(|content| text_of(&content.context("there is no such file")?.bytes))
            .context(shown.clone())?;
        // Masked whole, or a page could begin inside a private key.
        let text = mask::secrets(&text);
        let number = |given: Option<i64>| given.filter(|number| *number > 0).map(|number| number as usize);
        let first = number(self.offset).unwrap_or(1);
        let total = text.lines().count();
        let (mut page, mut next) = (String::new(), first);
        for line in text.split_inclusive('\n').skip(first - 1).take(number(self.limit).unwrap_or(usize::MAX)) {
            if !page.is_empty() && page.len() + line.len() > MAX_RESULT_BYTES - 200 {
                break;
            }
            (page, next) = (page + line, next + 1);
        }
        if next <= total {
            page += &format!("\n[Lines {first} to {} of {total}. Go on with offset {next}.]", next - 1);
        }
        Ok(ToolOutput::of_lines([page], &format!("[Nothing there: the file has {total} lines.]"))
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
