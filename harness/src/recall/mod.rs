//! Search over records, and the keeping of what it is derived from. The store decides; the index only proposes.

mod documents;
mod evaluation;
mod forgetting;
pub mod import;
mod learner;
mod meaning;
#[cfg(test)]
mod tests;

pub use evaluation::Evaluation;
pub use learner::{Learner, Training};

pub(crate) use documents::Documents;

use crate::config::Config;
use crate::engine::Next;
use crate::store::{Record, RecordId, Store, TurnId};
use crate::time::MINUTE;
use crate::visibility::{Filing, Viewer};
use crate::{Circle, Engine, Home, heap};
use anyhow::Result;
use chrono::Offset;
use chrono_tz::Tz;
use circlet_memory::{Entry, Files, Index, Query, Source};
use meaning::Meaning;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

/// Records wait this long to be embedded, or indexed, together. Until then they are searched from the store.
const EMBEDDING_DELAY: Duration = Duration::from_secs(2);
const INDEXING_DELAY: Duration = Duration::from_secs(15);
/// The index on disk is brought up to date once this many records are missing from it.
const COMMIT_EVERY: i64 = 1000;
const EMBEDDED_AT_ONCE: u32 = 32;

pub(crate) struct Recall {
    files: Files,
    /// With the time of its last use. It is opened on first need, and dropped when idle.
    index: Mutex<Option<(Index, Instant)>>,
    meaning: Option<Arc<Meaning>>,
    /// The last record that this process knows to be in the index on disk.
    committed: AtomicI64,
}

impl Recall {
    pub fn new(home: &Home, config: &Config) -> Self {
        let meaning = Meaning::new(config).map(Arc::new);
        let files =
            Files::new(&home.root().join("memory"), meaning.as_ref().map(|meaning| meaning.fingerprint()).as_deref());
        Self { files, index: Mutex::default(), meaning, committed: AtomicI64::new(0) }
    }
}

impl Source for Store {
    fn name(&self) -> Result<String> {
        Ok(self.read(|db| db.meta("store"))?.unwrap_or_default())
    }

    fn last_id(&self) -> Result<i64> {
        Ok(self.read(|db| db.last_record_id())?.0)
    }

    fn entries_after(&self, id: i64, limit: usize) -> Result<Vec<Entry>> {
        let entry = |record: Record| {
            let id = record.id.0;
            let shelf = record.filing().shelf();
            let thread = record.room.0;
            let time = record.time.seconds();
            Entry { id, shelf, thread, time, author: record.author, text: record.text }
        };
        Ok(self.read(|db| db.records_after(RecordId(id), limit as u32))?.into_iter().map(entry).collect())
    }

    fn erased(&self, skip: usize) -> Result<Vec<i64>> {
        self.read(|db| db.erased(skip))
    }
}

pub struct Search {
    pub text: String,
    pub viewer: Viewer,
    pub limit: usize,
    pub zone: Tz,
    /// Records of a less trusted influence are left out.
    pub least_influence: Circle,
    pub with_digests: bool,
    pub without: Vec<RecordId>,
    pub without_turn: Option<TurnId>,
}

impl Search {
    pub fn new(text: &str, viewer: Viewer, limit: usize, zone: Tz) -> Self {
        Self {
            text: text.into(),
            viewer,
            limit,
            zone,
            least_influence: Circle::Others,
            with_digests: true,
            without: Vec::new(),
            without_turn: None,
        }
    }

    fn admits(&self, filing: Filing) -> bool {
        self.viewer.sees(filing.provenance)
            && filing.influence.is_at_least(self.least_influence)
            && (self.with_digests || !filing.is_digest)
    }
}

impl Engine {
    /// Best first. It goes by words alone while the embedder is not loaded.
    pub async fn search(self: &Arc<Self>, mut search: Search) -> Result<Vec<Record>> {
        let vector = match self.recall.meaning.as_ref().filter(|_| self.recall.files.embedded_to() > 0) {
            Some(meaning) => meaning.query_if_ready(&search.text).await,
            None => None,
        };
        self.blocking(move |engine| {
            if let Some(turn) = search.without_turn {
                search.without.extend(engine.store.read(|db| db.requests_of(turn))?);
            }
            let now = engine.clock.now().in_zone(search.zone);
            let query = Query {
                text: &search.text,
                vector: vector.as_deref(),
                now: now.with_timezone(&now.offset().fix()),
                limit: search.limit + search.without.len(),
            };
            let hits = engine.with_index(|index| {
                index.search(&query, &|shelf| Filing::of(shelf).is_some_and(|filing| search.admits(filing)))
            })?;
            let ids: Vec<_> = hits
                .iter()
                .map(|hit| RecordId(hit.id))
                .filter(|id| !search.without.contains(id))
                .take(search.limit)
                .collect();
            // The index is only derived, so each hit is judged again by its labels in the store.
            Ok(engine
                .store
                .read(|db| db.records(&ids))?
                .into_iter()
                .filter(|record| search.admits(record.filing()))
                .collect())
        })
        .await
    }

