//! The word index on disk. Tantivy keeps the postings; scoring is ours, so that it counts visible records only.

use crate::catalog::{Catalog, NOWHERE, Position, RecordFacts};
use crate::marks::Marks;
use crate::source::{Entry, Shelf, Source};
use crate::terms::{Analysis, analyse};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;
use tantivy::indexer::NoMergePolicy;
use tantivy::postings::Postings;
use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{DocSet, IndexWriter, SegmentReader, TERMINATED, Term, doc};

/// Raised whenever terms or fields change; an index of another format is rebuilt.
const FORMAT: u32 = 2;
const WRITER_MEMORY: usize = 48 << 20;
const MAX_SEGMENTS: usize = 8;
/// How many entries are read from the source at a time.
pub(crate) const PAGE: usize = 2000;

/// How much of the source an index holds. Stored with each commit.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct IndexedSoFar {
    format: u32,
    source: String,
    pub last_id: i64,
    pub erasures: usize,
}

pub(crate) fn facts<'a>(entry: &'a Entry, analysis: &Analysis) -> RecordFacts<'a> {
    RecordFacts {
        id: entry.id,
        shelf: entry.shelf,
        thread: entry.thread,
        time: entry.time,
        author: &entry.author,
        length: analysis.terms.len().try_into().unwrap_or(u16::MAX),
        marks: analysis.marks,
    }
}

pub(crate) struct WordIndex {
    terms: Field,
    /// Each segment, with the catalog position of each of its documents.
    segments: Vec<(SegmentReader, Vec<Position>)>,
}

impl WordIndex {
    /// Opens the index and lists its records. Fails when it is missing, damaged or made from another source.
    pub fn load(folder: &Path, source: &dyn Source) -> Result<(Self, Catalog, IndexedSoFar)> {
        let (index, progress) = open(folder, source)?;
        let readers: Vec<_> = index.searchable_segments()?.iter().map(SegmentReader::open).collect::<Result<_, _>>()?;
        let mut authors = Vec::new();
        let mut rows = Vec::new();
        for (segment, reader) in readers.iter().enumerate() {
            let fast = reader.fast_fields();
            let names = fast.str("author")?.context("the index has no authors")?;
            let first_author = authors.len();
            for ordinal in 0..names.num_terms() as u64 {
                let mut name = String::new();
                names.ord_to_str(ordinal, &mut name)?;
                authors.push(name);
            }
            let columns: Vec<_> = NUMBERS.iter().map(|name| fast.i64(name)).collect::<Result<_, _>>()?;
            for document in reader.doc_ids_alive() {
                let numbers: [i64; 5] = std::array::from_fn(|n| columns[n].first(document).unwrap_or_default());
                let author = first_author + names.ords().first(document).unwrap_or_default() as usize;
                rows.push((numbers, author, segment, document));
            }
        }
        rows.sort_unstable_by_key(|([id, ..], ..)| *id);
        let mut segments: Vec<_> =
            readers.into_iter().map(|reader| (vec![NOWHERE; reader.max_doc() as usize], reader)).collect();
        let mut catalog = Catalog::default();
        for ([id, shelf, thread, time, shape], author, segment, document) in rows {
            segments[segment].0[document as usize] = catalog.push(&RecordFacts {
                id,
                shelf: Shelf(shelf.cast_unsigned()),
                thread,
                time,
                author: authors.get(author).map_or("", String::as_str),
                length: (shape >> 8) as u16,
                marks: Marks(shape as u8),
            });
        }
        let segments = segments.into_iter().map(|(positions, reader)| (reader, positions)).collect();
        Ok((Self { terms: index.schema().get_field("terms")?, segments }, catalog, progress))
    }

    pub fn add_terms_starting(&self, start: &str, terms: &mut BTreeSet<String>) -> Result<()> {
        for (reader, _) in &self.segments {
            let index = reader.inverted_index(self.terms)?;
            let mut stream = index.terms().range().ge(start).into_stream()?;
            while stream.advance() && stream.key().starts_with(start.as_bytes()) {
                terms.insert(String::from_utf8_lossy(stream.key()).into());
            }
        }
        Ok(())
    }

    /// Calls `found` with each record that has the term, and how often it has it.
    pub fn postings(&self, term: &str, found: &mut impl FnMut(Position, u32)) -> Result<()> {
        let term = Term::from_field_text(self.terms, term);
        for (reader, positions) in &self.segments {
            let postings = reader.inverted_index(self.terms)?.read_postings(&term, IndexRecordOption::WithFreqs)?;
            let Some(mut postings) = postings else { continue };
            while postings.doc() != TERMINATED {
                if let Some(&position) = positions.get(postings.doc() as usize).filter(|&&at| at != NOWHERE) {
                    found(position, postings.term_freq());
                }
                postings.advance();
            }
        }
        Ok(())
    }
}

