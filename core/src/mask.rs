//! Hides known credentials and well-known key shapes.

use parking_lot::RwLock;
use regex::Regex;
use std::borrow::Cow;
use std::sync::LazyLock;

const MASK: &str = "[secret]";
/// Shorter values are placeholders such as "none", and hiding them would mangle ordinary text.
const SHORTEST_SECRET: usize = 8;

/// The secrets to hide. The list is global because the log, which must hide them too, is global.
static KNOWN: RwLock<Vec<String>> = RwLock::new(Vec::new());

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let prefixed = [
        r"sk-[A-Za-z0-9_-]{20,}",
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
        r"gh[pousr]_[A-Za-z0-9]{30,}",
        r"github_pat_[A-Za-z0-9_]{30,}",
        r"glpat-[A-Za-z0-9_-]{20,}",
        r"xox[abeprs]-[A-Za-z0-9-]{10,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}",
        r"AIza[A-Za-z0-9_-]{35}",
        r"(?:hf|npm|gsk)_[A-Za-z0-9]{30,}",
        r"circlet_[a-f0-9]{48}",
        r"eyJ[A-Za-z0-9_-]{10,}\.eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]{10,}",
    ];
    let bot_token = r"[0-9]{8,12}:AA[A-Za-z0-9_-]{30,}";
    Regex::new(&format!(r"(?-u:\b)(?:{})|{bot_token}", prefixed.join("|"))).expect("the shapes compile")
});

static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)")
        .expect("the shape compiles")
});

/// Has [`secrets`] hide this value from now on.
pub fn remember(secret: &str) {
    let mut known = KNOWN.write();
    // A bot token is `id:secret`. The part after the colon also appears alone, or after `%3A` in a URL.
    for part in [secret, secret.rsplit(':').next().unwrap_or_default()] {
        if part.len() >= SHORTEST_SECRET && !known.iter().any(|known| known == part) {
            known.push(part.into());
        }
    }
}

/// For a secret that is of no use to anyone any more.
pub fn forget(secret: &str) {
    KNOWN.write().retain(|known| known != secret);
}

/// Hides remembered secrets, well-known key shapes and private keys.
pub fn secrets(text: &str) -> Cow<'_, str> {
    if text.contains("PRIVATE KEY") {
        single_words(&PRIVATE_KEY.replace_all(text, MASK)).into_owned().into()
    } else {
        single_words(text)
    }
}

/// As [`secrets`], but leaves private keys visible. It is for text that a person must approve, where a command could be
/// hidden between a BEGIN and an END line.
pub fn single_words(text: &str) -> Cow<'_, str> {
    // Every key shape has a run of 15 key letters. Text without one skips the regex, which is slow to compile.
    let may_hold_key = text.split(|letter: char| !is_key_letter(letter)).any(|run| run.len() >= 15);
    let mut text = if may_hold_key { SHAPES.replace_all(text, MASK) } else { text.into() };
    for secret in KNOWN.read().iter() {
        if text.contains(secret) {
            text = text.replace(secret, MASK).into();
        }
    }
    text
}

pub fn is_key_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.:".contains(letter)
}

/// Whether a text contains `[secret]`, and so may be a masked copy that must not be written back to a file.
pub fn is_in(text: &str) -> bool {
    text.contains(MASK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_hidden_and_their_neighbours_kept() {
        remember("correct-horse");
        for (text, expected) in [
            (format!("key=ghp_{}, next", "aB3".repeat(12)), "key=[secret], next"),
            (format!("/bot1234567890:AA{}/getMe", "x".repeat(33)), "/bot[secret]/getMe"),
            ("a -----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- b".into(), "a [secret] b"),
            ("it is correct-horse.".into(), "it is [secret]."),
            ("the task-list-of-the-whole-long-week".into(), "the task-list-of-the-whole-long-week"),
        ] {
            assert_eq!(secrets(&text), expected);
        }
    }
}
