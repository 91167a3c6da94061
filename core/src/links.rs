//! Finds the web addresses in a text.

use crate::text;

const MAX_URL_BYTES: usize = 2048;

/// The http and https addresses in a text. Since it is often unclear where one ends, each comes with several endings.
pub fn urls_in(text: &str) -> impl Iterator<Item = &str> {
    // Most texts have no address, and need not be split.
    let text = if text.contains("://") { text } else { "" };
    let words = text.split(|letter: char| letter.is_whitespace() || "<>\"`“”«»（）「」、。".contains(letter));
    words.filter_map(url_in_word).filter(|url| url.len() <= MAX_URL_BYTES).flat_map(possible_endings)
}

/// The word from its first `http://` or `https://` on.
fn url_in_word(word: &str) -> Option<&str> {
    let start = ["http://", "https://"].iter().filter_map(|scheme| word.find(scheme)).min()?;
    Some(&word[start..])
}

fn possible_endings(url: &str) -> [&str; 4] {
    let unpunctuated = url.trim_end_matches(['.', ',', ';', ':', '!', '?', '\'', '’', '*']);
    // Chinese, Japanese and Korean text may follow an address without a space.
    let before_cjk = unpunctuated.split(|letter| text::has_cjk(&String::from(letter))).next().unwrap_or_default();
    let unbracketed = unpunctuated.trim_end_matches([')', ']']);
    [url, unpunctuated, before_cjk, unbracketed]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_known_without_the_punctuation_after_it_but_not_by_a_part() {
        let found: Vec<_> = urls_in("see (https://a.test/x?y=1).").collect();
        assert!(found.contains(&"https://a.test/x?y=1") && !found.contains(&"https://a.test/x"));
        for text in ["“https://a.test/x”", "*https://a.test/x*", "（https://a.test/x）", "https://a.test/xを見て"]
        {
            assert!(urls_in(text).any(|url| url == "https://a.test/x"), "{text}");
        }
    }
}
