//! Markdown for a page. HTML in it stays text, a picture becomes a link, and only web links can be followed.

use pulldown_cmark::{Alignment, Event, LinkType, Options, Parser, Tag, TagEnd};

pub fn render(source: &str) -> String {
    let mut kept_links = Vec::new();
    let events =
        Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).filter_map(
            |event| match event {
                Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
                Event::SoftBreak => Some(Event::HardBreak),
                // Alignment would be written as an inline style, which the content security policy forbids.
                Event::Start(Tag::Table(columns)) => {
                    Some(Event::Start(Tag::Table(vec![Alignment::None; columns.len()])))
                }
                Event::Start(
                    Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id },
                ) => {
                    let is_kept = link_type == LinkType::Email
                        || crate::is_web_link(&dest_url)
                        || dest_url.starts_with("/files/download?");
                    kept_links.push(is_kept);
                    is_kept.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))
                }
                Event::End(TagEnd::Link | TagEnd::Image) => kept_links.pop()?.then_some(Event::End(TagEnd::Link)),
                event => Some(event),
            },
        );
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

pub fn excerpt(source: &str) -> String {
    render(&circlet_harness::text::cut_middle(source, 1500))
}

#[cfg(test)]
mod tests {
    #[test]
    fn peoples_text_stays_text() {
        let html =
            super::render("a <script>x</script> [b](JavaScript:x) [c](//a.test) ![d](https://a.test/p\"q) **e**");
        assert_eq!(
            html,
            "<p>a &lt;script&gt;x&lt;/script&gt; b c <a href=\"https://a.test/p%22q\">d</a> <strong>e</strong></p>\n"
        );
    }
}
