//! Walks the files that a permit reaches, for the tools that search them.

use super::files::content;
use super::output::ToolOutput;
use crate::context::TurnContext;
use crate::file_labels::FileView;
use crate::recall::Extract;
use circlet_core::authorship::Authorship;
use circlet_core::guard::paths;
use circlet_core::mask;
use circlet_core::phrases::Phrase;
use circlet_documents::{Document, Format, ReadError, has_document_ending, scanned_page};
use circlet_sandbox::helper::Stop;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MAX_FILES: usize = 20_000;
pub(super) const MAX_HITS: usize = 200;
const MAX_NAMED: usize = 10;
const MAX_SEARCH_TIME: Duration = Duration::from_secs(20);

/// The regular files under a folder that may be read, without those that git ignores.
pub(crate) struct Walk {
    entries: Box<dyn Iterator<Item = ignore::DirEntry>>,
    files_left: usize,
    began: Instant,
    was_cut: bool,
}

impl Iterator for Walk {
    type Item = PathBuf;

    fn next(&mut self) -> Option<PathBuf> {
        for entry in self.entries.by_ref() {
            if self.files_left == 0 || self.began.elapsed() >= MAX_SEARCH_TIME {
                self.was_cut = true;
                break;
            }
            if entry.file_type().is_some_and(|kind| kind.is_file()) {
                self.files_left -= 1;
                return Some(entry.into_path());
            }
        }
        None
    }
}

impl Walk {
    /// Says so if the walk has ended before the files did.
    pub(super) fn owning_up(&self, mut output: ToolOutput) -> ToolOutput {
        if self.was_cut {
            let seconds = MAX_SEARCH_TIME.as_secs();
            output.text += &format!(
                "\n[A search ends after {MAX_FILES} files or {seconds} s, and this one did. Give a narrower path.]"
            );
        }
        output
    }
}

pub(crate) fn files(files: &FileView, start: &Path, readable: &[PathBuf]) -> Walk {
    let mut roots = paths::common(&[start.into()], readable);
    let map = files.map.clone();
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(outer));
    let walk_root = move |root: PathBuf| {
        let map = map.clone();
        let may_enter = move |path: &Path| !map.is_closed(path) && !map.is_hidden(path);
        let mut walk = ignore::WalkBuilder::new(&root);
        walk.hidden(false).parents(false).git_global(false).sort_by_file_name(Ord::cmp);
        let is_open = may_enter(&root);
        walk.filter_entry(move |entry| entry.file_name() != ".git" && may_enter(entry.path()));
        walk.build().flatten().take_while(move |_| is_open)
    };
    let entries = Box::new(roots.into_iter().flat_map(walk_root));
    Walk { entries, files_left: MAX_FILES, began: Instant::now(), was_cut: false }
}

/// The files in the workspace that a turn's row may read.
pub(crate) fn readable(turn: &TurnContext, view: &FileView) -> Walk {
    let circle = turn.labels.circle();
    let roots = if turn.policy.row(circle).has_tool("read") { view.map.readable(circle) } else { &[] };
    files(view, &view.map.workspace, roots)
}

pub(super) fn report(files: &FileView, hits: impl Iterator<Item = (PathBuf, String)>, when_empty: &str) -> ToolOutput {
    let hits: Vec<_> = hits.take(MAX_HITS).collect();
    let authors = Authorship::of_all(hits.iter().map(|(path, _)| files.authorship(path)));
    let more = (hits.len() == MAX_HITS).then(|| format!("[Only the first {MAX_HITS} are shown.]"));
    let lines = hits.into_iter().map(|(path, rest)| format!("{}{rest}", files.map.show(&path)));
    ToolOutput::of_lines(lines.chain(more), when_empty).attributed(authors, Phrase::CauseFoundFile.to_store(&[]))
}

/// Adds the files that a search had to pass over.
pub(super) fn with_skipped(mut output: ToolOutput, files: &FileView, skipped: &[(PathBuf, String)]) -> ToolOutput {
    for (path, why) in skipped.iter().take(MAX_NAMED) {
        output.text += &format!("\n[Not searched in full: {}: {why}.]", files.map.show(path));
        output = output.attributed(files.authorship(path), Phrase::CauseFoundFile.to_store(&[]));
    }
    if skipped.len() > MAX_NAMED {
        output.text += &format!("\n[Nor were {} more files.]", skipped.len() - MAX_NAMED);
    }
    output
}

pub(super) fn extract_prose(path: &Path, stop: &Stop) -> Extract {
    extract(path, |bytes| circlet_documents::read_as_prose(bytes, stop))
}

/// A file's text for a search, as `read` turns its bytes into a document.
pub(super) fn extract(path: &Path, read: impl Fn(&[u8]) -> Result<Document, ReadError>) -> Extract {
    // Nobody expects a program or an archive to be searched.
    let is_expected = has_document_ending(path);
    let bytes = match content(path) {
        Ok(file) => file.map(|file| file.bytes).unwrap_or_default(),
        Err(error) => return Extract { gap: Some(error.root_cause().to_string()), ..Extract::default() },
    };
    match read(&bytes) {
        Ok(Document { format, text }) => {
            let scans = text.lines().take_while(|_| format == Format::Pdf).filter_map(scanned_page).count();
            let gap = (scans > 0).then(|| format!("{scans} of its pages are scans, which only read can show"));
            Extract { text: mask::secrets(&text).into_owned(), gap, is_passing: false }
        }
        Err(ReadError::Unknown) if !is_expected => Extract::default(),
        Err(error) => Extract { text: String::new(), gap: Some(error.to_string()), is_passing: error.is_passing() },
    }
}
