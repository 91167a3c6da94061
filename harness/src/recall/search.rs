//! Searches the records, and keeps the index and the vectors up to date.

use super::meaning::LazyEmbedder;
use super::shelves;
use crate::background::{self, Next};
use crate::installation::Installation;
use crate::store::{self, Store};
use crate::{heap, rooms};
use anyhow::Result;
use chrono::Offset;
use chrono_tz::Tz;
use circlet_core::circle::Circle;
use circlet_core::ids::{RecordId, TurnId};
use circlet_core::record::Record;
use circlet_core::time::MINUTE;
use circlet_core::visibility::{Filing, PlaceKind, Viewer};
use circlet_memory::{Entry, Files, Index, Query, Shelf, Source, could_match_strongly};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

/// Records wait this long to be embedded, or indexed, together. Until then they are searched from the store.
const EMBEDDING_DELAY: Duration = Duration::from_secs(2);
const INDEXING_DELAY: Duration = Duration::from_secs(15);
/// The index on disk is brought up to date once this many records are missing from it.
const COMMIT_EVERY: i64 = 1000;
/// Taking in this many records would hold a search up noticeably.
const FAR_BEHIND: i64 = 2000;
const EMBEDDED_AT_ONCE: u32 = 32;
/// The most records in an index that is searched on the turn's own thread, and the most that it may have to take in.
const QUICK_INDEX: usize = 5000;
const QUICK_RECORDS: u32 = 50;
const QUICK_BYTES: i64 = 10_000;

/// The use cases on records: search them, bring them in, publish and forget them.
pub struct Recall {
    pub(super) installation: Arc<Installation>,
    files: Files,
    /// The open index and when it was last used. It is opened on first need, and dropped when idle.
    index: Mutex<Option<(Index, Instant)>>,
    embedder: Option<Arc<LazyEmbedder>>,
    /// The last record that this process knows to be in the index on disk.
    committed: AtomicI64,
}

impl Recall {
    pub(crate) fn new(installation: &Arc<Installation>) -> Self {
        let Installation { home, config, .. } = &**installation;
        let embedder = LazyEmbedder::new(config).map(Arc::new);
        let files = Files::new(
            &home.root().join("memory"),
            embedder.as_ref().map(|embedder| embedder.fingerprint()).as_deref(),
        );
        Self {
            installation: installation.clone(),
            files,
            index: Mutex::default(),
            embedder,
            committed: AtomicI64::new(0),
        }
    }
}

impl Source for Store {
    fn name(&self) -> Result<String> {
        Ok(self.read(|db| store::meta::get(db, "store"))?.unwrap_or_default())
    }

    fn last_id(&self) -> Result<i64> {
        Ok(self.read(store::records::last_id)?.0)
    }

    fn entries_after(&self, id: i64, limit: usize) -> Result<Vec<Entry>> {
        let entry = |record: Record| {
            let id = record.id.0;
            let shelf = shelves::pack(record.filing());
            let thread = record.room.0;
            let time = record.time.seconds();
            Entry { id, shelf, thread, time, author: record.author, text: record.text }
        };
        Ok(self
            .read(|db| store::records::searchable_after(db, RecordId(id), limit as u32))?
            .into_iter()
            .map(entry)
            .collect())
    }

    fn erased(&self, skip: usize) -> Result<Vec<i64>> {
        self.read(|db| store::records::erased(db, skip))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Matching {
    WordsAndMeaning,
    Words,
    Strong,
    /// By any shared word, and without the hits' neighbours.
    AnyWord,
    /// By any shared word, among published records alone.
    Published,
}

#[derive(Clone)]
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

    fn admits_shelf(&self, shelf: Shelf) -> bool {
        shelves::unpack(shelf).is_some_and(|filing| self.admits(filing))
    }

    fn admits(&self, filing: Filing) -> bool {
        self.viewer.sees(filing.provenance)
            && filing.influence.is_at_least(self.least_influence)
            && (self.with_digests || !filing.is_digest)
    }
}

impl Recall {
    /// The matching records, best first. While the embedder is not loaded, only words are matched.
    /// Another group's talk is found through membership only once the chat service has confirmed it.
    pub async fn search(self: &Arc<Self>, search: Search) -> Result<Vec<Record>> {
        self.find_confirmed(search, Matching::WordsAndMeaning).await
    }

    /// Only the records that hold some of the words, for a person who looks something up.
    pub async fn matches(self: &Arc<Self>, search: Search) -> Result<Vec<Record>> {
        self.find_confirmed(search, Matching::AnyWord).await
    }

    /// As [`Self::search`], but it never waits for the embedder.
    pub(crate) async fn search_by_words(self: &Arc<Self>, search: Search) -> Result<Vec<Record>> {
        self.find_confirmed(search, Matching::Words).await
    }

