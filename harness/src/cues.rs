//! Tells from a message's words how much recall it needs, and whether it is a question. The words are in
//! `data/cues.toml`.

mod question;

pub use question::is_question;

use circlet_core::policy::Depth;
use circlet_core::text;
use circlet_memory::{contains_phrase, words_of};
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cue {
    Bare,
    Recall,
    Deep,
    Question,
    Clause,
    Accented,
    Asking,
    Polite,
    Request,
    Forgot,
    Appearance,
    System,
    Clarify,
    Refusal,
}

/// A key of `data/cues.toml`.
#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged)]
enum List {
    Cue(Cue),
    Grammar(question::Grammar),
}

/// Cues stand near the ends of what a person writes; the middle of a long message is pasted material.
const READ_BYTES: usize = 4000;

static PHRASES: LazyLock<HashMap<List, Vec<String>>> = LazyLock::new(|| {
    let languages: BTreeMap<String, HashMap<List, Vec<String>>> =
        toml::from_str(include_str!("../data/cues.toml")).expect("the built-in cues parse");
    let mut merged: HashMap<_, Vec<_>> = HashMap::new();
    for (list, phrases) in languages.into_values().flatten() {
        merged.entry(list).or_default().extend(phrases);
    }
    merged
});

fn ends_of(text: &str) -> String {
    text::cut_middle(text, READ_BYTES)
}

/// Finds the phrases of one list, in any language.
trait Phrases: Copy {
    fn list(self) -> List;

    fn phrases(self) -> impl Iterator<Item = &'static str> {
        PHRASES.get(&self.list()).into_iter().flatten().map(String::as_str)
    }

    /// The length in words of this list's longest phrase that `words` begin with.
    fn leading_match(self, words: &[String]) -> Option<usize> {
        self.phrases().filter_map(|phrase| leading_match(words, phrase)).max()
    }

    /// What is left after all of this list's phrases that stand at the start.
    fn skip(self, mut words: &[String]) -> &[String] {
        while let Some(count) = self.leading_match(words) {
            words = &words[count..];
        }
        words
    }

    fn is_among(self, words: &[String]) -> bool {
        self.phrases().any(|phrase| {
            if phrase.ends_with('*') {
                (0..words.len()).any(|at| leading_match(&words[at..], phrase).is_some())
            } else {
                contains_phrase(words, phrase)
            }
        })
    }
}

impl Phrases for Cue {
    fn list(self) -> List {
        List::Cue(self)
    }
}

impl Cue {
    pub fn is_in(self, text: &str) -> bool {
        self.is_among(&words_of(&ends_of(text)))
    }
}

/// The length of `phrase` in words, if `words` begin with it. A word of it that ends in `*` matches any ending.
fn leading_match(words: &[String], phrase: &str) -> Option<usize> {
    // Every message is held against some thousand phrases, and nearly all fail here.
    if words.first()?.bytes().next() != phrase.bytes().next() {
        return None;
    }
    let mut count = 0;
    for part in phrase.split(' ') {
        let word = words.get(count)?;
        let matches = match part.strip_suffix('*') {
            Some(stem) => word.starts_with(stem),
            None => word == part,
        };
        if !matches {
            return None;
        }
        count += 1;
    }
    Some(count)
}

/// The depth that one message calls for, starting from its tick's.
pub fn depth(text: &str, usual: Depth) -> Depth {
    let words = words_of(&ends_of(text));
    if Cue::Deep.is_among(&words) {
        Depth::DEEP
    } else if Cue::Recall.is_among(&words) {
        usual.max(Depth::RECALL)
    } else if Cue::Bare.skip(&words).is_empty() && !text.contains('?') {
        Depth::BARE
    } else {
        usual
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_choose_the_depth() {
        for (text, expected) in [
            ("Спасибо!", Depth::BARE),
            ("👍", Depth::BARE),
            ("ok, thanks", Depth::BARE),
            ("ok, write it down", Depth::CONVERSATION),
            ("the hierarchy of members", Depth::CONVERSATION),
            ("Tu te souviens du port ?", Depth::RECALL),
            ("昨日の会議のこと", Depth::RECALL),
            ("do it as we agreed", Depth::RECALL),
            ("итоги за месяц", Depth::DEEP),
        ] {
            assert_eq!(depth(text, Depth::CONVERSATION), expected, "{text}");
        }
    }
}
