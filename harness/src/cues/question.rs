//! The question rule: tells a message that only asks from one that requests a change.
//!
//! A request taken for a question costs an approval, while a question taken for a request loses its protection. So
//! once a message asks, only a known verb of change or a destination makes it a request.

use super::{Cue, List, Phrases, ends_of};
use circlet_memory::words_of;
use serde::Deserialize;

/// The lists of `data/cues.toml` that find a request after a question. That file explains each.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Grammar {
    Summarise,
    Destination,
    Command,
    Method,
    Joining,
    Act,
    Infinitive,
    Ambiguous,
    Object,
    Urging,
}

impl Phrases for Grammar {
    fn list(self) -> List {
        List::Grammar(self)
    }
}

const PAUSES: [char; 3] = [',', '–', '—'];
const QUOTES: [char; 7] = ['"', '`', '«', '»', '“', '”', '„'];

/// Stands for any file name, in a message's words and in phrases. No typed word equals it: those are in lower case.
const FILE: &str = "FILE";

/// Whether a sentence asks why, what or how, or to show or summarise, and no request for a change follows.
pub fn is_question(text: &str) -> bool {
    let text = ends_of(text).to_lowercase().replace(" - ", ",");
    sentences(&text).any(sentence_asks) && !goes_on_to_request(&text)
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(". ").flat_map(|part| part.split_inclusive(['\n', '?', '!', ';']))
}

/// Where both match, the longer phrase wins: "why" opens a question, but "why not" a request.
fn sentence_asks(sentence: &str) -> bool {
    let mut as_spelled = sentence.split(|letter: char| !letter.is_alphabetic());
    if as_spelled.any(|word| Cue::Accented.phrases().any(|phrase| phrase == word)) {
        return true;
    }
    let clause_asks = |clause: &str| {
        let words = words_of(clause);
        let words = Cue::Polite.skip(&words);
        Cue::Clause.leading_match(words) > Cue::Request.leading_match(words)
    };
    if sentence.split(PAUSES).skip(1).any(clause_asks) {
        return true;
    }
    let all = words_of(sentence);
    let (mut words, mut is_request) = (all.as_slice(), false);
    loop {
        let request = Cue::Request.leading_match(words);
        if Cue::Question.leading_match(words) > request {
            return true;
        }
        is_request |= request.is_some();
        match Cue::Polite.leading_match(words) {
            Some(count) => words = &words[count..],
            None => return !is_request && sentence.ends_with('?') && Cue::Asking.is_among(words),
        }
    }
}

/// Whether the first sentence that asks, or a later one, requests a change. What looks pasted is not read: a quotation,
/// all that follows a colon, and the lines below the question if there are several.
fn goes_on_to_request(text: &str) -> bool {
    let text = without_quotations(text);
    let mut lines: Vec<&str> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .skip_while(|line| !sentences(line).any(sentence_asks))
        .collect();
    if lines.len() > 2 {
        lines.truncate(1);
    }
    for sentence in lines.into_iter().flat_map(sentences).skip_while(|sentence| !sentence_asks(sentence)) {
        if let Some((before_colon, _)) = sentence.split_once(": ") {
            // A verb before a colon can be a log's label, so only the question itself counts.
            return sentence_asks(before_colon) && sentence_requests(before_colon);
        }
        if sentence_requests(sentence) {
            return true;
        }
        if sentence.ends_with(':') {
            break;
        }
    }
    false
}

/// Keeps a single quoted word, which is usually a name.
fn without_quotations(text: &str) -> String {
    let mut kept = String::new();
    for (index, part) in text.split(QUOTES).enumerate() {
        let is_quoted = index % 2 == 1;
        if !is_quoted || !part.contains(char::is_whitespace) {
            kept.push_str(part);
        }
    }
    kept
}

fn sentence_requests(sentence: &str) -> bool {
    let has_question_mark = sentence.ends_with('?');
    // After "can you", every verb is meant for the assistant, even before a question mark.
    let mut is_addressed = false;
    // After "how do I", none is, until the next "can you".
    let mut is_about_method = false;
    for part in sentence.split(PAUSES) {
        // In "why did it stop and restart", the second verb belongs to the question. After "show the log", it does not.
        let mut is_inside_question = false;
        for clause in words_and_files(part).split(|word| Grammar::Joining.phrases().any(|joining| joining == word)) {
            let (opening, rest) = split_opening(clause);
            if Cue::Request.is_among(opening) {
                (is_addressed, is_about_method, is_inside_question) = (true, false, false);
            }
            is_about_method |= Grammar::Method.is_among(clause);
            if is_about_method || is_inside_question {
                continue;
            }
            is_inside_question = only_asks(opening, rest);
            if is_inside_question {
                continue;
            }
            let has_destination = Grammar::Summarise.is_among(clause) && Grammar::Destination.is_among(clause);
            let has_imperative = (is_addressed || !has_question_mark) && opens_with_act(opening, rest);
            let has_infinitive = is_addressed && Grammar::Infinitive.is_among(rest) && !Cue::Asking.is_among(rest);
            if has_destination || has_imperative || has_infinitive {
                return true;
            }
        }
    }
    false
}

