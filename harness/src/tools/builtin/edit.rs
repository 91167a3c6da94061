//! `edit`: replaces one piece of a file. The old file is kept for undo.

use crate::confirmer::FileChange;
use crate::tools::call::CallContext;
use crate::tools::files::{self, Before};
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::Path;

#[derive(Deserialize, JsonSchema)]
pub(super) struct EditFile {
    path: String,
    old: String,
    new: String,
}

impl Tool for EditFile {
    const NAME: &str = "edit";
    const DESCRIPTION: &str = "Replace one exact, unique piece of a file.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::FileReaders;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::WritesFile(self.path.clone()))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        files::rewrite(context, true, move |before| Ok(self.after(before)?.into())).await
    }

    fn preview(&self, path: &Path) -> Option<FileChange> {
        files::preview(path, |before| self.after(before))
    }
}

impl EditFile {
    fn after(&self, before: Before) -> Result<String> {
        files::ensure_keeps_secrets(before, &self.new)?;
        let text = str::from_utf8(before.context("there is no such file")?).ok().context("it is not UTF-8 text")?;
        // Models write bare line feeds whatever the file has.
        let crlf = |piece: &str| piece.replace("\r\n", "\n").replace('\n', "\r\n");
        let uses_crlf = text.contains("\r\n") && text.contains(&crlf(&self.old));
        let (old, new) =
            if uses_crlf { (crlf(&self.old), crlf(&self.new)) } else { (self.old.clone(), self.new.clone()) };
        ensure!(!old.is_empty(), "old is empty; use write to replace a whole file");
        match text.matches(&old).count() {
            1 => Ok(text.replacen(&old, &new, 1)),
            0 => bail!("old is not in the file; read it and copy the piece exactly"),
            count => bail!("old is in the file {count} times; include more of what surrounds it"),
        }
    }
}