    /// An index that fails is rebuilt from the store, once.
    fn with_index<T>(&self, work: impl Fn(&Index) -> Result<T>) -> Result<T> {
        let (files, mut slot) = (&self.recall.files, self.recall.index.lock());
        let mut attempt = || {
            let mut index = slot.take().map_or_else(|| Index::open(files, &self.store), |(index, _)| Ok(index))?;
            index.refresh(files, &self.store)?;
            let found = work(&index)?;
            *slot = Some((index, Instant::now()));
            anyhow::Ok(found)
        };
        attempt().or_else(|error| {
            tracing::warn!("rebuilding the search index: {error:#}");
            files.clear().and_then(|()| files.update(&self.store, &mut |_| ())).and_then(|()| attempt())
        })
    }

    /// Brings the index on disk up to date. `report` hears of each page of records.
    pub fn update_index(&self, report: &mut dyn FnMut(usize)) -> Result<()> {
        let last = self.store.last_id()?;
        self.recall.files.update(&self.store, report)?;
        self.recall.files.tidy_vectors(&self.store)?;
        self.recall.committed.store(last, Ordering::Relaxed);
        // What it held in memory is on disk now.
        *self.recall.index.lock() = None;
        Ok(())
    }

    /// For a command that searches and ends: waits for the index and the embedder instead of doing without them.
    pub async fn prepare_search(self: &Arc<Self>) -> Result<()> {
        if !self.home.root().join("memory/words").exists() {
            self.blocking(|engine| engine.update_index(&mut |_| ())).await?;
        }
        if let Some(meaning) = self.recall.meaning.as_ref().filter(|_| self.recall.files.embedded_to() > 0) {
            meaning.load().await.unwrap_or_else(|error| tracing::warn!("searching by words alone: {error:#}"));
        }
        Ok(())
    }

    pub fn clear_index(&self) -> Result<()> {
        self.recall.files.clear()
    }

    /// Embeds the next few records that have no vector, and returns how many there were.
    pub async fn embed_more(self: &Arc<Self>) -> Result<usize> {
        let Some(meaning) = &self.recall.meaning else { return Ok(0) };
        let after = self.recall.files.embedded_to();
        let records = self.store.read(|db| db.records_after(RecordId(after), EMBEDDED_AT_ONCE))?;
        if records.is_empty() {
            return Ok(0);
        }
        let vectors = meaning.documents(records.iter().map(|record| record.text.as_str())).await?;
        let embedded = records.iter().map(|record| record.id.0).zip(vectors).collect();
        self.blocking(move |engine| engine.recall.files.add_vectors(&engine.store, after, embedded)).await?;
        Ok(records.len())
    }

    /// The lane that keeps the index and the vectors up to date, and lets go of what is idle.
    pub(crate) async fn tend_index(self: &Arc<Self>) -> Result<Next> {
        if !self.config.memory.enabled {
            return Ok(Next::Idle);
        }
        tokio::time::sleep(if self.recall.meaning.is_some() { EMBEDDING_DELAY } else { INDEXING_DELAY }).await;
        if self.store.last_id()? - self.recall.committed.load(Ordering::Relaxed) >= COMMIT_EVERY {
            self.blocking(|engine| engine.update_index(&mut |_| ())).await?;
        }
        if let Some(meaning) = self.recall.meaning.as_ref().filter(|meaning| meaning.may_work()) {
            self.blocking(|engine| engine.recall.files.tidy_vectors(&engine.store)).await?;
            let began = Instant::now();
            while began.elapsed() < MINUTE
                && self.embed_more().await.inspect_err(|error| meaning.rest_after(error)).is_ok_and(|count| count > 0)
            {
            }
            if began.elapsed() >= MINUTE {
                return Ok(Next::Again);
            }
        }
        let idle = self.config.memory.unload_after.0;
        if let Some(meaning) = &self.recall.meaning {
            meaning.unload_if_idle(idle);
        }
        if let Some(mut index) = self.recall.index.try_lock() {
            index.take_if(|(_, used)| used.elapsed() >= idle);
        }
        heap::trim();
        Ok(Next::After(idle.min(MINUTE)))
    }
}
