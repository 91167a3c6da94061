//! The first of two passes: a quick score for every visible record, to choose those that are weighed with care.

use crate::catalog::{Catalog, Position};
use crate::evidence::Evidence;
use crate::marks::Mark;
use crate::terms::asks_when;

// Weights, on a scale where the best match by words scores 1.
const WORDS_BESIDE_MEANING: f32 = 0.7;
/// For each standard deviation by which a record's cosine stands out.
const MEANING: f32 = 0.15;
const SITTING_WORDS: f32 = 0.5;
const SITTING_MEANING: f32 = 0.1;
/// A record gets a share of its neighbours' scores, because an answer seldom repeats its question's words. The
/// shares: of a question just before it, of any other record just before it, and of others within two places.
const FROM_QUESTION: f32 = 0.6;
const FROM_PREVIOUS: f32 = 0.3;
const FROM_NEARBY: f32 = 0.2;
const DATE: f32 = 1.5;
const AUTHOR: f32 = 0.75;
/// For each step of the logarithm of the length, up to about 30 terms.
const LENGTH: f32 = 0.2;
const LONGEST: f32 = 3.5;
/// The first record of a sitting often holds the news that the rest discusses.
const OPENS_SITTING: f32 = 0.1;
const IS_QUESTION: f32 = -0.1;
const STATES_TIME: f32 = 0.1;
const STATES_TIME_ASKED_FOR: f32 = 0.4;

/// The positions of the best `limit` records.
pub(crate) fn shortlist(catalog: &Catalog, visible: &[bool], evidence: &Evidence, limit: usize) -> Vec<Position> {
    let time_word = if asks_when(&evidence.words) { STATES_TIME_ASKED_FOR } else { STATES_TIME };
    // A record that awaits its vector keeps the full weight of its words.
    let own = |at: usize| match evidence.meaning_at(at) {
        Some(meaning) => WORDS_BESIDE_MEANING * evidence.own[at] + MEANING * meaning,
        None => evidence.own[at],
    };
    let matches = |at: usize| evidence.own[at] > 0.0 || evidence.meaning_at(at).is_some();
    let neighbour = |position: Position| Some(position as usize).filter(|&at| visible.get(at) == Some(&true));
    let own_at = |at: Option<usize>| at.map_or(0.0, own);
    let mut best = Best::of(limit);
    for (position, row) in catalog.rows.iter().enumerate() {
        if !visible[position] {
            continue;
        }
        let (before, after) = (neighbour(row.before), neighbour(row.after));
        let earlier = before.and_then(|at| neighbour(catalog.rows[at].before));
        let later = after.and_then(|at| neighbour(catalog.rows[at].after));
        let answers = before.is_some_and(|at| catalog.rows[at].marks.has(Mark::EndsInQuestion));
        let sitting = &evidence.sittings[row.sitting as usize];
        let by_named = evidence.named.authors[row.author as usize].is_some();
        let when = |applies: bool, weight: f32| if applies { weight } else { 0.0 };
        let score = own(position)
            + if answers { FROM_QUESTION } else { FROM_PREVIOUS } * own_at(before)
            + FROM_NEARBY * (own_at(after) + own_at(earlier) + own_at(later))
            + SITTING_WORDS * sitting.words
            + SITTING_MEANING * sitting.best_meaning
            + DATE * sitting.date
            + LENGTH * row.log_length.min(LONGEST)
            + when(by_named, AUTHOR)
            + when(before.is_none(), OPENS_SITTING)
            + when(row.marks.has(Mark::EndsInQuestion), IS_QUESTION)
            + when(row.marks.has(Mark::StatesTime), time_word);
        let is_near_a_match = || [Some(position), before, after, earlier, later].into_iter().flatten().any(matches);
        if score >= best.floor && (sitting.date >= 0.5 || by_named || is_near_a_match()) {
            best.add(position as Position, score);
        }
    }
    best.trim();
    best.scored.into_iter().map(|(position, _)| position).collect()
}

/// The best of the records added so far. Newer ones win ties.
struct Best {
    scored: Vec<(Position, f32)>,
    limit: usize,
    /// A record that scores less cannot be among the best `limit`.
    floor: f32,
}

impl Best {
    fn of(limit: usize) -> Self {
        Self { scored: Vec::new(), limit, floor: f32::NEG_INFINITY }
    }

    fn add(&mut self, position: Position, score: f32) {
        self.scored.push((position, score));
        if self.scored.len() / 2 > self.limit {
            self.trim();
        }
    }

    fn trim(&mut self) {
        self.scored.sort_unstable_by(|one, other| other.1.total_cmp(&one.1).then(other.0.cmp(&one.0)));
        self.scored.truncate(self.limit);
        self.floor = self.scored.last().map_or(f32::INFINITY, |worst| worst.1);
    }
}
