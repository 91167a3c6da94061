//! Discord's Markdown.

use crate::channels::shared::styled::{Markup, Part, Style};
use crate::channels::shared::symbols::{self, both};

pub struct Markdown;

impl Markup for Markdown {
    const MAX_LENGTH: usize = 2000;

    fn around(style: &Style) -> (String, String) {
        match style {
            Style::Bold => both("**"),
            Style::Italic => both("*"),
            Style::Struck => both("~~"),
            Style::Code => both("`"),
            Style::Block(language) => (format!("```{}\n", language.as_deref().unwrap_or_default()), "\n```".into()),
            Style::Quote => ("> ".into(), String::new()),
            Style::Link(address) => ("[".into(), format!("](<{}>)", symbols::link_address(address))),
        }
    }

    fn escape(text: &str, within: &[&Style]) -> String {
        symbols::inside(&if symbols::is_code(within) { text.into() } else { escaped(text) }, within)
    }

    fn fits(part: &Part) -> bool {
        part.marked.encode_utf16().count() <= Self::MAX_LENGTH
    }
}

/// Discord reads a web address as it stands, up to a space or a `<`, so a backslash there would be part of it.
fn escaped(text: &str) -> String {
    let (mut escaped, mut is_in_address, mut begins_line) = (String::new(), false, true);
    for (at, letter) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        is_in_address &= !letter.is_whitespace() && letter != '<';
        let begins_word = before.is_empty() || before.ends_with(char::is_whitespace);
        is_in_address |= begins_word && (rest.starts_with("https://") || rest.starts_with("http://"));
        let is_markup =
            "\\*_~`|[]<".contains(letter) || begins_line && (rest.starts_with(['#', '>']) || rest.starts_with("-#"));
        if is_markup && !is_in_address {
            escaped.push('\\');
        }
        escaped.push(letter);
        begins_line = letter == '\n' || begins_line && letter == ' ';
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::channels::shared::styled::Styled;

    #[test]
    fn a_plain_text_cannot_hide_part_of_itself_and_markdown_keeps_its_styles() {
        let marked = |styled: Styled| styled.parts::<Markdown>().remove(0).marked;
        let call = "ls ||; rm *|| https://a.test/b_c<@1>\n-# small";
        assert_eq!(marked(Styled::plain(call)), "ls \\|\\|; rm \\*\\|\\| https://a.test/b_c\\<@1>\n\\-# small");
        let markdown = "**a** `b_c` [d](https://a.test)\n\n```rust\n*e\n```";
        assert_eq!(marked(Styled::markdown(markdown)), "**a** `b_c` [d](<https://a.test>)\n\n```rust\n*e\n```");
        let parts = Styled::plain(&"*".repeat(5000)).parts::<Markdown>();
        assert!(parts.iter().all(Markdown::fits) && parts.iter().map(|part| part.plain.len()).sum::<usize>() == 5000);
    }
}