    /// The records that share more words with the text than chance would explain.
    pub(crate) async fn strong_matches(self: &Arc<Self>, search: Search) -> Result<Vec<Record>> {
        if !could_match_strongly(&search.text) {
            return Ok(Vec::new());
        }
        self.find_confirmed(search, Matching::Strong).await
    }

    /// The published records that share words with the text.
    pub(crate) async fn published_matches(self: &Arc<Self>, search: Search) -> Result<Vec<Record>> {
        self.find(search, Matching::Published).await
    }

    /// For the owner's own look at what someone could find, with no chat service at hand.
    pub async fn search_by_stored_membership(self: &Arc<Self>, search: Search) -> Result<Vec<Record>> {
        self.find(search, Matching::WordsAndMeaning).await
    }

    async fn find_confirmed(self: &Arc<Self>, mut search: Search, matching: Matching) -> Result<Vec<Record>> {
        loop {
            let found = self.find(search.clone(), matching).await?;
            let places: Vec<_> = found.iter().map(Record::provenance).collect();
            // With a group left out it is searched again, since the filter comes before the ranking.
            if !rooms::confirm_membership(&self.installation, &mut search.viewer, places).await? {
                return Ok(found);
            }
        }
    }

    async fn vector_of(self: &Arc<Self>, search: &Search) -> Result<Option<Vec<f32>>> {
        let Some(embedder) = self.embedder.as_ref().filter(|_| self.files.embedded_to() > 0) else { return Ok(None) };
        let search = search.clone();
        let text = background::blocking(self, move |recall| {
            recall.with_index(|index| Ok(index.without_authors(&search.text, &|shelf| search.admits_shelf(shelf))))
        });
        Ok(embedder.query_if_ready(&text.await?).await)
    }

    async fn find(self: &Arc<Self>, search: Search, matching: Matching) -> Result<Vec<Record>> {
        if matches!(matching, Matching::Strong | Matching::Published) && self.is_quick()? {
            return self.look_up(search, matching, None);
        }
        let vector = if matching == Matching::WordsAndMeaning { self.vector_of(&search).await? } else { None };
        background::blocking(self, move |recall| recall.look_up(search, matching, vector.as_deref())).await
    }

    /// Whether the index is at hand, small and nearly up to date. Waking another thread then takes longer than a look
    /// for strong matches, which every message gets.
    fn is_quick(&self) -> Result<bool> {
        let extent = self.index.try_lock().and_then(|slot| slot.as_ref().map(|(index, _)| index.extent()));
        let Some((_, last)) = extent.filter(|(size, _)| *size <= QUICK_INDEX) else { return Ok(false) };
        let (bytes, count) =
            self.installation.store.read(|db| store::records::size_after(db, RecordId(last), QUICK_RECORDS))?;
        Ok(bytes <= QUICK_BYTES && count < QUICK_RECORDS)
    }

    fn look_up(&self, mut search: Search, matching: Matching, vector: Option<&[f32]>) -> Result<Vec<Record>> {
        let Installation { store, clock, .. } = &*self.installation;
        if let Some(turn) = search.without_turn {
            search.without.extend(store.read(|db| store::records::requests_of(db, turn))?);
        }
        let now = clock.now().in_zone(search.zone);
        let query = Query {
            text: &search.text,
            vector,
            now: now.with_timezone(&now.offset().fix()),
            limit: search.limit + search.without.len(),
        };
        let may_see = |shelf| search.admits_shelf(shelf);
        let hits = self.with_index(|index| match matching {
            Matching::Strong => index.strong_matches(query.text, query.limit, &may_see),
            Matching::AnyWord => index.word_matches(query.text, query.limit, &may_see),
            Matching::Published => {
                let is_published =
                    |shelf| shelves::unpack(shelf).is_some_and(|filing| filing.provenance.kind == PlaceKind::Published);
                index.word_matches(query.text, query.limit, &|shelf| is_published(shelf) && may_see(shelf))
            }
            Matching::Words | Matching::WordsAndMeaning => {
                Ok(index.search(&query, &may_see)?.iter().map(|hit| hit.id).collect())
            }
        })?;
        let ids: Vec<_> =
            hits.into_iter().map(RecordId).filter(|id| !search.without.contains(id)).take(search.limit).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        // The index may be out of date, so each hit is checked again against its record's labels in the store.
        let mut found = store.read(|db| store::records::existing(db, &ids))?;
        found.retain(|record| search.admits(record.filing()));
        Ok(found)
    }

    /// An index that fails is rebuilt from the store, once.
    fn with_index<T>(&self, work: impl Fn(&Index) -> Result<T>) -> Result<T> {
        let (files, mut slot) = (&self.files, self.index.lock());
        let mut attempt = || {
            let index = self.refreshed(slot.take().map(|(index, _)| index))?;
            let found = work(&index)?;
            *slot = Some((index, Instant::now()));
            anyhow::Ok(found)
        };
        attempt().or_else(|error| {
            tracing::warn!("rebuilding the search index: {error:#}");
            files.clear()?;
            files.update(&*self.installation.store, &mut |_| ())?;
            attempt()
        })
    }

