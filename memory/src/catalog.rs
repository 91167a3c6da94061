//! What ranking needs to know about every record, kept in memory in id order.
//!
//! A *sitting* is a run of records in one thread without a long pause: roughly one conversation about one thing.

use crate::marks::Marks;
use crate::source::Shelf;
use crate::terms::{name_form, words_of};
use std::collections::HashMap;

/// A record's place in the catalog.
pub(crate) type Position = u32;
/// Stands for no record. It takes half the room of an `Option`.
pub(crate) const NOWHERE: Position = Position::MAX;

/// A sitting ends after this much silence, or when it has grown too long to be about one thing.
const SITTING_GAP_SECONDS: i64 = 3600;
const SITTING_MAX_RECORDS: u32 = 100;

/// A record without its text.
pub(crate) struct RecordFacts<'a> {
    pub id: i64,
    pub shelf: Shelf,
    pub thread: i64,
    pub time: i64,
    pub author: &'a str,
    /// The number of its terms.
    pub length: u16,
    pub marks: Marks,
}

pub(crate) struct CatalogRow {
    pub id: i64,
    /// Index into [`Catalog::shelves`].
    pub shelf: u32,
    /// Index into [`Catalog::authors`].
    pub author: u32,
    /// Index into [`Catalog::sittings`].
    pub sitting: u32,
    /// The previous and the next record of the sitting, or [`NOWHERE`].
    pub before: Position,
    pub after: Position,
    pub log_length: f32,
    pub length: u16,
    pub marks: Marks,
    pub erased: bool,
}

/// The latest record of a thread, and how many records its sitting has.
struct ThreadEnd {
    last: Position,
    time: i64,
    sitting_records: u32,
}

#[derive(Default)]
pub(crate) struct Catalog {
    pub rows: Vec<CatalogRow>,
    pub shelves: Vec<Shelf>,
    /// The words of each author's name.
    pub authors: Vec<Vec<String>>,
    /// When each sitting began.
    pub sittings: Vec<i64>,
    /// How many records each author has on each shelf, by the numbers of the shelf and the author.
    pub counts: HashMap<(u32, u32), u32>,
    shelf_numbers: HashMap<Shelf, u32>,
    author_numbers: HashMap<String, u32>,
    threads: HashMap<i64, ThreadEnd>,
}

impl Catalog {
    pub fn push(&mut self, facts: &RecordFacts) -> Position {
        let position = self.rows.len() as Position;
        let continued = self.threads.get(&facts.thread).filter(|end| {
            (facts.time - end.time).abs() <= SITTING_GAP_SECONDS && end.sitting_records < SITTING_MAX_RECORDS
        });
        let (before, sitting, sitting_records) = match continued {
            Some(end) => {
                let previous = &mut self.rows[end.last as usize];
                previous.after = position;
                (end.last, previous.sitting, end.sitting_records + 1)
            }
            None => {
                self.sittings.push(facts.time);
                (NOWHERE, self.sittings.len() as u32 - 1, 1)
            }
        };
        self.threads.insert(facts.thread, ThreadEnd { last: position, time: facts.time, sitting_records });
        let shelf = *self.shelf_numbers.entry(facts.shelf).or_insert_with(|| {
            self.shelves.push(facts.shelf);
            self.shelves.len() as u32 - 1
        });
        let author = self.author_number(facts.author);
        *self.counts.entry((shelf, author)).or_default() += 1;
        self.rows.push(CatalogRow {
            id: facts.id,
            shelf,
            author,
            sitting,
            before,
            after: NOWHERE,
            log_length: f32::from(facts.length).ln_1p(),
            length: facts.length,
            marks: facts.marks,
            erased: false,
        });
        position
    }

    pub fn position(&self, id: i64) -> Option<usize> {
        self.rows.binary_search_by_key(&id, |row| row.id).ok()
    }

    pub fn erase(&mut self, id: i64) {
        let Some(position) = self.position(id) else { return };
        let row = &mut self.rows[position];
        if !std::mem::replace(&mut row.erased, true) {
            self.counts.entry((row.shelf, row.author)).and_modify(|count| *count -= 1);
        }
    }

    fn author_number(&mut self, name: &str) -> u32 {
        if let Some(&number) = self.author_numbers.get(name) {
            return number;
        }
        let number = self.authors.len() as u32;
        self.authors.push(words_of(name).iter().filter(|word| word.len() > 1).map(|word| name_form(word)).collect());
        self.author_numbers.insert(name.into(), number);
        number
    }
}
