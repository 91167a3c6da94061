//! [`Index`] searches, and [`Files`] writes the files that it searches. Records that are not in those files yet are
//! read from the source and indexed in memory.

use crate::catalog::{Catalog, NOWHERE, Position};
use crate::evidence::Evidence;
use crate::query::{Hit, Query};
use crate::rank::{self, SHORTLIST};
use crate::shortlist::shortlist;
use crate::source::{Entry, Shelf, Source};
use crate::strong::{self, Strength};
use crate::terms::{analyse, query_words, words_of};
use crate::vectors::{self, Quantised, Vectors};
use crate::view::{Postings, View};
use crate::words::{self, PAGE, WordIndex};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;

/// The folder of derived files, and which embedder's vectors are in use.
#[derive(Clone)]
pub struct Files {
    folder: PathBuf,
    vectors: Option<PathBuf>,
}

impl Files {
    /// `embedder` is a name, fit for a file, that changes whenever the vectors would.
    pub fn new(folder: &Path, embedder: Option<&str>) -> Self {
        Self { folder: folder.into(), vectors: embedder.map(|name| folder.join(format!("{name}.vectors"))) }
    }

    fn words(&self) -> PathBuf {
        self.folder.join("words")
    }

    /// Waits for the write lock, which one process holds at a time.
    fn lock(&self) -> Result<File> {
        fs::create_dir_all(&self.folder)?;
        fs::set_permissions(&self.folder, fs::Permissions::from_mode(0o700))?;
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(self.folder.join("lock"))?;
        file.lock().context("cannot lock the search index")?;
        Ok(file)
    }

