//! Finds the records that share more with a message than chance would explain: two of its words, and the larger the
//! store, the rarer ones.

use crate::language::LANGUAGES;
use crate::terms::{most_words, query_terms, query_words, share_of_word};
use crate::view::View;
use anyhow::Result;

const LEAST_WORDS: f32 = 2.0;
/// How many records may be expected to hold the same words by chance, times the size of the store: 20 among 500
/// records, and a tenth of one among 100,000.
const CHANCE_TIMES_SIZE: f64 = 10_000.0;
/// A message with more pairs of words than this has more chances, and each must be that much smaller.
const USUAL_PAIRS: f64 = 15.0;

#[derive(Clone, Copy)]
pub(crate) enum Strength {
    BeyondChance,
    /// One shared word is enough, unless another record shares more than twice as many.
    Any,
}

/// The ids, the least likely match first.
pub(crate) fn matches(view: &View, text: &str, limit: usize, strength: Strength) -> Result<Vec<i64>> {
    let words = match strength {
        Strength::BeyondChance => without_courtesy(text),
        Strength::Any => query_words(text),
    };
    let (groups, named) = (query_terms(&words, words.iter()), view.named_authors(&words));
    let size = f64::from(view.size());
    let pairs = (groups.len() * groups.len().saturating_sub(1) / 2) as f64;
    let most = CHANCE_TIMES_SIZE / size / (pairs / USUAL_PAIRS).max(1.0);
    // For each word that a record holds: how much of a word it is, the share of records that hold it, and whether it
    // names an author.
    let mut held = Vec::new();
    for terms in groups.iter().filter(|terms| share_of_word(&terms[0]) > 0.0) {
        let found = view.postings(terms)?;
        let word = (share_of_word(&terms[0]), found.len() as f64 / size, named.terms.contains(terms));
        held.extend(found.iter().map(|(position, _)| (*position, word)));
    }
    held.sort_by_key(|(position, _)| *position);
    let mut strong = Vec::new();
    for of_record in held.chunk_by(|one, next| one.0 == next.0) {
        let row = &view.catalog.rows[of_record[0].0 as usize];
        let (mut count, mut expected, mut has_name) = (0.0, size, false);
        for (_, (amount, share, is_name)) in of_record {
            (count, expected, has_name) = (count + amount, expected * share, has_name || *is_name);
        }
        // A record holds its author's name too.
        if !has_name && named.authors[row.author as usize].is_some() {
            (count, expected) = (count + 1.0, expected * f64::from(view.by_author[row.author as usize]) / size);
        }
        if matches!(strength, Strength::Any) || count >= LEAST_WORDS && expected <= most {
            strong.push((expected, row.id, count));
        }
    }
    if let Strength::Any = strength {
        let best = strong.iter().map(|(.., count)| *count).fold(0.0, f32::max);
        strong.retain(|(.., count)| *count >= best / 2.0);
    }
    strong.sort_by(|one, other| one.0.total_cmp(&other.0).then(other.1.cmp(&one.1)));
    Ok(strong.into_iter().take(limit).map(|(_, id, _)| id).collect())
}

/// Whether a text has enough words to match anything strongly. It needs no index.
pub fn could_match_strongly(text: &str) -> bool {
    most_words(&without_courtesy(text)) >= LEAST_WORDS
}

fn without_courtesy(text: &str) -> Vec<String> {
    let mut words = query_words(text);
    words.retain(|word| LANGUAGES.iter().all(|language| !language.courtesy.contains(word)));
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greeting_is_nothing_to_search_for() {
        for text in ["Hello there, circlet!", "ok thanks Anna", "Привет, бот", "Bonjour et merci"] {
            assert!(!could_match_strongly(text), "{text}");
        }
        assert!(could_match_strongly("Hello, where is the boat key?"));
    }
}
