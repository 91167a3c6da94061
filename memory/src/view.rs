//! The part of an index that one search may see. Nothing else is counted, so nothing else can affect a score.

use crate::catalog::{Catalog, Position};
use crate::source::Shelf;
use crate::terms::{name_form, query_terms};
use crate::words::WordIndex;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

/// Records that have a term, each with how often.
pub(crate) type Postings = Vec<(Position, u32)>;

pub(crate) struct View<'a> {
    pub catalog: &'a Catalog,
    on_disk: Option<&'a WordIndex>,
    recent: &'a BTreeMap<String, Postings>,
    open_shelves: Vec<bool>,
    /// How many visible records each of [`Catalog::authors`] has.
    pub by_author: Vec<u32>,
}

/// The authors that a query names.
pub(crate) struct Named {
    /// For each of [`Catalog::authors`], where in the query they are first named.
    pub authors: Vec<Option<usize>>,
    /// The words that name them, and the terms of those.
    pub words: Vec<String>,
    pub terms: Vec<Vec<String>>,
}

impl<'a> View<'a> {
    pub fn new(
        catalog: &'a Catalog,
        on_disk: Option<&'a WordIndex>,
        recent: &'a BTreeMap<String, Postings>,
        may_see: &dyn Fn(Shelf) -> bool,
    ) -> Self {
        let open_shelves: Vec<bool> = catalog.shelves.iter().map(|&shelf| may_see(shelf)).collect();
        let mut by_author = vec![0; catalog.authors.len()];
        for ((_, author), count) in catalog.counts.iter().filter(|((shelf, _), _)| open_shelves[*shelf as usize]) {
            by_author[*author as usize] += count;
        }
        Self { catalog, on_disk, recent, open_shelves, by_author }
    }

    pub fn sees(&self, position: Position) -> bool {
        self.catalog.rows.get(position as usize).is_some_and(|row| self.open_shelves[row.shelf as usize] && !row.erased)
    }

    pub fn size(&self) -> u32 {
        self.by_author.iter().sum()
    }

    /// The visible records that have any of `terms`, in order.
    pub fn postings(&self, terms: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Postings> {
        let mut found = Postings::new();
        for term in terms {
            if let Some(words) = self.on_disk {
                words.postings(term.as_ref(), &mut |position, count| found.push((position, count)))?;
            }
            found.extend(self.recent.get(term.as_ref()).into_iter().flatten());
        }
        found.retain(|(position, _)| self.sees(*position));
        // A stable sort is quick on runs that are in order already.
        found.sort();
        found.dedup_by(|next, kept| {
            kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
            next.0 == kept.0
        });
        Ok(found)
    }

    /// Hidden records' terms are among them, but have no postings.
    pub fn terms_starting(&self, start: &str) -> Result<BTreeSet<String>> {
        let recent = self.recent.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let mut terms = recent.map(|(term, _)| term).take_while(|term| term.starts_with(start)).cloned().collect();
        self.on_disk.map_or(Ok(()), |words| words.add_terms_starting(start, &mut terms))?;
        Ok(terms)
    }

    pub fn named_authors(&self, words: &[String]) -> Named {
        let forms: Vec<_> = words.iter().map(|word| name_form(word)).collect();
        let names = || self.catalog.authors.iter().zip(&self.by_author);
        let place_of = |name: &Vec<String>| forms.iter().position(|form| name.contains(form));
        let authors: Vec<_> = names().map(|(name, count)| (*count > 0).then(|| place_of(name))?).collect();
        let parts: Vec<_> =
            names().zip(&authors).filter(|(_, at)| at.is_some()).flat_map(|((name, _), _)| name).collect();
        let naming = words.iter().zip(&forms).filter(|(_, form)| parts.contains(form));
        let naming: Vec<_> = naming.map(|(word, _)| word.clone()).collect();
        Named { terms: query_terms(words, naming.iter()), words: naming, authors }
    }
}