/// The numeric fields. `shape` packs a record's length above the byte of its marks.
const NUMBERS: [&str; 5] = ["id", "shelf", "thread", "time", "shape"];

fn schema() -> Schema {
    let mut schema = Schema::builder();
    schema.add_i64_field("id", FAST | INDEXED);
    for name in &NUMBERS[1..] {
        schema.add_i64_field(name, FAST);
    }
    schema.add_text_field("author", TextOptions::from(FAST));
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("whitespace")
        .set_fieldnorms(false)
        .set_index_option(IndexRecordOption::WithFreqs);
    schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
    schema.build()
}

fn open(folder: &Path, source: &dyn Source) -> Result<(tantivy::Index, IndexedSoFar)> {
    let index = tantivy::Index::open_in_dir(folder)?;
    let progress: IndexedSoFar = serde_json::from_str(&index.load_metas()?.payload.unwrap_or_default())?;
    ensure!(progress.format == FORMAT, "the index has another format");
    ensure!(progress.source == source.name()? && progress.last_id <= source.last_id()?, "the index is another store's");
    // tantivy panics on a file that is too short to hold the end of its footer.
    for file in std::fs::read_dir(folder)? {
        let file = file?;
        let is_segment = file.path().extension().is_some_and(|ending| ending != "json" && ending != "lock");
        ensure!(!is_segment || file.metadata()?.len() >= 8, "a file of the index is cut off");
    }
    ensure!(index.validate_checksum()?.is_empty(), "the index fails its checksums");
    for segment in index.searchable_segments()? {
        SegmentReader::open(&segment)?;
    }
    Ok((index, progress))
}

/// Brings the index up to date with the source, rebuilding it if it cannot be opened. The caller holds the
/// write lock.
pub(crate) fn update(folder: &Path, source: &dyn Source, report: &mut dyn FnMut(usize)) -> Result<()> {
    let (index, mut progress) = match open(folder, source) {
        Ok(opened) => opened,
        Err(error) => {
            if folder.exists() {
                tracing::warn!("rebuilding the word index: {error:#}");
                std::fs::remove_dir_all(folder)?;
            }
            std::fs::create_dir_all(folder)?;
            let progress = IndexedSoFar { format: FORMAT, source: source.name()?, ..IndexedSoFar::default() };
            (tantivy::Index::create_in_dir(folder, schema())?, progress)
        }
    };
    let field = |name| index.schema().get_field(name);
    let [id, shelf, thread, time, shape] = NUMBERS.map(field);
    let id = id?;
    let shelf = shelf?;
    let thread = thread?;
    let time = time?;
    let shape = shape?;
    let author = field("author")?;
    let terms = field("terms")?;
    let mut writer: IndexWriter = index.writer_with_num_threads(1, WRITER_MEMORY)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    for erased in source.erased(progress.erasures)? {
        writer.delete_term(Term::from_field_i64(id, erased));
        progress.erasures += 1;
    }
    loop {
        let entries = source.entries_after(progress.last_id, PAGE)?;
        let Some(last) = entries.last() else { break };
        progress.last_id = last.id;
        for entry in &entries {
            let analysis = analyse(&entry.text);
            let facts = facts(entry, &analysis);
            writer.add_document(doc!(
                id => entry.id,
                shelf => entry.shelf.0.cast_signed(),
                thread => entry.thread,
                time => entry.time,
                shape => i64::from(facts.length) << 8 | i64::from(facts.marks.0),
                author => entry.author.as_str(),
                terms => [analysis.terms, analysis.asked].concat().join(" "),
            ))?;
        }
        report(entries.len());
    }
    let mut commit = writer.prepare_commit()?;
    commit.set_payload(&serde_json::to_string(&progress)?);
    commit.commit()?;
    compact(&index, writer)
}

/// Merges small segments, and rewrites any with a deletion: until then its files still hold the erased words.
fn compact(index: &tantivy::Index, mut writer: IndexWriter) -> Result<()> {
    let mut segments = index.searchable_segment_metas()?;
    segments.sort_by_key(tantivy::SegmentMeta::num_docs);
    let smallest = if segments.len() > MAX_SEGMENTS { segments.len() - MAX_SEGMENTS / 2 } else { 0 };
    let chosen = segments.iter().enumerate().filter(|(rank, segment)| *rank < smallest || segment.has_deletes());
    let chosen: Vec<_> = chosen.map(|(_, segment)| segment.id()).collect();
    // Tantivy does not delete a segment's files while its `SegmentMeta` is alive.
    drop(segments);
    if !chosen.is_empty() {
        writer.merge(&chosen).wait()?;
    }
    writer.garbage_collect_files().wait()?;
    Ok(writer.wait_merging_threads()?)
}
