//! What every visible record has to do with a query: by its words, its meaning, its sitting and its date.

use crate::catalog::{Catalog, CatalogRow, Position};
use crate::dates;
use crate::query::Query;
use crate::terms::{query_terms, query_words};
use crate::view::{Named, Postings, View};
use anyhow::Result;
use chrono::DateTime;

/// The share of its weight that a query's word keeps when it names an author. In chat, the records that contain a
/// name are mostly said to that person, not about them.
const NAME_AS_WORD: f32 = 0.5;
/// BM25's k1 and b, for records and for sittings.
const RECORD_BM25: (f32, f32) = (0.9, 0.5);
const SITTING_BM25: (f32, f32) = (1.2, 0.75);

pub(crate) struct Evidence {
    pub words: Vec<String>,
    pub named: Named,
    /// The query's words that name no author.
    pub content: Vec<ContentWord>,
    pub sizes: Sizes,
    /// BM25 by position, where the best is 1, and what that best was.
    pub own: Vec<f32>,
    pub best_own: f32,
    /// By how many standard deviations each record's cosine stands out. NaN for one without a vector.
    pub meaning: Option<Vec<f32>>,
    pub sittings: Vec<SittingEvidence>,
}

pub(crate) struct ContentWord {
    pub terms: Vec<String>,
    pub postings: Postings,
    pub rarity: f32,
}

#[derive(Clone, Default)]
pub(crate) struct SittingEvidence {
    /// BM25 of the sitting taken as one document, where the best is 1.
    pub words: f32,
    /// The sum of the rarities of the content words in it.
    pub held: f32,
    pub best_meaning: f32,
    pub mean_meaning: f32,
    /// How well its day fits the dates in the query, from 0 to 1.
    pub date: f32,
}

impl Evidence {
    /// `cosines` is called only after the words are scored, so that another thread can compute them meanwhile.
    pub fn gather(
        view: &View,
        visible: &[bool],
        query: &Query,
        cosines: impl FnOnce() -> Option<Vec<f32>>,
    ) -> Result<Self> {
        let catalog = view.catalog;
        let words = query_words(query.text);
        let seen = catalog.rows.iter().zip(visible).filter(|(_, is_visible)| **is_visible);
        let mut evidence = Self {
            named: view.named_authors(&words),
            words,
            content: Vec::new(),
            sizes: Sizes::of(catalog, seen.map(|(row, _)| row)),
            own: vec![0.0; catalog.rows.len()],
            best_own: 0.0,
            meaning: None,
            sittings: vec![SittingEvidence::default(); catalog.sittings.len()],
        };
        evidence.score_words(view)?;
        evidence.fit_dates(catalog, query);
        if let Some(cosines) = cosines() {
            evidence.score_meaning(catalog, cosines);
        }
        Ok(evidence)
    }

    fn score_words(&mut self, view: &View) -> Result<()> {
        let sizes = &self.sizes;
        let sitting_count = sizes.sitting_terms.iter().filter(|&&terms| terms > 0.0).count() as f32;
        let mut counts = vec![0.0; self.sittings.len()];
        let mut touched = Vec::new();
        for terms in query_terms(&self.words, self.words.iter()) {
            let postings = view.postings(&terms)?;
            let is_name = self.named.terms.contains(&terms);
            let share = if is_name { NAME_AS_WORD } else { 1.0 };
            let word_rarity = rarity(postings.len(), sizes.records);
            for &(position, count) in &postings {
                let row = &view.catalog.rows[position as usize];
                self.own[position as usize] += share * word_rarity * sizes.saturated(row, count);
                if counts[row.sitting as usize] == 0.0 {
                    touched.push(row.sitting as usize);
                }
                counts[row.sitting as usize] += count as f32;
            }
            let weight = share * rarity(touched.len(), sitting_count);
            for at in touched.drain(..) {
                let relative_length = sizes.sitting_terms[at] * sitting_count / sizes.terms;
                let sitting = &mut self.sittings[at];
                sitting.words += weight * saturated(std::mem::take(&mut counts[at]), relative_length, SITTING_BM25);
                sitting.held += if is_name { 0.0 } else { word_rarity };
            }
            if !is_name {
                self.content.push(ContentWord { terms, postings, rarity: word_rarity });
            }
        }
        self.best_own = best_of(self.own.iter().copied());
        self.own.iter_mut().for_each(|score| *score /= self.best_own);
        let best = best_of(self.sittings.iter().map(|sitting| sitting.words));
        self.sittings.iter_mut().for_each(|sitting| sitting.words /= best);
        Ok(())
    }

