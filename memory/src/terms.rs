//! Turns text into the terms that are indexed and looked up.

use crate::language::{LANGUAGES, Language};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

/// Longer runs are data, not words.
const MAX_WORD_BYTES: usize = 80;

/// The words of a text in lower case, with accents folded. A run of Chinese, Japanese or Korean is one word.
pub fn words_of(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut inside = None;
    for letter in text.nfkc().flat_map(char::to_lowercase) {
        if !letter.is_alphanumeric() && !is_combining_mark(letter) {
            inside = None;
            continue;
        }
        if inside.replace(is_unspaced(letter)) != Some(is_unspaced(letter)) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut() {
            push_folded(word, letter);
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Whether `phrase`, already folded, stands in `words` as whole words (or anywhere, in a script without spaces).
pub fn contains_phrase(words: &[String], phrase: &str) -> bool {
    if phrase.starts_with(is_unspaced) {
        return words.iter().any(|word| word.contains(phrase));
    }
    words.windows(phrase.split(' ').count()).any(|window| window.iter().eq(phrase.split(' ')))
}

fn push_folded(word: &mut String, letter: char) {
    match letter {
        'ё' => word.push('е'),
        'œ' => word.push_str("oe"),
        'æ' => word.push_str("ae"),
        'ß' => word.push_str("ss"),
        // Only Latin and Greek: in "й" or "が" the mark makes another letter.
        '\u{80}'..='\u{3ff}' | '\u{1e00}'..='\u{1fff}' => {
            decompose_canonical(letter, |part| word.extend((!is_combining_mark(part)).then_some(part)));
        }
        _ => word.push(letter),
    }
}

fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

fn is_cyrillic(word: &str) -> bool {
    word.starts_with(|letter| ('\u{400}'..='\u{4ff}').contains(&letter))
}

fn bigrams(run: &str) -> Vec<String> {
    let letters: Vec<char> = run.chars().collect();
    letters.windows(2.min(letters.len())).map(String::from_iter).collect()
}

/// What the index keeps of one record's text.
pub(crate) struct Analysis {
    pub terms: Vec<String>,
    pub is_question: bool,
    pub states_time: bool,
}

pub(crate) fn analyse(text: &str) -> Analysis {
    let words = words_of(text);
    let latin = Language::of(&words);
    let (mut terms, mut states_time) = (Vec::new(), false);
    for word in &words {
        if word.starts_with(is_unspaced) {
            terms.extend(bigrams(word));
            // One ideograph can be a whole query.
            terms.extend(word.chars().filter(|letter| ('\u{3400}'..='\u{9fff}').contains(letter)).map(String::from));
        } else if word.len() <= MAX_WORD_BYTES {
            let language = if is_cyrillic(word) { Language::russian() } else { latin };
            states_time |= language.time.contains(word);
            if !language.stop.contains(word) {
                terms.push(language.term(word));
            }
        }
    }
    Analysis { terms, is_question: text.trim_end().ends_with(['?', '？']), states_time }
}

/// For each word of a query that counts, the terms that match it. A query is too short to tell its language, so a word
/// is stemmed in each one.
pub(crate) fn query_terms<'a>(all: &[String], kept: impl Iterator<Item = &'a String>) -> Vec<Vec<String>> {
    let latin = Language::of(all);
    let mut groups = Vec::new();
    for word in kept {
        if word.starts_with(is_unspaced) {
            groups.extend(bigrams(word).into_iter().map(|bigram| vec![bigram]));
        } else if is_cyrillic(word) {
            groups.extend((!Language::russian().stop.contains(word)).then(|| vec![Language::russian().term(word)]));
        } else if !latin.stop.contains(word) {
            groups.push(Language::latin().map(|language| language.term(word)).collect());
        }
    }
    groups.sort();
    groups.dedup();
    groups
}

/// A form of a name's word that stays the same when Russian declines it.
pub(crate) fn name_form(word: &str) -> String {
    if is_cyrillic(word) { Language::russian().term(word) } else { word.into() }
}

pub(crate) fn asks_when(words: &[String]) -> bool {
    LANGUAGES.iter().flat_map(|language| &language.when).any(|phrase| contains_phrase(words, phrase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_word_meets_its_other_forms() {
        for (text, query, meets) in [
            ("We painted the fences", "painting", true),
            ("She bought a kiln", "buys", true),
            ("Les factures sont payées", "payé", true),
            ("Les factures sont payées", "FACTURE", true),
            ("Договорились с поставщиками", "поставщик", true),
            ("Ёлка стоит", "елки", true),
            ("来週の会議は東京で行います", "東京", true),
            ("我的猫很可爱", "猫", true),
            ("ＡＢＣ１２３", "abc123", true),
            ("We painted the fences", "pain", false),
            ("来週の会議は東京で行います", "京都", false),
        ] {
            let terms = analyse(text).terms;
            let words = words_of(query);
            let met = query_terms(&words, words.iter()).concat().iter().any(|term| terms.contains(term));
            assert_eq!(met, meets, "{query} in {text}");
        }
    }

    #[test]
    fn a_phrase_matches_whole_words_only() {
        let words = words_of("As we AGREED, skill up. 昨日の話");
        let found = ["as we agreed", "kill", "昨日", "we skill"].map(|phrase| contains_phrase(&words, phrase));
        assert_eq!(found, [true, false, true, false]);
    }
}
