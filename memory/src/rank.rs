//! The second of two passes: weighs the shortlisted records by many signals. `docs/performance.md` says how the weights
//! were fitted. They were fitted together, so one may be negative only because another counts the same thing too.

use crate::catalog::{CatalogRow, Position};
use crate::evidence::{Evidence, count_at, rarity};
use crate::marks::Mark;
use crate::query::Hit;
use crate::terms::{asked, asks_for_a_name, asks_when, start_of};
use crate::view::{Postings, View};
use anyhow::Result;

/// How many records the first pass hands on.
pub(crate) const SHORTLIST: usize = 120;
/// Words that begin with the same so many letters count as related: "adopt" and "adoptive".
const RELATED_LETTERS: usize = 5;
/// A record that awaits its vector is taken to stand out by meaning this many times as far as it does by words.
const MEANING_OF_WORDS: f32 = 3.0;

/// A signal's weight by words alone, its weight with an embedder, and its value for one record.
type Signal = (f32, f32, f32);

pub(crate) fn rank(view: &View, evidence: &Evidence, shortlist: &[Position], limit: usize) -> Result<Vec<Hit>> {
    let scales = Scales::new(view, evidence)?;
    let weigh = |(by_words, with_meaning, value): Signal| {
        value * if evidence.meaning.is_some() { with_meaning } else { by_words }
    };
    let hit = |&position: &Position| {
        let window = Window::around(view, position);
        let signals =
            scales.of_words(&window).into_iter().chain(scales.of_meaning(&window)).chain(scales.of_kind(&window));
        Hit { id: window.row.id, score: signals.map(weigh).sum() }
    };
    let mut hits: Vec<_> = shortlist.iter().map(hit).collect();
    hits.sort_unstable_by(|one, other| other.score.total_cmp(&one.score).then(other.id.cmp(&one.id)));
    hits.truncate(limit);
    Ok(hits)
}

/// A record with its visible neighbours in its sitting, the nearest first.
struct Window<'a> {
    position: Position,
    row: &'a CatalogRow,
    before: Vec<Position>,
    after: Vec<Position>,
    previous: Option<&'a CatalogRow>,
}

impl<'a> Window<'a> {
    fn around(view: &View<'a>, position: Position) -> Self {
        let rows = &view.catalog.rows;
        let walk = |step: fn(&CatalogRow) -> Position| -> Vec<_> {
            let next = |at: &Position| Some(step(&rows[*at as usize])).filter(|next| view.sees(*next));
            std::iter::successors(next(&position), next).collect()
        };
        let (before, after) = (walk(|row| row.before), walk(|row| row.after));
        let previous = before.first().map(|at| &rows[*at as usize]);
        Self { position, row: &rows[position as usize], before, after, previous }
    }

    fn follows(&self, mark: Mark) -> f32 {
        self.previous.is_some_and(|row| row.marks.has(mark)).into()
    }

    fn span(&self, before: usize, after: usize) -> Vec<Position> {
        self.before.iter().take(before).chain(self.after.iter().take(after)).chain([&self.position]).copied().collect()
    }
}

/// What the signals need besides the evidence, worked out once for a query.
struct Scales<'a> {
    view: &'a View<'a>,
    evidence: &'a Evidence,
    /// For each content word, the records that only ask about it.
    asking: Vec<Postings>,
    /// For each content word, the records with it or a related word.
    related: Vec<Postings>,
    /// Of the content words that any visible record has.
    total_rarity: f32,
    first_name_at: Option<usize>,
    asks_when: f32,
    asks_for_a_name: f32,
}

impl<'a> Scales<'a> {
    fn new(view: &'a View, evidence: &'a Evidence) -> Result<Self> {
        let (mut asking, mut related) = (Vec::new(), Vec::new());
        for word in &evidence.content {
            asking.push(view.postings(word.terms.iter().map(|term| asked(term)))?);
            let mut terms = Vec::new();
            for (term, start) in word.terms.iter().filter_map(|term| Some((term, start_of(term, RELATED_LETTERS)?))) {
                terms.extend(view.terms_starting(start)?);
                terms.extend(start_of(term, RELATED_LETTERS - 1).filter(|shorter| *shorter != start).map(String::from));
            }
            related.push(view.postings(terms)?);
        }
        let held = evidence.content.iter().filter(|word| !word.postings.is_empty());
        Ok(Self {
            view,
            evidence,
            asking,
            related,
            total_rarity: held.map(|word| word.rarity).sum::<f32>().max(1e-9),
            first_name_at: evidence.named.authors.iter().flatten().min().copied(),
            asks_when: asks_when(&evidence.words).into(),
            asks_for_a_name: asks_for_a_name(&evidence.words).into(),
        })
    }

