//! Passages of workspace documents, for `kb_search` and for the public folder. Each version of a file has its own shelf in an index in memory.

use anyhow::Result;
use circlet_memory::{Entry, Index, Query, Shelf};
use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const PASSAGE_BYTES: usize = 900;
const MAX_FILE_BYTES: u64 = 10 << 20;
/// Past this many passages, new files are left to `grep`.
const MAX_PASSAGES: usize = 100_000;
const RESULTS: usize = 6;

/// The inode, the length and the time of the last change.
type Version = (u64, u64, i64, i64);

#[derive(Default)]
pub(crate) struct Documents {
    index: Index,
    files: HashMap<PathBuf, (Version, Shelf)>,
    /// The passage with the index's id N is at N - 1.
    passages: Vec<(PathBuf, String)>,
    /// How many versions of files have been indexed, outdated ones included.
    shelves: u64,
}

impl Documents {
    /// Searches exactly the `files` given, reading those that are new or changed.
    pub fn search(
        &mut self,
        files: impl Iterator<Item = PathBuf>,
        query: &str,
        read: fn(&Path) -> Option<String>,
    ) -> Result<Vec<(PathBuf, String)>> {
        let open = self.open(files, read);
        let query = Query { text: query, vector: None, now: chrono::Utc::now().into(), limit: RESULTS };
        let hits = self.index.search(&query, &|shelf| open.contains(&shelf))?;
        Ok(hits.iter().map(|hit| self.passages[hit.id as usize - 1].clone()).collect())
    }

    /// As [`Self::search`], but only the passages that themselves share words with the text.
    pub fn matching(
        &mut self,
        files: impl Iterator<Item = PathBuf>,
        text: &str,
        read: fn(&Path) -> Option<String>,
    ) -> Result<Vec<(PathBuf, String)>> {
        let open = self.open(files, read);
        let ids = self.index.word_matches(text, RESULTS, &|shelf| open.contains(&shelf))?;
        Ok(ids.into_iter().map(|id| self.passages[id as usize - 1].clone()).collect())
    }

    fn open(&mut self, files: impl Iterator<Item = PathBuf>, read: fn(&Path) -> Option<String>) -> HashSet<Shelf> {
        // The index is begun again once most of it is outdated versions of files.
        if self.shelves > 2 * self.files.len() as u64 {
            *self = Self::default();
        }
        files.filter_map(|path| self.shelf_of(path, read)).collect()
    }

    fn shelf_of(&mut self, path: PathBuf, read: fn(&Path) -> Option<String>) -> Option<Shelf> {
        let metadata = std::fs::metadata(&path).ok().filter(|metadata| metadata.len() <= MAX_FILE_BYTES)?;
        let version = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        match self.files.get(&path) {
            Some((known, shelf)) if *known == version => return Some(*shelf),
            None if self.passages.len() >= MAX_PASSAGES => return None,
            _ => {}
        }
        self.shelves += 1;
        let shelf = Shelf(self.shelves);
        let title = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        for passage in passages(&read(&path).unwrap_or_default(), PASSAGE_BYTES) {
            let id = self.passages.len() as i64 + 1;
            let text = format!("{title} {passage}");
            self.index.add(&Entry {
                id,
                shelf,
                thread: shelf.0.cast_signed(),
                time: metadata.mtime(),
                author: String::new(),
                text,
            });
            self.passages.push((path.clone(), passage));
        }
        self.files.insert(path, (version, shelf));
        Some(shelf)
    }
}

/// Pieces of about `size` bytes. A heading begins a new one; otherwise they end at a line or, failing that, a word.
pub(super) fn passages(text: &str, size: usize) -> Vec<String> {
    let mut passages = vec![String::new()];
    for line in text.lines() {
        let has_body = passages
            .last()
            .is_some_and(|last| last.lines().any(|line| !line.trim().is_empty() && !line.starts_with('#')));
        if has_body && (line.starts_with('#') || passages.last().is_some_and(|last| last.len() + line.len() > size)) {
            passages.push(String::new());
        }
        for word in line.split_inclusive([' ', '。']).chain(["\n"]) {
            match passages.last_mut() {
                Some(last) if last.len() < size * 3 / 2 => *last += word,
                _ => passages.push(word.into()),
            }
        }
    }
    passages.iter().map(|passage| passage.trim().to_owned()).filter(|passage| !passage.is_empty()).collect()
}
