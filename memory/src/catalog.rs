//! What ranking needs to know about every record, kept in memory in id order.

use crate::Shelf;
use crate::terms::{name_form, words_of};
use std::collections::HashMap;

/// A record's place in the catalog.
pub(crate) type Position = u32;
pub(crate) const NOWHERE: Position = Position::MAX;

/// A sitting ends after this much silence, or when it has grown too long to be about one thing.
const SITTING_GAP_SECONDS: i64 = 3600;
const SITTING_MAX_RECORDS: u32 = 100;

/// A record without its text.
pub(crate) struct Facts<'a> {
    pub id: i64,
    pub shelf: Shelf,
    pub thread: i64,
    pub time: i64,
    pub author: &'a str,
    pub length: u16,
    pub is_question: bool,
    pub states_time: bool,
}

pub(crate) struct Card {
    pub id: i64,
    /// Index into [`Catalog::shelves`].
    pub shelf: u32,
    /// Index into [`Catalog::authors`].
    pub author: u32,
    /// Index into [`Catalog::sittings`].
    pub sitting: u32,
    /// Neighbours within the sitting.
    pub before: Position,
    pub after: Position,
    pub log_length: f32,
    pub length: u16,
    pub is_question: bool,
    pub states_time: bool,
    pub erased: bool,
}

struct ThreadEnd {
    last: Position,
    time: i64,
    sitting_records: u32,
}

#[derive(Default)]
pub(crate) struct Catalog {
    pub cards: Vec<Card>,
    pub shelves: Vec<Shelf>,
    /// The words of each author's name.
    pub authors: Vec<Vec<String>>,
    /// When each sitting began.
    pub sittings: Vec<i64>,
    shelf_numbers: HashMap<Shelf, u32>,
    author_numbers: HashMap<String, u32>,
    threads: HashMap<i64, ThreadEnd>,
}

impl Catalog {
    pub fn push(&mut self, facts: &Facts) -> Position {
        let position = self.cards.len() as Position;
        let continued = self.threads.get(&facts.thread).filter(|end| {
            (facts.time - end.time).abs() <= SITTING_GAP_SECONDS && end.sitting_records < SITTING_MAX_RECORDS
        });
        let (before, sitting, sitting_records) = match continued {
            Some(end) => {
                let previous = &mut self.cards[end.last as usize];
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
        self.cards.push(Card {
            id: facts.id,
            shelf,
            author,
            sitting,
            before,
            after: NOWHERE,
            log_length: f32::from(facts.length).ln_1p(),
            length: facts.length,
            is_question: facts.is_question,
            states_time: facts.states_time,
            erased: false,
        });
        position
    }

    pub fn position(&self, id: i64) -> Option<usize> {
        self.cards.binary_search_by_key(&id, |card| card.id).ok()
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
