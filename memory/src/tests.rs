use crate::{Entry, Files, Hit, Index, Query, Shelf, Source};
use anyhow::Result;
use circlet_core::testing::seeded;
use proptest::prelude::*;

const OPEN: Shelf = Shelf(0);
const HIDDEN: Shelf = Shelf(1);
const DAY: i64 = 86_400;

#[derive(Clone, Debug, Default)]
struct Log {
    entries: Vec<Entry>,
    erased: Vec<i64>,
}

impl Source for Log {
    fn name(&self) -> Result<String> {
        Ok("log".into())
    }

    fn last_id(&self) -> Result<i64> {
        Ok(self.entries.len() as i64)
    }

    fn entries_after(&self, id: i64, limit: usize) -> Result<Vec<Entry>> {
        let kept = self.entries.iter().filter(|entry| entry.id > id && !self.erased.contains(&entry.id));
        Ok(kept.take(limit).cloned().collect())
    }

    fn erased(&self, skip: usize) -> Result<Vec<i64>> {
        Ok(self.erased[skip..].into())
    }
}

impl Log {
    /// One thread, of records with their shelf, day, author and text.
    fn of<'a>(records: impl IntoIterator<Item = (Shelf, i64, &'a str, &'a str)>) -> Self {
        let entry = |((shelf, day, author, text), id): ((Shelf, i64, &str, &str), i64)| Entry {
            id,
            shelf,
            thread: 1,
            time: day * DAY,
            author: author.into(),
            text: text.into(),
        };
        Self { entries: records.into_iter().zip(1..).map(entry).collect(), erased: Vec::new() }
    }

    fn search(&self, files: &Files, text: &str, vector: Option<&[f32]>) -> Vec<Hit> {
        let mut index = Index::open(files, self).unwrap();
        index.refresh(files, self).unwrap();
        let now = chrono::DateTime::from_timestamp(100 * DAY, 0).unwrap().into();
        index.search(&Query { text, vector, now, limit: 100 }, &|shelf| shelf == OPEN).unwrap()
    }

    fn strong_matches(&self, files: &Files, text: &str) -> Vec<i64> {
        let mut index = Index::default();
        index.refresh(files, self).unwrap();
        index.strong_matches(text, 10, &|shelf| shelf == OPEN).unwrap()
    }
}

fn scratch() -> (tempfile::TempDir, Files) {
    let folder = tempfile::tempdir().unwrap();
    let files = Files::new(folder.path(), Some("test"));
    (folder, files)
}

fn sentence() -> impl Strategy<Value = String> {
    let word = prop::sample::select(vec!["boat", "boats", "red", "oar", "yesterday", "лодка", "boatman", "the", "?"]);
    prop::collection::vec(word, 1..6).prop_map(|words| words.join(" "))
}

#[test]
fn each_signal_brings_its_record_to_the_top() {
    let log = Log::of([
        (OPEN, 10, "Bosun", "the paint is blue"),
        (OPEN, 20, "Cook", "the paint is red"),
        (OPEN, 30, "Bosun", "the paint came last week"),
        (OPEN, 40, "Cook", "where is the anchor?"),
        (OPEN, 40, "Bosun", "under a tarpaulin in the big shed"),
        (OPEN, 99, "Bosun", "the paint is green"),
    ]);
    let (_folder, files) = scratch();
    for (query, expected) in [
        ("what did Cook say of paint", 2),
        ("the paint on 11 January 1970", 1),
        ("the paint yesterday", 6),
        ("when was there paint", 3),
        ("where does Bosun keep the anchor", 5),
    ] {
        assert_eq!(log.search(&files, query, None)[0].id, expected, "{query}");
    }
}

