//! Slack's own markup, both ways.

use crate::channels::shared::styled::{Markup, Part, Style};
use crate::channels::shared::symbols::{self, both};

pub struct Mrkdwn;

/// Without its angle brackets, nothing can ping.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Markup for Mrkdwn {
    const MAX_LENGTH: usize = 3000;

    fn around(style: &Style) -> (String, String) {
        match style {
            Style::Bold => both("*"),
            Style::Italic => both("_"),
            Style::Struck => both("~"),
            Style::Code => both("`"),
            Style::Block(_) => ("```\n".into(), "\n```".into()),
            Style::Quote => ("> ".into(), String::new()),
            Style::Link(address) => (format!("<{}|", escape(&symbols::link_address(address))), ">".into()),
        }
    }

    fn escape(text: &str, within: &[&Style]) -> String {
        symbols::inside(&escape(text), within)
    }

    fn fits(part: &Part) -> bool {
        part.marked.encode_utf16().count() <= Self::MAX_LENGTH
    }
}

/// A message's text as its sender typed it.
pub fn typed(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut typed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (inner, rest) = piece.split_once('>').unwrap_or(("", piece));
        typed += &match inner.split_once('|') {
            Some((target, label)) if target.starts_with(['@', '#']) && !label.is_empty() => {
                format!("{}{label}", &target[..1])
            }
            // Slack makes a link of a bare domain or a mail address, with those words as its label.
            Some((target, label)) if target.ends_with(label) || target.starts_with('!') => label.into(),
            Some((target, label)) => format!("{label} ({target})"),
            None => inner.strip_prefix('!').map_or(inner.into(), |everyone| format!("@{everyone}")),
        };
        typed += rest;
    }
    typed.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::channels::shared::styled::Styled;

    #[test]
    fn markdown_becomes_mrkdwn_that_pings_nobody() {
        let marked = |markdown| Styled::markdown(markdown).parts::<Mrkdwn>().remove(0).marked;
        assert_eq!(
            marked("# Hi\n**a** *b* [c](https://a.test/?d|e&f)"),
            "*Hi*\n\n*a* _b_ <https://a.test/?d%7Ce&amp;f|c>"
        );
        assert_eq!(marked("> a\n> b"), "> a\n> b");
        assert_eq!(marked("so <!channel> and <@U1> [x](<!here>)"), "so &lt;!channel&gt; and &lt;@U1&gt; x (!here)");
    }

    #[test]
    fn a_text_is_read_as_it_was_typed() {
        let sent = "<@U1> a &lt; b, <http://a.test|a.test>, <https://b.test|see> in <#C1|news> <!here> &amp;lt;";
        assert_eq!(typed(sent), "@U1 a < b, a.test, see (https://b.test) in #news @here &lt;");
    }
}