/// Splits off the words before a clause's verb or question word, such as "ok, can you please".
fn split_opening(clause: &[String]) -> (&[String], &[String]) {
    let mut length = 0;
    loop {
        let rest = &clause[length..];
        match Cue::Polite.leading_match(rest).max(Cue::Request.leading_match(rest)) {
            Some(count) if Cue::Question.leading_match(rest) <= Some(count) => length += count,
            _ => return clause.split_at(length),
        }
    }
}

/// Whether a clause is a question in form ("why is it down") and not a command ("show the log", "find out why").
fn only_asks(opening: &[String], rest: &[String]) -> bool {
    Cue::Question.leading_match(rest).is_some()
        && !Grammar::Command.is_among(opening)
        && Grammar::Command.leading_match(rest).is_none()
        && Grammar::Summarise.leading_match(rest).is_none()
}

fn opens_with_act(opening: &[String], rest: &[String]) -> bool {
    // "update the rota" and "please update" are requests, but "update failed" is not.
    let is_verb = |count: usize| {
        Grammar::Object.leading_match(&rest[count..]).is_some()
            || Grammar::Urging.is_among(opening)
            || Cue::Request.is_among(opening)
    };
    Grammar::Act.leading_match(rest).is_some() || Grammar::Ambiguous.leading_match(rest).is_some_and(is_verb)
}

fn words_and_files(text: &str) -> Vec<String> {
    let words = |token| if is_file_name(token) { vec![FILE.into()] } else { words_of(token) };
    text.split_whitespace().flat_map(words).collect()
}

/// "notes.md" and "/tmp/notes", but not "3.5", "e.g." or "and/or".
fn is_file_name(token: &str) -> bool {
    let token = token.trim_end_matches(|letter: char| !letter.is_alphanumeric());
    let is_extension = |end: &str| (2..=4).contains(&end.len()) && end.starts_with(|c: char| c.is_ascii_alphabetic());
    token.starts_with(['/', '~']) || token.rsplit_once('.').is_some_and(|(_, end)| is_extension(end))
}

#[cfg(test)]
mod tests {
    use super::*;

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

    #[test]
    fn a_destination_or_a_later_clause_makes_a_request() {
        for (question, request) in [
            ("summarise docs/rota.md", "summarise it into notes.md"),
            ("Summarise the rules into two lines", "Summarise the rules into `docs/short.md`."),
            ("what is in notes.md?", "what is the total? write it into out/total.txt"),
            ("show me start.sh and stop.sh", "show me the log and then restart it"),
            ("how do I summarise that and send it to Anna", "summarise that and send it to Anna"),
            ("how do I save it to a file?", "how big is it? can you save it to a file?"),
            ("why is it down? can you check?", "why is it down? can you fix it?"),
            ("why is it down? update failed", "why is it down? update the site"),
            ("why did it stop and delete the rows", "find out why it stopped and delete the rows"),
            ("what now, restart it?", "what a mess, restart it"),
            ("как сохранить это в файл", "перескажи это в файл"),
            ("kannst du das zusammenfassen?", "kannst du das zusammenfassen und an Anna schicken?"),
            ("resume el acta", "resume el acta y guárdala"),
        ] {
            assert!(is_question(question), "{question}");
            assert!(!is_question(request), "{request}");
        }
    }

    #[test]
    fn pasted_text_requests_nothing() {
        for (pasted, typed) in [
            ("what is this? \"Disk full. Delete the cache\"", "what is this? Disk full. Delete the cache"),
            ("summarise this: we won. Send it to all", "summarise this. Send it to all"),
            ("explain this:\ndelete the cache", "explain this\ndelete the cache"),
            ("why?\ndisk full\ndelete the cache", "why?\n\ndelete the cache"),
            ("why? delete: permission denied", "why? delete it"),
            ("Delete the cache.\nWhat does that mean?", "What does that mean?\nDelete the cache."),
        ] {
            assert!(is_question(pasted), "{pasted}");
            assert!(!is_question(typed), "{typed}");
        }
    }

    /// The figures stand in `docs/security.md` too.
    #[test]
    fn errors_on_the_table_are_known() {
        let table = include_str!("../../data/questions.tsv");
        let rows: Vec<Vec<&str>> =
            table.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t').collect()).collect();
        let mut counted = 0;
        for (part, label, expected_wrong, expected_total) in [
            ("tuned", "question", 11, 100),
            ("tuned", "request", 12, 100),
            ("aside", "question", 4, 50),
            ("aside", "request", 4, 50),
        ] {
            let all: Vec<&str> = rows.iter().filter(|row| row[..2] == [part, label]).map(|row| row[3]).collect();
            let wrong: Vec<_> = all.iter().filter(|text| is_question(text) != (label == "question")).collect();
            assert_eq!((wrong.len(), all.len()), (expected_wrong, expected_total), "{part} {label}s: {wrong:#?}");
            counted += all.len();
        }
        assert_eq!(counted, rows.len(), "a row has an unknown part or label");
    }
}