    fn of_words(&self, window: &Window) -> [Signal; 15] {
        let Window { position, row, before, after, .. } = window;
        let own = |at: Option<&Position>| at.map_or(0.0, |at| self.evidence.own[*at as usize]);
        let sitting = &self.evidence.sittings[row.sitting as usize];
        [
            (2.21, 1.70, own(Some(position))),
            (0.96, 1.00, own(Some(position)) * self.asks_when),
            (3.30, 2.75, self.by_related_words(*position)),
            (-0.28, -0.45, (self.coverage(&[*position]) > 0.0).into()),
            // An answer seldom repeats its question's words.
            (-0.59, -0.83, self.by_questions(*position)),
            (1.59, 1.18, before.first().map_or(0.0, |at| self.by_questions(*at))),
            (0.66, 0.27, own(before.first()) * window.follows(Mark::EndsInQuestion)),
            // One matter is spread over several messages.
            (0.43, 0.21, own(before.get(1))),
            (0.35, 0.27, own(before.get(2)) + own(before.get(3))),
            (0.67, 0.50, own(after.first())),
            (0.44, 0.28, own(after.get(1))),
            (1.77, 1.63, self.coverage(&window.span(2, 0))),
            (1.52, 1.37, self.coverage(&window.span(4, 2))),
            (-0.77, -0.77, sitting.held / self.total_rarity),
            (1.53, 1.22, sitting.words),
        ]
    }

    fn of_meaning(&self, window: &Window) -> [Signal; 6] {
        let meaning = |at: &Position| {
            self.evidence.meaning_at(*at as usize).unwrap_or(MEANING_OF_WORDS * self.evidence.own[*at as usize])
        };
        let (own, previous) = (meaning(&window.position), window.before.first().map_or(0.0, meaning));
        let sitting = &self.evidence.sittings[window.row.sitting as usize];
        [
            (0.0, 0.74, own),
            (0.0, -0.50, (own - 1.0).max(0.0)),
            (0.0, 0.06, previous),
            (0.0, 0.05, previous * window.follows(Mark::EndsInQuestion)),
            (0.0, 0.42, sitting.best_meaning),
            (0.0, -0.36, sitting.mean_meaning),
        ]
    }

    /// Who wrote it and when, and whether it looks like news.
    fn of_kind(&self, window: &Window) -> [Signal; 15] {
        let has = |mark| f32::from(window.row.marks.has(mark));
        let named_at = self.evidence.named.authors[window.row.author as usize];
        let date = self.evidence.sittings[window.row.sitting as usize].date;
        [
            (0.75, 0.78, named_at.is_some().into()),
            (1.16, 1.11, (named_at.is_some() && named_at == self.first_name_at).into()),
            (5.47, 5.25, date),
            (0.17, 0.15, has(Mark::StatesTime)),
            (1.31, 1.30, has(Mark::StatesTime) * self.asks_when),
            (1.07, 0.83, has(Mark::StatesTime) * date),
            (1.57, 1.60, has(Mark::HasName) * self.asks_for_a_name),
            (0.60, 0.73, has(Mark::HasDetail)),
            (0.15, 0.23, has(Mark::SaysMe)),
            (0.00, 0.08, has(Mark::SaysYou)),
            (-0.29, -0.37, has(Mark::EndsInQuestion)),
            (-0.18, -0.15, has(Mark::HasQuestion)),
            (0.25, 0.21, window.follows(Mark::HasQuestion)),
            (0.54, 0.45, window.before.is_empty().into()),
            (-0.12, -0.18, (window.before.len() as f32).ln_1p()),
        ]
    }

    /// How much of the query these records hold between them, from 0 to 1.
    fn coverage(&self, records: &[Position]) -> f32 {
        let words = self.evidence.content.iter();
        let held = words.filter(|word| records.iter().any(|at| count_at(&word.postings, *at) > 0));
        held.map(|word| word.rarity).sum::<f32>() / self.total_rarity
    }

    /// The part of a record's score by words that comes from its questions.
    fn by_questions(&self, position: Position) -> f32 {
        let words = self.evidence.content.iter().zip(&self.asking);
        words.map(|(word, asking)| word.rarity * self.worth(asking, position)).sum()
    }

    /// The score of words that are only related to those of the query.
    fn by_related_words(&self, position: Position) -> f32 {
        let words = self.evidence.content.iter().zip(&self.related);
        let missing = words.filter(|(word, _)| count_at(&word.postings, position) == 0);
        missing
            .map(|(_, related)| rarity(related.len(), self.evidence.sizes.records) * self.worth(related, position))
            .sum()
    }

    fn worth(&self, postings: &Postings, position: Position) -> f32 {
        let row = &self.view.catalog.rows[position as usize];
        self.evidence.sizes.saturated(row, count_at(postings, position)) / self.evidence.best_own.max(1.0)
    }
}