    fn fit_dates(&mut self, catalog: &Catalog, query: &Query) {
        let periods = dates::periods(&self.words, query.now.date_naive());
        for (at, &began) in catalog.sittings.iter().enumerate().take_while(|_| !periods.is_empty()) {
            let is_visible = self.sizes.sitting_terms[at] > 0.0;
            if is_visible && let Some(began) = DateTime::from_timestamp(began, 0) {
                let date = began.with_timezone(query.now.offset()).date_naive();
                self.sittings[at].date = periods.iter().map(|period| period.fit(date)).fold(0.0, f32::max);
            }
        }
    }

    fn score_meaning(&mut self, catalog: &Catalog, mut cosines: Vec<f32>) {
        standardise(&mut cosines);
        let mut counts = vec![0.0f32; self.sittings.len()];
        for (row, &meaning) in catalog.rows.iter().zip(&cosines).filter(|(_, meaning)| !meaning.is_nan()) {
            let sitting = &mut self.sittings[row.sitting as usize];
            sitting.best_meaning = sitting.best_meaning.max(meaning);
            sitting.mean_meaning += meaning;
            counts[row.sitting as usize] += 1.0;
        }
        self.sittings.iter_mut().zip(counts).for_each(|(sitting, count)| sitting.mean_meaning /= count.max(1.0));
        self.meaning = Some(cosines);
    }

    /// `None` without an embedder, and for a record that awaits its vector.
    pub fn meaning_at(&self, position: usize) -> Option<f32> {
        self.meaning.as_ref().map(|meaning| meaning[position]).filter(|meaning| !meaning.is_nan())
    }
}

/// How often the record at `position` is listed as having the term.
pub(crate) fn count_at(postings: &Postings, position: Position) -> u32 {
    postings.binary_search_by_key(&position, |(at, _)| *at).map_or(0, |found| postings[found].1)
}

/// How much visible text there is.
pub(crate) struct Sizes {
    pub records: f32,
    terms: f32,
    /// Zero for a sitting with no visible record.
    sitting_terms: Vec<f32>,
}

impl Sizes {
    fn of<'a>(catalog: &Catalog, visible: impl Iterator<Item = &'a CatalogRow>) -> Self {
        let (mut records, mut terms) = (0u32, 0u64);
        let mut sitting_terms = vec![0.0; catalog.sittings.len()];
        for row in visible {
            records += 1;
            terms += u64::from(row.length.max(1));
            sitting_terms[row.sitting as usize] += f32::from(row.length.max(1));
        }
        Self { records: records as f32, terms: terms as f32, sitting_terms }
    }

    /// What a term's count in a record is worth, from 0 to 1.
    pub fn saturated(&self, row: &CatalogRow, count: u32) -> f32 {
        saturated(count as f32, f32::from(row.length) * self.records / self.terms, RECORD_BM25)
    }
}

fn saturated(count: f32, relative_length: f32, (k, b): (f32, f32)) -> f32 {
    count / (count + k * (1.0 - b + b * relative_length))
}

pub(crate) fn rarity(having: usize, among: f32) -> f32 {
    ((among - having as f32 + 0.5) / (having as f32 + 0.5)).ln_1p()
}

/// Never zero, so that it can be divided by.
fn best_of(scores: impl Iterator<Item = f32>) -> f32 {
    scores.fold(1e-9, |best, score| if score > best { score } else { best })
}

/// Turns cosines into z-scores, since embedders differ in how widely their cosines spread. NaN stays NaN.
fn standardise(scores: &mut [f32]) {
    let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
    for score in scores.iter().filter(|score| !score.is_nan()).map(|&score| f64::from(score)) {
        (count, sum, squares) = (count + 1.0, sum + score, squares + score * score);
    }
    let mean = sum / count;
    let factor = (squares / count - mean * mean).sqrt().max(0.01).recip() as f32;
    for score in scores.iter_mut() {
        *score = (*score - mean as f32) * factor;
    }
}
