//! Scores visible records: their own words and meaning, their neighbours', their sitting's, and what the query says of
//! author and date. Every statistic is taken over visible records alone.

use crate::catalog::{Card, Catalog, Position};
use crate::terms::{asks_when, name_form, query_terms, words_of};
use crate::{Hit, Query, dates};
use anyhow::Result;
use chrono::DateTime;

// Weights, on a scale where the best match by words scores 1.
const WORDS_BESIDE_MEANING: f32 = 0.7;
/// For each standard deviation by which a record's cosine stands out.
const MEANING: f32 = 0.15;
const SITTING_WORDS: f32 = 0.5;
const SITTING_MEANING: f32 = 0.1;
/// The shares of their neighbours' scores that records get: an answer seldom repeats its question's words.
const FROM_QUESTION: f32 = 0.6;
const FROM_PREVIOUS: f32 = 0.3;
const FROM_NEARBY: f32 = 0.2;
const DATE: f32 = 1.5;
const AUTHOR: f32 = 0.75;
/// For each step of the logarithm of the length, up to about 30 terms.
const LENGTH: f32 = 0.2;
const LONGEST: f32 = 3.5;
/// People open a sitting with their news.
const OPENS_SITTING: f32 = 0.1;
const IS_QUESTION: f32 = -0.1;
const STATES_TIME: f32 = 0.1;
const STATES_TIME_ASKED_FOR: f32 = 0.4;
/// In talk, an author's name mostly stands in what others say to them.
const NAME_AS_WORD: f32 = 0.5;
/// BM25's k1 and b, for records and for sittings.
const RECORD_BM25: (f32, f32) = (0.9, 0.5);
const SITTING_BM25: (f32, f32) = (1.2, 0.75);

/// A longer query is a document; its first words say enough.
const MAX_QUERY_WORDS: usize = 200;

type Postings<'a> = dyn Fn(&str, &mut Vec<(Position, u32)>) -> Result<()> + 'a;

/// `cosines` is asked once the words are scored, so that both can be worked out at the same time.
pub(crate) fn rank(
    catalog: &Catalog,
    visible: &[bool],
    query: &Query,
    postings: &Postings,
    cosines: impl FnOnce() -> Option<Vec<f32>>,
) -> Result<Vec<Hit>> {
    let mut words = words_of(query.text);
    words.truncate(MAX_QUERY_WORDS);
    let seen = || catalog.cards.iter().enumerate().filter(|(position, _)| visible[*position]);
    let sizes = Sizes::of(catalog, seen().map(|(_, card)| card));
    let named = named_authors(catalog, &sizes, &words);
    let (mut own, mut sittings) = bm25(catalog, &sizes, &query_terms(&words, words.iter()), postings, &named)?;
    let mut matches: Vec<bool> = own.iter().map(|&score| score > 0.0).collect();
    scale_to_best(&mut own, 1.0);
    scale_to_best(&mut sittings, SITTING_WORDS);
    if let Some(mut cosines) = cosines() {
        standardise(&mut cosines);
        let mut best_of_sitting = vec![0.0f32; sittings.len()];
        // A record that awaits its vector keeps the full weight of its words.
        for (position, card) in seen().filter(|(position, _)| !cosines[*position].is_nan()) {
            own[position] = WORDS_BESIDE_MEANING * own[position] + MEANING * cosines[position];
            matches[position] = true;
            let best = &mut best_of_sitting[card.sitting as usize];
            if cosines[position] > *best {
                *best = cosines[position];
            }
        }
        for (score, best) in sittings.iter_mut().zip(best_of_sitting) {
            *score += SITTING_MEANING * best;
        }
    }
    let date_fits = date_fits(catalog, &sizes, &words, query);
    let time_word = if asks_when(&words) { STATES_TIME_ASKED_FOR } else { STATES_TIME };

    let neighbour = |position: Position| Some(position as usize).filter(|&at| visible.get(at) == Some(&true));
    let own_at = |at: Option<usize>| at.map_or(0.0, |at| own[at]);
    let mut best = Best::of(query.limit);
    for (position, card) in catalog.cards.iter().enumerate() {
        if !visible[position] {
            continue;
        }
        let (before, after) = (neighbour(card.before), neighbour(card.after));
        let earlier = before.and_then(|at| neighbour(catalog.cards[at].before));
        let later = after.and_then(|at| neighbour(catalog.cards[at].after));
        let answers = before.is_some_and(|at| catalog.cards[at].is_question);
        let date_fit = date_fits[card.sitting as usize];
        let by_named = named.authors[card.author as usize];
        let when = |applies: bool, weight: f32| if applies { weight } else { 0.0 };
        let score = own[position]
            + if answers { FROM_QUESTION } else { FROM_PREVIOUS } * own_at(before)
            + FROM_NEARBY * (own_at(after) + own_at(earlier) + own_at(later))
            + sittings[card.sitting as usize]
            + DATE * date_fit
            + LENGTH * card.log_length.min(LONGEST)
            + when(by_named, AUTHOR)
            + when(before.is_none(), OPENS_SITTING)
            + when(card.is_question, IS_QUESTION)
            + when(card.states_time, time_word);
        let is_near_a_match =
            || [Some(position), before, after, earlier, later].into_iter().flatten().any(|at| matches[at]);
        if score >= best.floor && (date_fit >= 0.5 || by_named || is_near_a_match()) {
            best.add(Hit { id: card.id, score });
        }
    }
    Ok(best.in_order())
}

