//! Turns text into the terms that are indexed and looked up.

use crate::language::{LANGUAGES, Lexicon};
use crate::marks::{Mark, Marks, QUESTION_MARKS};
use std::collections::HashSet;
use std::ops::RangeInclusive;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

/// A longer run of letters is taken for data, such as a hash or base64, and is not indexed.
const MAX_WORD_BYTES: usize = 80;

const IDEOGRAPHS: RangeInclusive<char> = '\u{3400}'..='\u{9fff}';
/// Only this many words of a query are used. A longer one is a pasted document, whose start gives its topic.
const MAX_QUERY_WORDS: usize = 200;

/// The words of a text in lower case, with accents folded. A run of Chinese, Japanese or Korean is one word.
pub fn words_of(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    // Whether the current word is in a script without spaces. `None` between words.
    let mut word_is_unspaced = None;
    for letter in text.nfkc().flat_map(char::to_lowercase) {
        if !letter.is_alphanumeric() && !is_combining_mark(letter) {
            word_is_unspaced = None;
            continue;
        }
        let letter_is_unspaced = Some(is_unspaced(letter));
        if word_is_unspaced != letter_is_unspaced {
            word_is_unspaced = letter_is_unspaced;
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
    let stands_at = |at: usize| words[at..].iter().take(phrase.split(' ').count()).eq(phrase.split(' '));
    (0..words.len()).any(|at| phrase.starts_with(&words[at]) && stands_at(at))
}

fn push_folded(word: &mut String, letter: char) {
    match letter {
        'ё' => word.push('е'),
        'œ' => word.push_str("oe"),
        'æ' => word.push_str("ae"),
        'ß' => word.push_str("ss"),
        // Accents are dropped in Latin and Greek only: in "й" or "が" the mark makes another letter.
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
    /// The terms that stand only in its questions, each as [`asked`] spells it.
    pub asked: Vec<String>,
    pub marks: Marks,
}

/// The term under which the records are found that only ask about `term`.
pub(crate) fn asked(term: &str) -> String {
    format!("?{term}")
}

pub(crate) fn analyse(text: &str) -> Analysis {
    let sentences = text.split_inclusive(['.', '!', '?', '。', '！', '？']);
    let sentences: Vec<_> = sentences.map(|text| (words_of(text), text.ends_with(QUESTION_MARKS))).collect();
    let latin = Lexicon::of(sentences.iter().flat_map(|(words, _)| words));
    let (mut stated, mut in_questions, mut marks) = (Vec::new(), Vec::new(), Marks::of_spelling(text));
    for (words, is_question) in &sentences {
        let terms = if *is_question { &mut in_questions } else { &mut stated };
        for word in words {
            if word.starts_with(is_unspaced) {
                terms.extend(bigrams(word));
                // Single ideographs are indexed too, because one can be a whole query.
                terms.extend(word.chars().filter(|letter| IDEOGRAPHS.contains(letter)).map(String::from));
            } else if word.len() <= MAX_WORD_BYTES {
                let language = if is_cyrillic(word) { Lexicon::russian() } else { latin };
                marks.set_if(Mark::StatesTime, language.time.contains(word));
                marks.set_if(Mark::SaysMe, language.me.contains(word));
                marks.set_if(Mark::SaysYou, language.you.contains(word));
                if !language.stop.contains(word) {
                    terms.push(language.term(word));
                }
            }
        }
    }
    let is_stated: HashSet<_> = stated.iter().filter(|_| !in_questions.is_empty()).collect();
    let asked = in_questions.iter().filter(|term| !is_stated.contains(term)).map(|term| asked(term)).collect();
    stated.append(&mut in_questions);
    Analysis { terms: stated, asked, marks }
}

pub(crate) fn query_words(text: &str) -> Vec<String> {
    let mut words = words_of(&text[..text.floor_char_boundary(MAX_QUERY_WORDS * MAX_WORD_BYTES)]);
    words.truncate(MAX_QUERY_WORDS);
    words
}

/// For each word of `kept` that is no stop word, the terms that match it. `all` is the whole query, which chooses the
/// stop words. A query is too short to be sure of its language, so a Latin-script word is stemmed in each one.
pub(crate) fn query_terms<'a>(all: &[String], kept: impl Iterator<Item = &'a String>) -> Vec<Vec<String>> {
    let latin = Lexicon::of(all.iter());
    let mut groups = Vec::new();
    for word in kept {
        if word.starts_with(is_unspaced) {
            groups.extend(bigrams(word).into_iter().map(|bigram| vec![bigram]));
        } else if is_cyrillic(word) {
            let russian = Lexicon::russian();
            if !russian.stop.contains(word) {
                groups.push(vec![russian.term(word)]);
            }
        } else if !latin.stop.contains(word) {
            groups.push(Lexicon::latin().map(|language| language.term(word)).collect());
        }
    }
    groups.sort();
    groups.dedup();
    groups
}

/// At least the sum of [`share_of_word`] over a query's terms. It stems nothing.
pub(crate) fn most_words(words: &[String]) -> f32 {
    let latin = Lexicon::of(words.iter());
    let amount = |word: &String| {
        if word.starts_with(is_unspaced) {
            return bigrams(word).iter().map(|bigram| share_of_word(bigram)).sum();
        }
        let language = if is_cyrillic(word) { Lexicon::russian() } else { latin };
        if language.stop.contains(word) { 0.0 } else { 1.0 }
    };
    words.iter().map(amount).sum()
}

/// How much of a word a term is. In a script without spaces it is a pair of letters, and hiragana are mostly grammar.
pub(crate) fn share_of_word(term: &str) -> f32 {
    if term.chars().all(|letter| ('\u{3040}'..='\u{309f}').contains(&letter)) {
        0.0
    } else if term.starts_with(is_unspaced) {
        0.5
    } else {
        1.0
    }
}

/// A term cut to the first `letters` of its stem, if it is a word of at least four letters.
pub(crate) fn start_of(term: &str, letters: usize) -> Option<&str> {
    let (language, stem) = term.split_once(':')?;
    let end = stem.char_indices().nth(letters).map_or(stem.len(), |(at, _)| at);
    (stem.chars().count() >= 4 && stem.chars().all(char::is_alphabetic)).then(|| &term[..=language.len() + end])
}

/// A form of a name's word that stays the same when Russian declines it.
pub(crate) fn name_form(word: &str) -> String {
    if is_cyrillic(word) { Lexicon::russian().term(word) } else { word.into() }
}

pub(crate) fn asks_when(words: &[String]) -> bool {
    LANGUAGES.iter().flat_map(|language| &language.when).any(|phrase| contains_phrase(words, phrase))
}

pub(crate) fn asks_for_a_name(words: &[String]) -> bool {
    let latin = Lexicon::of(words.iter());
    words.iter().any(|word| latin.who.contains(word) || Lexicon::russian().who.contains(word))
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