    fn refreshed(&self, open: Option<Index>) -> Result<Index> {
        let (files, store) = (&self.files, &*self.installation.store);
        let last = store.last_id()?;
        let is_far_behind = |index: &Index| last - index.extent().1 > FAR_BEHIND;
        let mut index = match open {
            // When it is far behind, another process has probably brought the one on disk further.
            Some(index) if !is_far_behind(&index) || self.is_import_under_way() => index,
            Some(_) | None => Index::open(files, store)?,
        };
        if is_far_behind(&index) && self.is_import_under_way() {
            index.refresh_without_new_records(files, store)?;
        } else {
            index.refresh(files, store)?;
        }
        Ok(index)
    }

    /// As [`Self::update_index`], in a server. The index is opened here, so that no search has to wait for that.
    fn renew_index(&self) -> Result<()> {
        self.write_index(&mut |_| ())?;
        let used = self.index.lock().as_ref().map(|(_, used)| *used);
        if let Some(used) = used.or_else(|| self.is_import_under_way().then(Instant::now)) {
            let renewed = self.refreshed(None)?;
            let _outdated = self.index.lock().replace((renewed, used));
        }
        Ok(())
    }

    fn write_index(&self, report: &mut dyn FnMut(usize)) -> Result<()> {
        let last = self.installation.store.last_id()?;
        self.files.update(&*self.installation.store, report)?;
        self.files.tidy_vectors(&*self.installation.store)?;
        self.committed.store(last, Ordering::Relaxed);
        Ok(())
    }

    /// Brings the index on disk up to date. `report` hears of each page of records.
    pub fn update_index(&self, report: &mut dyn FnMut(usize)) -> Result<()> {
        self.write_index(report)?;
        // The open index is dropped, since the records that it kept in memory are on disk now.
        *self.index.lock() = None;
        Ok(())
    }

    /// For a command that searches and ends: waits for the index and the embedder instead of doing without them.
    pub async fn prepare_search(self: &Arc<Self>) -> Result<()> {
        if !self.installation.home.root().join("memory/words").exists() {
            background::blocking(self, |recall| recall.update_index(&mut |_| ())).await?;
        }
        if let Some(embedder) = self.embedder.as_ref().filter(|_| self.files.embedded_to() > 0) {
            embedder.load().await.unwrap_or_else(|error| tracing::warn!("searching by words alone: {error:#}"));
        }
        Ok(())
    }

    pub fn clear_index(&self) -> Result<()> {
        self.files.clear()
    }

    /// Embeds the next few records that have no vector, and returns how many there were.
    pub async fn embed_more(self: &Arc<Self>) -> Result<usize> {
        let Some(embedder) = &self.embedder else { return Ok(0) };
        let after = self.files.embedded_to();
        let records = self
            .installation
            .store
            .read(|db| store::records::searchable_after(db, RecordId(after), EMBEDDED_AT_ONCE))?;
        if records.is_empty() {
            return Ok(0);
        }
        let vectors = embedder.documents(records.iter().map(|record| record.text.as_str())).await?;
        let embedded = records.iter().map(|record| record.id.0).zip(vectors).collect();
        background::blocking(self, move |recall| {
            recall.files.add_vectors(&*recall.installation.store, after, embedded)
        })
        .await?;
        Ok(records.len())
    }

    /// The lane that keeps the index and the vectors up to date, and lets go of what is idle.
    pub(crate) async fn tend_index(self: &Arc<Self>) -> Result<Next> {
        if !self.installation.config.memory.enabled {
            return Ok(Next::Idle);
        }
        tokio::time::sleep(if self.embedder.is_some() { EMBEDDING_DELAY } else { INDEXING_DELAY }).await;
        if self.installation.store.last_id()? - self.committed.load(Ordering::Relaxed) >= COMMIT_EVERY {
            background::blocking(self, Self::renew_index).await?;
        }
        if let Some(embedder) = self.embedder.as_ref().filter(|embedder| embedder.may_work()) {
            background::blocking(self, |recall| recall.files.tidy_vectors(&*recall.installation.store)).await?;
            let began = Instant::now();
            while began.elapsed() < MINUTE {
                match self.embed_more().await {
                    Ok(0) => break,
                    Ok(_) => {}
                    Err(error) => {
                        embedder.note_failure(&error);
                        break;
                    }
                }
            }
            if began.elapsed() >= MINUTE {
                return Ok(Next::Again);
            }
        }
        let idle = self.installation.config.memory.unload_after.0;
        if let Some(embedder) = &self.embedder {
            embedder.unload_if_idle(idle);
        }
        if let Some(mut index) = self.index.try_lock() {
            index.take_if(|(_, used)| used.elapsed() >= idle);
        }
        heap::trim();
        Ok(Next::After(idle.min(MINUTE)))
    }
}