    fn vector_files(&self) -> Result<Vec<PathBuf>> {
        let paths = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path());
        Ok(paths.filter(|path| path.extension().is_some_and(|ending| ending == "vectors")).collect())
    }

    /// Indexes new records and removes every trace of erased ones. `report` gets the size of each page indexed.
    pub fn update(&self, source: &dyn Source, report: &mut dyn FnMut(usize)) -> Result<()> {
        let _lock = self.lock()?;
        words::update(&self.words(), source, report)?;
        fs::set_permissions(self.words(), fs::Permissions::from_mode(0o700))?;
        for file in fs::read_dir(self.words())? {
            fs::set_permissions(file?.path(), fs::Permissions::from_mode(0o600))?;
        }
        let erased = source.erased(0)?;
        if erased.is_empty() {
            return Ok(());
        }
        self.vector_files()?.iter().try_for_each(|path| vectors::erase(path, &erased))
    }

    pub fn clear(&self) -> Result<()> {
        let _lock = self.lock()?;
        self.vector_files()?.iter().try_for_each(fs::remove_file)?;
        if self.words().exists() {
            fs::remove_dir_all(self.words())?;
        }
        Ok(())
    }

    /// Drops vectors that are damaged or another embedder's.
    pub fn tidy_vectors(&self, source: &dyn Source) -> Result<()> {
        let _lock = self.lock()?;
        let last_id = source.last_id()?;
        for path in self.vector_files()? {
            let in_use = Some(&path) == self.vectors.as_ref();
            if !in_use || !Vectors::open(&path).is_ok_and(|vectors| vectors.is_sound(last_id)) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// The id of the last record that has a vector.
    pub fn embedded_to(&self) -> i64 {
        self.vectors.as_ref().and_then(|path| Vectors::open(path).ok()).map_or(0, |vectors| vectors.last_id())
    }

    /// Stores the vectors of the records that follow `after`, unless another process has stored some meanwhile.
    pub fn add_vectors(&self, source: &dyn Source, after: i64, mut embedded: Vec<(i64, Vec<f32>)>) -> Result<()> {
        let path = self.vectors.as_ref().context("no embedder is set")?;
        let _lock = self.lock()?;
        if self.embedded_to() != after {
            return Ok(());
        }
        // A record may have been erased while it was being embedded.
        let erased = source.erased(0)?;
        embedded.retain(|(id, _)| !erased.contains(id));
        vectors::append(path, &embedded)
    }
}

#[derive(Default)]
pub struct Index {
    catalog: Catalog,
    on_disk: Option<WordIndex>,
    /// Postings of the records after those on disk.
    recent: BTreeMap<String, Postings>,
    vectors: Option<Vectors>,
    /// The catalog position of each slot of `vectors`.
    vector_positions: Vec<Position>,
    last_id: i64,
    erasures: usize,
}

impl Index {
    /// Opens the index on disk, and rebuilds it if it is unusable. When there is none, the index starts empty and
    /// [`Self::refresh`] fills it from the source.
    pub fn open(files: &Files, source: &dyn Source) -> Result<Self> {
        if !files.words().exists() {
            return Ok(Self::default());
        }
        let (words, catalog, progress) = match WordIndex::load(&files.words(), source) {
            Ok(loaded) => loaded,
            Err(_) => {
                files.update(source, &mut |_| ())?;
                WordIndex::load(&files.words(), source)?
            }
        };
        Ok(Self {
            catalog,
            on_disk: Some(words),
            last_id: progress.last_id,
            erasures: progress.erasures,
            ..Self::default()
        })
    }

    /// Takes in what the source and the vector file have gained or lost since the last call.
    pub fn refresh(&mut self, files: &Files, source: &dyn Source) -> Result<()> {
        loop {
            let entries = source.entries_after(self.last_id, PAGE)?;
            for entry in entries.iter() {
                self.add(entry);
            }
            if entries.len() < PAGE {
                break;
            }
        }
        self.refresh_without_new_records(files, source)
    }

    /// As [`Self::refresh`], for when there are more new records than a search can wait for.
    pub fn refresh_without_new_records(&mut self, files: &Files, source: &dyn Source) -> Result<()> {
        for id in source.erased(self.erasures)? {
            self.erase(id);
            self.erasures += 1;
        }
        if let Some(path) = &files.vectors {
            self.refresh_vectors(path);
        }
        Ok(())
    }

    fn refresh_vectors(&mut self, path: &Path) {
        let length = fs::metadata(path).map(|file| file.len()).ok();
        if length != self.vectors.as_ref().map(Vectors::file_length) {
            let known = self.vectors.take();
            let opened = Vectors::open(path).ok();
            let only_grew = match (known, &opened) {
                (Some(old), Some(new)) => new.continues(&old),
                _ => false,
            };
            if !only_grew {
                self.vector_positions.clear();
            }
            self.vectors = opened;
        }
        let Some(vectors) = &self.vectors else { return };
        for slot in self.vector_positions.len()..vectors.count() {
            let id = vectors.id(slot);
            // Another process may have embedded records that this index has not read yet.
            if id > self.last_id {
                break;
            }
            self.vector_positions.push(self.catalog.position(id).map_or(NOWHERE, |at| at as Position));
        }
    }

    /// Adds an entry in memory. Its id must be above every earlier one.
    pub fn add(&mut self, entry: &Entry) {
        let analysis = analyse(&entry.text);
        let position = self.catalog.push(&words::facts(entry, &analysis));
        for term in analysis.terms.into_iter().chain(analysis.asked) {
            let postings = self.recent.entry(term).or_default();
            match postings.last_mut() {
                Some((at, count)) if *at == position => *count += 1,
                _ => postings.push((position, 1)),
            }
        }
        self.last_id = entry.id;
    }

    /// How many records it has taken in, and the id of the last.
    pub fn extent(&self) -> (usize, i64) {
        (self.catalog.rows.len(), self.last_id)
    }

    pub fn erase(&mut self, id: i64) {
        self.catalog.erase(id);
    }

    fn view(&self, may_see: &dyn Fn(Shelf) -> bool) -> View<'_> {
        View::new(&self.catalog, self.on_disk.as_ref(), &self.recent, may_see)
    }

    /// The records that share more words with a text than chance would explain, the strongest first.
    pub fn strong_matches(&self, text: &str, limit: usize, may_see: &dyn Fn(Shelf) -> bool) -> Result<Vec<i64>> {
        strong::matches(&self.view(may_see), text, limit, Strength::BeyondChance)
    }

    /// The records that share words with a text, the strongest first. Unlike a search, it adds none of their neighbours.
    pub fn word_matches(&self, text: &str, limit: usize, may_see: &dyn Fn(Shelf) -> bool) -> Result<Vec<i64>> {
        strong::matches(&self.view(may_see), text, limit, Strength::Any)
    }

    /// What to embed of a query. People seldom write their own name, so an author's would only blur its meaning.
    pub fn without_authors(&self, text: &str, may_see: &dyn Fn(Shelf) -> bool) -> String {
        let names = self.view(may_see).named_authors(&query_words(text)).words;
        let is_name = |piece: &str| {
            let words = words_of(piece);
            words.first().is_some_and(|word| names.contains(word)) && words[1..].iter().all(|rest| rest == "s")
        };
        let kept: Vec<_> = text.split_whitespace().filter(|piece| !is_name(piece)).collect();
        if kept.is_empty() { text.into() } else { kept.join(" ") }
    }

    /// The best records on the shelves that `may_see` allows, best first.
    pub fn search(&self, query: &Query, may_see: &dyn Fn(Shelf) -> bool) -> Result<Vec<Hit>> {
        let view = self.view(may_see);
        let visible: Vec<bool> = (0..self.catalog.rows.len()).map(|at| view.sees(at as Position)).collect();
        // The vectors are compared on a second thread while this one scores the words.
        thread::scope(|scope| {
            let mut comparing = None;
            if let Some(vector) = query.vector {
                let compare = || self.cosines(&Quantised::new(vector), &visible);
                let spawned = thread::Builder::new().spawn_scoped(scope, compare);
                comparing = Some(spawned.context("cannot start a thread for the search")?);
            }
            let cosines = || comparing?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            let evidence = Evidence::gather(&view, &visible, query, cosines)?;
            let shortlist = shortlist(&self.catalog, &visible, &evidence, query.limit.max(SHORTLIST));
            rank::rank(&view, &evidence, &shortlist, query.limit)
        })
    }

    /// The cosine of each record with the query, by position. NaN where a record is hidden or has no vector yet.
    fn cosines(&self, query: &Quantised, visible: &[bool]) -> Option<Vec<f32>> {
        let vectors = self.vectors.as_ref().filter(|vectors| vectors.accepts(query))?;
        let mut cosines = vec![f32::NAN; visible.len()];
        for (slot, &position) in self.vector_positions.iter().enumerate() {
            if visible.get(position as usize) == Some(&true) {
                cosines[position as usize] = vectors.cosine(slot, query);
            }
        }
        Some(cosines)
    }
}
