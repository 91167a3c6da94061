//! Markdown for a page. HTML in it stays text, a picture becomes a link, and only web links can be followed.

use crate::links::is_web_link;
use pulldown_cmark::{Alignment, Event, LinkType, Options, Parser, Tag, TagEnd};

pub fn render(source: &str) -> String {
    let mut events = Vec::new();
    // For each open link or picture, whether its tag was written.
    let mut open_links = Vec::new();
    for event in Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Html(text) | Event::InlineHtml(text) => events.push(Event::Text(text)),
            Event::SoftBreak => events.push(Event::HardBreak),
            // Alignment would be written as an inline style, which the content security policy forbids.
            Event::Start(Tag::Table(columns)) => {
                events.push(Event::Start(Tag::Table(vec![Alignment::None; columns.len()])));
            }
            Event::Start(
                Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id },
            ) => {
                let is_safe =
                    link_type == LinkType::Email || is_web_link(&dest_url) || dest_url.starts_with("/files/download?");
                open_links.push(is_safe);
                if is_safe {
                    events.push(Event::Start(Tag::Link { link_type, dest_url, title, id }));
                }
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if open_links.pop() == Some(true) {
                    events.push(Event::End(TagEnd::Link));
                }
            }
            event => events.push(event),
        }
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    html
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peoples_text_stays_text() {
        let html = render("a <script>x</script> [b](JavaScript:x) [c](//a.test) ![d](https://a.test/p\"q) **e**");
        assert_eq!(
            html,
            "<p>a &lt;script&gt;x&lt;/script&gt; b c <a href=\"https://a.test/p%22q\">d</a> <strong>e</strong></p>\n"
        );
    }
}