#[test]
fn what_a_hidden_record_says_changes_no_score() {
    let (_folder, files) = scratch();
    let record = (any::<bool>(), 0..3i64, sentence(), sentence());
    seeded(200, (prop::collection::vec(record, 1..20), sentence()), |(records, query)| {
        let [one, other] = [false, true].map(|is_swapped| {
            Log::of(records.iter().map(|(is_hidden, day, text, other)| match is_hidden {
                true if is_swapped => (HIDDEN, *day, "boat", other.as_str()),
                true => (HIDDEN, *day, "a", text.as_str()),
                false => (OPEN, *day, "a", text.as_str()),
            }))
        });
        let hits = one.search(&files, &query, None);
        assert_eq!(hits, other.search(&files, &query, None));
        assert_eq!(one.strong_matches(&files, &query), other.strong_matches(&files, &query));
        assert!(hits.iter().all(|hit| !records[hit.id as usize - 1].0));
    });
}

#[test]
fn a_record_scores_the_same_before_and_after_it_reaches_the_disk() {
    let records = prop::collection::vec((0..3i64, sentence()), 1..20);
    seeded(10, (records, any::<prop::sample::Index>(), sentence()), |(records, written, query)| {
        let log = Log::of(records.iter().map(|(day, text)| (OPEN, *day, "a", text.as_str())));
        let (_folder, files) = scratch();
        let from_the_source = log.search(&files, &query, None);
        let earlier = Log { entries: log.entries[..=written.index(records.len())].into(), erased: Vec::new() };
        files.update(&earlier, &mut |_| ()).unwrap();
        assert_eq!(log.search(&files, &query, None), from_the_source);
    });
}

#[test]
fn a_vector_finds_its_record_until_that_is_erased_and_then_is_gone_from_the_file() {
    let mut log = Log::of([(OPEN, 1, "a", "x"), (OPEN, 2, "a", "y"), (OPEN, 3, "a", "z")]);
    let (folder, files) = scratch();
    let vectors = vec![(1, vec![1.0, 0.0]), (2, vec![0.0, -1.0]), (3, vec![1.0, 1.0])];
    files.add_vectors(&log, 0, vectors).unwrap();
    let holds_it = || std::fs::read(folder.path().join("test.vectors")).unwrap().contains(&(-127i8).cast_unsigned());
    assert!(log.search(&files, "other words", Some(&[0.1, -1.0]))[0].id == 2 && holds_it());

    log.erased.push(2);
    files.update(&log, &mut |_| ()).unwrap();
    assert!(log.search(&files, "y", Some(&[0.1, -1.0])).iter().all(|hit| hit.id != 2) && !holds_it());
}

#[test]
fn a_strong_match_is_two_words_or_a_word_and_its_author() {
    let log = Log::of([
        (OPEN, 1, "Bosun", "I named the dinghy Puffin"),
        (OPEN, 2, "Cook", "Я назвал лодку Тупик"),
        (OPEN, 3, "Cook", "猫の名前はタマです"),
        (HIDDEN, 4, "Cook", "the safe has a code"),
    ]);
    let (_folder, files) = scratch();
    for (text, expected) in [
        ("What is my dinghy named?", &[1][..]),
        ("Has Bosun a dinghy?", &[1]),
        ("Как я назвал свою лодку?", &[2]),
        ("私の猫の名前は？", &[3]),
        ("Draw a dinghy", &[]),
        ("Has Cook a dinghy?", &[]),
        ("明日は晴れですか", &[]),
        ("the code of the safe", &[]),
    ] {
        assert_eq!(log.strong_matches(&files, text), expected, "{text}");
    }
}

#[test]
fn in_a_large_store_a_strong_match_needs_rarer_words() {
    let told = [(OPEN, 1, "a", "good weather for the regatta"), (OPEN, 1, "a", "a bronze sextant")];
    let chatter = ["good morning", "what weather"].into_iter().cycle().map(|text| (OPEN, 2, "a", text));
    let (_folder, files) = scratch();
    for (size, by_common_words) in [(100, &[1][..]), (1000, &[])] {
        let log = Log::of(told.into_iter().chain(chatter.clone().take(size)));
        assert_eq!(log.strong_matches(&files, "is the weather good?"), by_common_words);
        assert_eq!(log.strong_matches(&files, "is the sextant bronze?"), [2]);
    }
}