/// The best of the hits added so far. Newer records win ties.
struct Best {
    hits: Vec<Hit>,
    limit: usize,
    /// `limit` hits score at least this.
    floor: f32,
}

impl Best {
    fn of(limit: usize) -> Self {
        Self { hits: Vec::new(), limit, floor: f32::NEG_INFINITY }
    }

    fn add(&mut self, hit: Hit) {
        self.hits.push(hit);
        if self.hits.len() / 2 > self.limit {
            self.trim();
        }
    }

    fn trim(&mut self) {
        self.hits.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(b.id.cmp(&a.id)));
        self.hits.truncate(self.limit);
        self.floor = self.hits.last().map_or(f32::INFINITY, |worst| worst.score);
    }

    fn in_order(mut self) -> Vec<Hit> {
        self.trim();
        self.hits
    }
}

/// How much visible text there is, and whose.
struct Sizes {
    records: f32,
    terms: f32,
    /// Zero for a sitting with no visible record.
    sitting_terms: Vec<f32>,
    authors: Vec<bool>,
}

impl Sizes {
    fn of<'a>(catalog: &Catalog, visible: impl Iterator<Item = &'a Card>) -> Self {
        let (mut records, mut terms) = (0u32, 0u64);
        let mut sitting_terms = vec![0.0; catalog.sittings.len()];
        let mut authors = vec![false; catalog.authors.len()];
        for card in visible {
            records += 1;
            terms += u64::from(card.length.max(1));
            sitting_terms[card.sitting as usize] += f32::from(card.length.max(1));
            authors[card.author as usize] = true;
        }
        Self { records: records as f32, terms: terms as f32, sitting_terms, authors }
    }
}

struct Named {
    authors: Vec<bool>,
    /// The terms of the words that named them.
    terms: Vec<Vec<String>>,
}

fn named_authors(catalog: &Catalog, sizes: &Sizes, words: &[String]) -> Named {
    let forms: Vec<_> = words.iter().map(|word| name_form(word)).collect();
    let is_named = |name: &Vec<String>| name.iter().any(|part| forms.contains(part));
    let authors: Vec<bool> =
        catalog.authors.iter().zip(&sizes.authors).map(|(name, &seen)| seen && is_named(name)).collect();
    let parts: Vec<_> =
        catalog.authors.iter().zip(&authors).filter(|(_, named)| **named).flat_map(|(name, _)| name).collect();
    let naming = words.iter().zip(&forms).filter(|(_, form)| parts.contains(form)).map(|(word, _)| word);
    Named { terms: query_terms(words, naming), authors }
}

/// BM25 of each record, and of each sitting taken as one document.
fn bm25(
    catalog: &Catalog,
    sizes: &Sizes,
    words: &[Vec<String>],
    postings: &Postings,
    named: &Named,
) -> Result<(Vec<f32>, Vec<f32>)> {
    let saturated =
        |count: f32, relative_length: f32, (k, b): (f32, f32)| count / (count + k * (1.0 - b + b * relative_length));
    let rarity = |having: usize, among: f32| ((among - having as f32 + 0.5) / (having as f32 + 0.5)).ln_1p();
    let sitting_count = sizes.sitting_terms.iter().filter(|&&terms| terms > 0.0).count() as f32;
    let mut records = vec![0.0; catalog.cards.len()];
    let mut sittings = vec![0.0; catalog.sittings.len()];
    let mut found = Vec::new();
    let mut counts = vec![0.0; sittings.len()];
    let mut touched = Vec::new();
    for terms in words {
        found.clear();
        for term in terms.iter() {
            postings(term, &mut found)?;
        }
        let share = if named.terms.contains(terms) { NAME_AS_WORD } else { 1.0 };
        let weight = share * rarity(found.len(), sizes.records);
        for &(position, count) in &found {
            let card = &catalog.cards[position as usize];
            let relative_length = f32::from(card.length) * sizes.records / sizes.terms;
            records[position as usize] += weight * saturated(count as f32, relative_length, RECORD_BM25);
            if counts[card.sitting as usize] == 0.0 {
                touched.push(card.sitting as usize);
            }
            counts[card.sitting as usize] += count as f32;
        }
        let weight = share * rarity(touched.len(), sitting_count);
        for sitting in touched.drain(..) {
            let relative_length = sizes.sitting_terms[sitting] * sitting_count / sizes.terms;
            sittings[sitting] +=
                weight * saturated(std::mem::take(&mut counts[sitting]), relative_length, SITTING_BM25);
        }
    }
    Ok((records, sittings))
}

fn date_fits(catalog: &Catalog, sizes: &Sizes, words: &[String], query: &Query) -> Vec<f32> {
    let periods = dates::periods(words, query.now.date_naive());
    let fit = |(&began, &terms): (&i64, &f32)| {
        let began = DateTime::from_timestamp(began, 0).filter(|_| terms > 0.0)?;
        let date = began.with_timezone(query.now.offset()).date_naive();
        periods.iter().map(|period| period.fit(date)).reduce(f32::max)
    };
    if periods.is_empty() {
        return vec![0.0; catalog.sittings.len()];
    }
    catalog.sittings.iter().zip(&sizes.sitting_terms).map(|sitting| fit(sitting).unwrap_or(0.0)).collect()
}

fn scale_to_best(scores: &mut [f32], weight: f32) {
    let best = scores.iter().fold(f32::MIN_POSITIVE, |best, &score| if score > best { score } else { best });
    let factor = weight / best;
    for score in scores.iter_mut() {
        *score *= factor;
    }
}

/// To z-scores, since embedders differ in how widely their cosines spread. NaN stays NaN.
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
