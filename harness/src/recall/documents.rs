//! Passages of one folder's documents, for `kb_search` and for the public folder. Each version of a file has its own
//! shelf in an index in memory.

use anyhow::Result;
use circlet_memory::{Entry, Index, Query, Shelf};
use circlet_sandbox::helper::Stop;
use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const PASSAGE_BYTES: usize = 900;
/// So that no one file takes the room of all others.
const MAX_FILE_PASSAGES: usize = 12_000;
pub(super) const RESULTS: usize = 6;
const YET_TO_BE_READ: &str = "it is yet to be read; search again";
const TOO_SLOW: &str = "it is slow to read, so only read and grep open it";
const NO_ROOM: &str = "the index is full, and only grep searches it";

/// The inode, the length and the time of the last change.
type Version = (u64, u64, i64, i64);

/// What could be read of a file.
#[derive(Default)]
pub(crate) struct Extract {
    pub text: String,
    /// Why that is not all of it.
    pub gap: Option<String>,
    /// Whether another try might read more.
    pub is_passing: bool,
}

/// How one search reads the files that are new to it.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub read: &'a dyn Fn(&Path, &Stop) -> Extract,
    pub stop: &'a Stop,
    /// After this, no more files are begun.
    pub until: Instant,
    /// A file that takes longer is left to searches that have more patience.
    pub patience_for_each: Option<Duration>,
}

#[derive(Default)]
pub(crate) struct Found {
    pub passages: Vec<(PathBuf, String)>,
    /// The files that were not searched in full, each with the reason.
    pub skipped: Vec<(PathBuf, String)>,
}

#[derive(Clone)]
struct Indexed {
    version: Version,
    shelf: Shelf,
    gap: Option<String>,
}

pub(crate) struct Documents {
    max_passages: usize,
    index: Index,
    files: HashMap<PathBuf, Indexed>,
    /// The passage with the index's id N is at N - 1.
    passages: Vec<(PathBuf, String)>,
    /// How many versions of files have been indexed, outdated ones included.
    shelves: u64,
    /// The files that an impatient search has given up on.
    slow: HashMap<PathBuf, Version>,
}

impl Documents {
    pub fn with_room_for(max_passages: usize) -> Self {
        let (index, files, passages, slow) = Default::default();
        Self { max_passages, index, files, passages, shelves: 0, slow }
    }

    pub fn passage_count(&self) -> usize {
        self.passages.len()
    }

    /// Searches exactly the `files` given, reading those that are new or changed.
    pub fn search(&mut self, files: impl Iterator<Item = PathBuf>, query: &str, reading: Reading) -> Result<Found> {
        let (open, skipped) = self.open(files, reading);
        let query = Query { text: query, vector: None, now: chrono::Utc::now().into(), limit: RESULTS };
        let hits = self.index.search(&query, &|shelf| open.contains(&shelf))?;
        Ok(Found { passages: hits.iter().map(|hit| self.passages[hit.id as usize - 1].clone()).collect(), skipped })
    }

    /// As [`Self::search`], but only the passages that themselves share words with the text.
    pub fn matching(
        &mut self,
        files: impl Iterator<Item = PathBuf>,
        text: &str,
        reading: Reading,
    ) -> Result<Vec<(PathBuf, String)>> {
        let (open, _) = self.open(files, reading);
        let ids = self.index.word_matches(text, RESULTS, &|shelf| open.contains(&shelf))?;
        Ok(ids.into_iter().map(|id| self.passages[id as usize - 1].clone()).collect())
    }

    fn open(
        &mut self,
        files: impl Iterator<Item = PathBuf>,
        reading: Reading,
    ) -> (HashSet<Shelf>, Vec<(PathBuf, String)>) {
        let mut files: Vec<_> = files.filter_map(|path| Some((std::fs::metadata(&path).ok()?, path))).collect();
        // Where there is no room or time for all, it is the largest that are left out.
        files.sort_by_key(|(about, _)| about.len());
        let is_crowded_out = self.passages.len() >= self.max_passages
            && files.iter().any(|(about, path)| self.known(path, about).is_none());
        let is_mostly_outdated = self.shelves > 2 * self.files.len() as u64;
        if is_crowded_out || is_mostly_outdated {
            *self = Self::with_room_for(self.max_passages);
        }
        let (mut open, mut skipped) = (HashSet::new(), Vec::new());
        for (about, path) in files {
            let indexed = match self.known(&path, &about) {
                Some(indexed) => Ok(indexed),
                None if Instant::now() > reading.until => Err(YET_TO_BE_READ.into()),
                None if self.passages.len() >= self.max_passages => {
                    Ok(self.add(&path, &about, Extract { gap: Some(NO_ROOM.into()), ..Extract::default() }))
                }
                None => self.read(&path, &about, reading),
            };
            open.extend(indexed.as_ref().ok().map(|indexed| indexed.shelf));
            skipped.extend(indexed.map_or_else(Some, |indexed| indexed.gap).map(|why| (path, why)));
        }
        (open, skipped)
    }

    /// The error says why it is not indexed for now.
    fn read(&mut self, path: &Path, about: &Metadata, reading: Reading) -> Result<Indexed, String> {
        let Reading { read, stop, patience_for_each, .. } = reading;
        if patience_for_each.is_some() && self.slow.get(path) == Some(&version(about)) {
            return Err(TOO_SLOW.into());
        }
        let own_stop = patience_for_each.map_or_else(|| stop.clone(), |patience| stop.or_after(patience));
        match read(path, &own_stop) {
            Extract { is_passing: true, .. } if own_stop.is_set() && !stop.is_set() => {
                self.slow.insert(path.into(), version(about));
                Err(TOO_SLOW.into())
            }
            Extract { is_passing: true, gap, .. } => Err(gap.unwrap_or_default()),
            extract => Ok(self.add(path, about, extract)),
        }
    }

    fn known(&self, path: &Path, about: &Metadata) -> Option<Indexed> {
        self.files.get(path).filter(|indexed| indexed.version == version(about)).cloned()
    }

    fn add(&mut self, path: &Path, about: &Metadata, Extract { text, mut gap, .. }: Extract) -> Indexed {
        self.shelves += 1;
        let shelf = Shelf(self.shelves);
        let title = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let passages = passages(&text, PASSAGE_BYTES);
        if passages.len() > MAX_FILE_PASSAGES {
            gap = Some("it is too long, and only grep searches its end".into());
        }
        for passage in passages.into_iter().take(MAX_FILE_PASSAGES) {
            self.index.add(&Entry {
                id: self.passages.len() as i64 + 1,
                shelf,
                thread: shelf.0.cast_signed(),
                time: about.mtime(),
                author: String::new(),
                text: format!("{title} {passage}"),
            });
            self.passages.push((path.into(), passage));
        }
        let indexed = Indexed { version: version(about), shelf, gap };
        self.files.insert(path.into(), indexed.clone());
        indexed
    }
}

fn version(about: &Metadata) -> Version {
    (about.ino(), about.len(), about.ctime(), about.ctime_nsec())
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
