//! What Slack's and Discord's markups have in common: both mark text with symbols, and neither escapes inside code.

use super::styled::Style;

pub fn is_code(within: &[&Style]) -> bool {
    within.iter().any(|style| matches!(style, Style::Code | Style::Block(_)))
}

/// Keeps a text from ending the code that it is in, and carries a quotation on to each of its lines.
pub fn inside(text: &str, within: &[&Style]) -> String {
    let mut text = text.to_owned();
    for style in within {
        text = match style {
            Style::Code => text.replace('`', "ˋ"),
            Style::Block(_) => text.replace("``", "`\u{200b}`\u{200b}"),
            Style::Quote if !is_code(within) => text.replace('\n', "\n> "),
            _ => text,
        };
    }
    text
}

pub fn both(symbol: &str) -> (String, String) {
    (symbol.into(), symbol.into())
}

/// An address without the letters that would end a link.
pub fn link_address(address: &str) -> String {
    let is_safe = |letter: char| !letter.is_ascii() || letter.is_ascii_graphic() && !"<>|".contains(letter);
    address
        .chars()
        .map(|letter| if is_safe(letter) { letter.into() } else { format!("%{:02X}", letter as u8) })
        .collect()
}
