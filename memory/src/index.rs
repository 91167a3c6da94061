//! [`Index`] searches; [`Files`] writes what it reads. Records that are not on disk yet are read from the source.

use crate::catalog::{Catalog, NOWHERE, Position};
use crate::terms::analyse;
use crate::vectors::{self, Quantised, Vectors};
use crate::words::{self, PAGE, Words};
use crate::{Entry, Hit, Query, Shelf, Source, rank};
use anyhow::{Context, Result};
use std::collections::HashMap;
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

    /// One process at a time writes.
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

    /// Indexes new records and removes every trace of erased ones. `report` hears of each page of records.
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
    on_disk: Option<Words>,
    /// Postings of the records after those on disk.
    recent: HashMap<String, Vec<(Position, u32)>>,
    vectors: Option<Vectors>,
    /// The catalog position of each slot of `vectors`.
    vector_positions: Vec<Position>,
    last_id: i64,
    erasures: usize,
}

impl Index {
    /// Opens what is on disk. Files that are there but unusable are rebuilt; without any, the source alone serves.
    pub fn open(files: &Files, source: &dyn Source) -> Result<Self> {
        if !files.words().exists() {
            return Ok(Self::default());
        }
        let load = || Words::load(&files.words(), source);
        let (words, catalog, progress) = load().or_else(|_| files.update(source, &mut |_| ()).and_then(|()| load()))?;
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
            let only_grew = known.zip(opened.as_ref()).is_some_and(|(old, new)| {
                (1..=new.count()).contains(&old.count()) && new.id(old.count() - 1) == old.last_id()
            });
            if !only_grew {
                self.vector_positions.clear();
            }
            self.vectors = opened;
        }
        let Some(vectors) = &self.vectors else { return };
        let ids = (self.vector_positions.len()..vectors.count()).map(|slot| vectors.id(slot));
        let positions = ids.take_while(|&id| id <= self.last_id).map(|id| self.catalog.position(id));
        self.vector_positions.extend(positions.map(|position| position.map_or(NOWHERE, |at| at as Position)));
    }

    /// Adds an entry in memory. Its id must be above every earlier one.
    pub fn add(&mut self, entry: &Entry) {
        let analysis = analyse(&entry.text);
        let position = self.catalog.push(&words::facts(entry, &analysis));
        for term in analysis.terms {
            let postings = self.recent.entry(term).or_default();
            match postings.last_mut() {
                Some((at, count)) if *at == position => *count += 1,
                _ => postings.push((position, 1)),
            }
        }
        self.last_id = entry.id;
    }

    pub fn erase(&mut self, id: i64) {
        if let Some(position) = self.catalog.position(id) {
            self.catalog.cards[position].erased = true;
        }
    }

    /// The best records on the shelves that `may_see` allows, best first.
    pub fn search(&self, query: &Query, may_see: &dyn Fn(Shelf) -> bool) -> Result<Vec<Hit>> {
        let open: Vec<bool> = self.catalog.shelves.iter().map(|&shelf| may_see(shelf)).collect();
        let visible: Vec<bool> =
            self.catalog.cards.iter().map(|card| open[card.shelf as usize] && !card.erased).collect();
        let postings = |term: &str, found: &mut Vec<(Position, u32)>| {
            let mut keep =
                |position: Position, count| found.extend(visible[position as usize].then_some((position, count)));
            for &(position, count) in self.recent.get(term).into_iter().flatten() {
                keep(position, count);
            }
            self.on_disk.as_ref().map_or(Ok(()), |words| words.postings(term, &mut keep))
        };
        thread::scope(|scope| {
            let compare = || self.cosines(&Quantised::new(query.vector?), &visible);
            let comparing = query.vector.map(|_| thread::Builder::new().spawn_scoped(scope, compare));
            let comparing = comparing.transpose().context("cannot start a thread for the search")?;
            let cosines = || comparing?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            rank::rank(&self.catalog, &visible, query, &postings, cosines)
        })
    }

    /// NaN where a record is hidden or has no vector yet.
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
