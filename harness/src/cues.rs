//! What a message's words call for: a depth, or the caution owed to a question. The words are in `data/cues.toml`.

use crate::policy::Depth;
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

/// Cues stand near the ends of what a person writes; the middle of a long message is pasted material.
const READ_BYTES: usize = 4000;

static PHRASES: LazyLock<HashMap<Cue, Vec<String>>> = LazyLock::new(|| {
    let languages: BTreeMap<String, HashMap<Cue, Vec<String>>> =
        toml::from_str(include_str!("../data/cues.toml")).expect("the built-in cues parse");
    let mut merged: HashMap<_, Vec<_>> = HashMap::new();
    for (cue, phrases) in languages.into_values().flatten() {
        merged.entry(cue).or_default().extend(phrases);
    }
    merged
});

fn ends_of(text: &str) -> String {
    crate::text::cut_middle(text, READ_BYTES)
}

impl Cue {
    fn phrases(self) -> impl Iterator<Item = &'static str> {
        PHRASES.get(&self).into_iter().flatten().map(String::as_str)
    }

    /// How many words of `words` one of this cue's phrases takes up at their start.
    fn opens(self, words: &[String]) -> Option<usize> {
        self.phrases().filter_map(|phrase| opens(words, phrase)).max()
    }

    /// What is left after all of this cue's phrases that stand at the start.
    fn skip(self, mut words: &[String]) -> &[String] {
        while let Some(count) = self.opens(words) {
            words = &words[count..];
        }
        words
    }

    fn is_among(self, words: &[String]) -> bool {
        self.phrases().any(|phrase| match phrase.ends_with('*') {
            true => (0..words.len()).any(|at| opens(&words[at..], phrase).is_some()),
            false => contains_phrase(words, phrase),
        })
    }

    pub fn is_in(self, text: &str) -> bool {
        self.is_among(&words_of(&ends_of(text)))
    }
}

fn opens(words: &[String], phrase: &str) -> Option<usize> {
    let mut count = 0;
    for part in phrase.split(' ') {
        let word = words.get(count)?;
        part.strip_suffix('*').map_or(word == part, |stem| word.starts_with(stem)).then_some(())?;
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

/// Whether any sentence asks why, what or how, or to show or summarise.
pub fn is_question(text: &str) -> bool {
    let text = ends_of(text).to_lowercase().replace(". ", ".\n").replace(" - ", ",");
    let mut as_spelled = text.split(|letter: char| !letter.is_alphabetic());
    as_spelled.any(|word| Cue::Accented.phrases().any(|phrase| phrase == word))
        || text.split_inclusive(['\n', '?', '!', ';']).any(sentence_asks)
}

fn sentence_asks(sentence: &str) -> bool {
    let clause_asks = |clause: &str| {
        let words = words_of(clause);
        let words = Cue::Polite.skip(&words);
        Cue::Clause.opens(words) > Cue::Request.opens(words)
    };
    if sentence.split([',', '–', '—']).skip(1).any(clause_asks) {
        return true;
    }
    let all = words_of(sentence);
    let (mut words, mut is_request) = (all.as_slice(), false);
    loop {
        let request = Cue::Request.opens(words);
        if Cue::Question.opens(words) > request {
            return true;
        }
        is_request |= request.is_some();
        match Cue::Polite.opens(words) {
            Some(count) => words = &words[count..],
            None => return !is_request && sentence.ends_with('?') && Cue::Asking.is_among(words),
        }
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

    #[test]
    fn questions_are_told_from_requests() {
        for (text, expected) in [
            ("why did the restart kill the app?", true),
            ("Hey, what's in the log", true),
            ("The site is down, any idea why?", true),
            ("can you show me the log?", true),
            ("Please summarise app.log", true),
            ("А почему упал сайт?", true),
            ("покажите логи", true),
            ("Pourquoi le site est-il lent ?", true),
            ("Peux-tu me montrer le journal ?", true),
            (&format!("{}Why did it crash", "ERROR disk full\n".repeat(900)), true),
            ("Circlet, show me the log", true),
            ("site is down - what happened", true),
            ("Could you quickly check why it is down?", true),
            ("Сайт упал, почему", true),
            ("Résume app.log", true),
            ("restart nginx, which is down", false),
            ("напиши им, что я опоздаю", false),
            ("it is down, why not restart it", false),
            ("can you restart it?", false),
            ("can you fix what broke?", false),
            ("why don't you restart it?", false),
            ("kill the app, whatever it takes", false),
            ("however you like, restart showcase.service", false),
            ("можешь перезапустить сайт?", false),
            ("Est-ce que tu peux redémarrer le site ?", false),
            ("resume the download", false),
        ] {
            assert_eq!(is_question(text), expected, "{text}");
        }
    }
}
