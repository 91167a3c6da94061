//! Small operations on text that many modules need.

use sha2::{Digest, Sha256};

/// Text that is not what was expected in its place.
#[derive(Debug, thiserror::Error)]
#[error("{value:?} is not {expected}")]
pub struct BadValue {
    value: String,
    expected: String,
}

impl BadValue {
    pub fn new(value: &str, expected: impl Into<String>) -> Self {
        Self { value: excerpt(value, 80), expected: expected.into() }
    }
}

/// Decodes UTF-8, or UTF-16 where a byte-order mark says so, without the mark.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then(|| text.into_owned())
}

pub fn decode_lossily(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Whether `word` is one of the words of `list`.
pub fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// One line of at most `chars` characters.
pub fn excerpt(text: &str, chars: usize) -> String {
    let mut letters = text.trim().chars().map(|letter| if letter.is_whitespace() { ' ' } else { letter });
    let mut line: String = letters.by_ref().take(chars).collect();
    if letters.next().is_some() {
        line.push('…');
    }
    line
}

/// Keeps about `bytes` of the text, from both ends.
pub fn cut_middle(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - bytes / 2);
    join_cut(&text[..head], (tail - head) as u64, &text[tail..])
}

pub fn join_cut(head: &str, left_out: u64, tail: &str) -> String {
    format!("{head}\n[… {left_out} bytes left out …]\n{tail}")
}

/// Spells out control and direction characters, with which a text could hide part of itself from its reader.
pub fn reveal(text: &str) -> String {
    let hides = |letter: char| {
        letter.is_control() && !matches!(letter, '\n' | '\t')
            || matches!(letter, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
    };
    let mut revealed = String::with_capacity(text.len());
    for letter in text.chars() {
        if hides(letter) { revealed.extend(letter.escape_unicode()) } else { revealed.push(letter) }
    }
    revealed
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
pub fn fits(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let Some(name) = name.strip_prefix(head) else { return false };
    name.char_indices().map(|(at, _)| at).chain([name.len()]).any(|at| fits(rest, &name[at..]))
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn has_cjk(text: &str) -> bool {
    text.chars()
        .any(|letter| matches!(letter, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_falls_between_characters() {
        assert_eq!(cut_middle("жжжжжж", 7), "ж\n[… 8 bytes left out …]\nж");
        assert_eq!(cut_middle("жжж", 7), "жжж");
    }

    #[test]
    fn a_star_stands_for_any_text() {
        let names = ["memory_save", "memory_", "memory", "my_memory_save"];
        assert_eq!(names.map(|name| fits("memory_*", name)), [true, true, false, false]);
        assert!(fits("*__*_pay", "club__treasury_pay"));
    }

    #[test]
    fn hidden_characters_are_spelled_out() {
        assert_eq!(reveal("ls\r\u{202e}rm\n"), "ls\\u{d}\\u{202e}rm\n");
    }
}
