//! Markdown as Telegram's HTML. It is first made into plain text with marks over it, so that it can be split anywhere
//! and each part closed on its own.

use super::config::PROFILE;
use crate::links::is_web_link;
use crate::output;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use std::ops::Range;

/// The longest part, in UTF-16 units. That is safe whether Telegram counts those or characters.
const MAX_LENGTH: usize = PROFILE.capabilities.max_length;
/// The most bytes that a part may take with its markup.
const MAX_RAW_BYTES: usize = 32_000;
const MAX_URL_BYTES: usize = 2000;

#[derive(Debug, PartialEq)]
pub struct Part {
    pub html: String,
    pub plain: String,
}

struct Mark {
    range: Range<usize>,
    open: String,
    close: &'static str,
}

#[derive(Default)]
pub struct Styled {
    text: String,
    /// In the order in which they open, so that outer ones come first.
    marks: Vec<Mark>,
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

impl Styled {
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), marks: Vec::new() }
    }

    pub fn markdown(source: &str) -> Self {
        let mut writer = Writer::default();
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        let mut events = Parser::new_ext(source, options).into_offset_iter();
        while let Some((event, range)) = events.next() {
            let Event::Start(tag) = event else {
                writer.event(event);
                continue;
            };
            let written = &source[range.clone()];
            if !is_misread(&tag, source, range.clone()) {
                writer.start(tag, written);
                continue;
            }
            events.find(|(event, at)| *event == Event::End(tag.to_end()) && *at == range);
            if let Tag::Table(_) = tag {
                writer.new_block();
                writer.marked(written.trim_end(), "<pre>", "</pre>");
            } else {
                writer.write(written);
            }
        }
        // Some Markdown, such as a link's definition, shows nothing at all.
        if writer.styled.text.trim().is_empty() { Self::plain(source) } else { writer.styled }
    }

    pub fn parts(&self) -> Vec<Part> {
        let (mut parts, mut start, mut limit) = (Vec::new(), 0, MAX_LENGTH);
        while start < self.text.len() {
            let piece = &self.text[start..];
            let piece = &piece[..cut_point(piece, limit)];
            let shown = start + piece.len() - piece.trim_start_matches('\n').len()..start + piece.trim_end().len();
            if !shown.is_empty() {
                let html = self.html(shown.clone());
                if html.len() > MAX_RAW_BYTES && limit > 2 {
                    limit /= 2;
                    continue;
                }
                parts.push(Part { html, plain: self.text[shown].into() });
            }
            (start, limit) = (start + piece.len(), MAX_LENGTH);
        }
        parts
    }

    fn html(&self, range: Range<usize>) -> String {
        let mut html = String::new();
        let mut at = range.start;
        let mut open = Vec::<(usize, &str)>::new();
        let clipped =
            self.marks.iter().map(|mark| (mark.range.start.max(range.start), mark.range.end.min(range.end), mark));
        for (start, next) in clipped
            .filter(|(start, end, _)| start < end)
            .map(|(start, end, mark)| (start, Some((end, mark))))
            .chain([(range.end, None)])
        {
            while let Some((end, close)) = open.pop_if(|(end, _)| *end <= start) {
                html += &(escape(&self.text[at..end]) + close);
                at = end;
            }
            html += &escape(&self.text[at..start]);
            at = start;
            if let Some((end, mark)) = next {
                html += &mark.open;
                open.push((end, mark.close));
            }
        }
        html
    }
}

/// Whether reading this as markup would change what it says, as in `2*3*4`, `__init__` or a row wider than its table.
fn is_misread(tag: &Tag, source: &str, range: Range<usize>) -> bool {
    let written = &source[range.clone()];
    let is_operand = |letter: char| letter.is_ascii_alphanumeric();
    match tag {
        Tag::Emphasis | Tag::Strong => {
            let is_inside_word =
                source[..range.start].ends_with(is_operand) && source[range.end..].starts_with(is_operand);
            is_inside_word
                || written.starts_with("__")
                    && written.chars().all(|letter| letter.is_ascii_lowercase() || letter == '_')
        }
        Tag::Table(columns) => {
            let cells = |row: &str| row.replace("\\|", "").trim_matches([' ', '|', '>', '\r']).split('|').count();
            written.lines().any(|row| cells(row) > columns.len())
        }
        _ => false,
    }
}

/// Where the first part ends: after a paragraph, a line or a word, if one ends in its second half.
fn cut_point(text: &str, limit: usize) -> usize {
    let mut units = 0;
    let overflow = text.char_indices().find(|(_, letter)| {
        units += letter.len_utf16();
        units > limit
    });
    let Some((end, _)) = overflow else { return text.len() };
    ["\n\n", "\n", " "]
        .iter()
        .find_map(|gap| text[..end].rfind(gap).filter(|at| *at > end / 2).map(|at| at + gap.len()))
        .unwrap_or(end)
}

#[derive(Default)]
struct Writer {
    styled: Styled,
    /// For each open element, its mark if it has one, and what to add when it ends.
    open: Vec<(Option<usize>, String)>,
    /// For each open list, its next number if it is numbered.
    lists: Vec<Option<u64>>,
    table: Option<Vec<Vec<String>>>,
    is_at_bullet: bool,
}

impl Writer {
    fn write(&mut self, text: &str) {
        self.is_at_bullet = false;
        match self.table.as_mut().and_then(|rows| rows.last_mut()?.last_mut()) {
            Some(cell) => *cell += text,
            None => self.styled.text += text,
        }
    }

    fn break_lines(&mut self, count: usize) {
        let text = &mut self.styled.text;
        let present = text.len() - text.trim_end_matches('\n').len();
        if !text.is_empty() && !self.is_at_bullet {
            *text += &"\n".repeat(count.saturating_sub(present));
        }
    }

    fn new_block(&mut self) {
        self.break_lines(if self.lists.is_empty() { 2 } else { 1 });
    }

    /// Telegram does not nest a mark in one of its own kind, and a table shows none.
    fn begin(&mut self, mark: Option<(String, &'static str)>, ending: String) {
        let is_open =
            |close: &str| self.open.iter().filter_map(|(mark, _)| *mark).any(|at| self.styled.marks[at].close == close);
        let mark = mark.filter(|(_, close)| self.table.is_none() && !is_open(close)).map(|(open, close)| {
            self.styled.marks.push(Mark { range: self.styled.text.len()..self.styled.text.len(), open, close });
            self.styled.marks.len() - 1
        });
        self.open.push((mark, ending));
    }

    fn end(&mut self) {
        let Some((mark, ending)) = self.open.pop() else { return };
        if let Some(at) = mark {
            self.styled.marks[at].range.end = self.styled.text.trim_end_matches('\n').len();
        }
        if !ending.is_empty() {
            self.write(&ending);
        }
    }

    fn marked(&mut self, text: &str, open: &str, close: &'static str) {
        self.begin(Some((open.into(), close)), String::new());
        self.write(text);
        self.end();
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag, ""),
            Event::End(tag) => {
                match tag {
                    TagEnd::List(_) => drop(self.lists.pop()),
                    TagEnd::Table if let Some(rows) = self.table.take() => {
                        self.marked(&output::align(&rows, " | ").join("\n"), "<pre>", "</pre>")
                    }
                    _ => {}
                }
                self.end();
            }
            Event::Code(text) => self.marked(&text, "<code>", "</code>"),
            // What looks like HTML is more often a type such as Vec<T>, so it stays text.
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text),
            Event::InlineMath(text) | Event::DisplayMath(text) | Event::FootnoteReference(text) => self.write(&text),
            Event::SoftBreak | Event::HardBreak => self.write("\n"),
            Event::TaskListMarker(is_done) => self.write(if is_done { "☑ " } else { "☐ " }),
            Event::Rule => {
                self.new_block();
                self.write("———");
            }
        }
    }

    fn start(&mut self, tag: Tag, written: &str) {
        if matches!(
            tag,
            Tag::Paragraph
                | Tag::Heading { .. }
                | Tag::BlockQuote(_)
                | Tag::CodeBlock(_)
                | Tag::HtmlBlock
                | Tag::List(_)
                | Tag::Table(_)
        ) {
            self.new_block();
        }
        let (mut mark, mut ending) = (None, String::new());
        match tag {
            Tag::Heading { .. } | Tag::Strong => mark = Some(("<b>".into(), "</b>")),
            Tag::Emphasis => mark = Some(("<i>".into(), "</i>")),
            Tag::Strikethrough => mark = Some(("<s>".into(), "</s>")),
            Tag::BlockQuote(_) => mark = Some(("<blockquote>".into(), "</blockquote>")),
            Tag::CodeBlock(CodeBlockKind::Fenced(ref info)) if is_language(info) => {
                mark = Some((format!("<pre><code class=\"language-{info}\">"), "</code></pre>"));
            }
            // Whatever else follows the fence was meant to be read.
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) if !info.is_empty() => {
                self.begin(Some(("<pre>".into(), "</pre>")), ending);
                return self.write(&format!("{info}\n"));
            }
            Tag::CodeBlock(_) => mark = Some(("<pre>".into(), "</pre>")),
            Tag::Link { link_type: pulldown_cmark::LinkType::Autolink | pulldown_cmark::LinkType::Email, .. } => {}
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                if is_web_link(&dest_url) && dest_url.len() <= MAX_URL_BYTES && self.table.is_none() {
                    mark = Some((format!("<a href=\"{}\">", escape(&dest_url)), "</a>"));
                } else if !dest_url.is_empty() {
                    ending = format!(" ({dest_url})");
                }
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                self.is_at_bullet = false;
                self.break_lines(1);
                // Markdown counts on from the first number, but any other than 1 was meant as it stands.
                let stated = written.trim_start().split(['.', ')']).next().and_then(|number| number.parse().ok());
                let number = self.lists.last_mut().and_then(Option::as_mut).map(|next| {
                    let number = stated.filter(|stated| *stated > 1).unwrap_or(*next);
                    *next = number + 1;
                    number
                });
                self.write(
                    &("  ".repeat(self.lists.len().clamp(1, 9) - 1)
                        + &number.map_or("• ".into(), |number| format!("{number}. "))),
                );
                self.is_at_bullet = true;
            }
            Tag::Table(_) => self.table = Some(Vec::new()),
            Tag::TableHead | Tag::TableRow if let Some(rows) = &mut self.table => rows.push(Vec::new()),
            Tag::TableCell if let Some(row) = self.table.as_mut().and_then(|rows| rows.last_mut()) => {
                row.push(String::new())
            }
            _ => {}
        }
        self.begin(mark, ending);
    }
}

fn is_language(word: &str) -> bool {
    (1..30).contains(&word.len())
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "+#-_.".contains(letter))
}

#[cfg(test)]
mod tests {
    use super::*;
    use circlet_core::testing::seeded;
    use proptest::prelude::*;

    #[test]
    fn markdown_becomes_telegrams_html() {
        for (markdown, expected) in [
            ("# Hi\n**a *b*** `c<d` Vec<T>", "<b>Hi</b>\n\n<b>a <i>b</i></b> <code>c&lt;d</code> Vec&lt;T&gt;"),
            ("3. a\n   - b\n4. c", "3. a\n  • b\n4. c"),
            ("> a\n> > b", "<blockquote>a\n\nb</blockquote>"),
            (
                "[a](https://a.test/?b&c) [d](javascript:e)",
                "<a href=\"https://a.test/?b&amp;c\">a</a> d (javascript:e)",
            ),
            ("a | **bb**\n-|-\nccc | d", "<pre>a   | bb\nccc | d</pre>"),
            ("2*3*4 in __init__.py", "2*3*4 in __init__.py"),
            ("1. a\n1. b\n2024. c", "1. a\n2. b\n2024. c"),
            ("a|b\n-|-\n`p|q`|z", "<pre>a|b\n-|-\n`p|q`|z</pre>"),
            ("```ls -l\n```", "<pre>ls -l</pre>"),
            ("```rust\n  a\n```", "<pre><code class=\"language-rust\">  a</code></pre>"),
        ] {
            assert_eq!(
                Styled::markdown(markdown).parts().iter().map(|part| &*part.html).collect::<Vec<_>>(),
                [expected]
            );
        }
    }

    /// The text of valid HTML, as Telegram would show it.
    fn shown(html: &str) -> String {
        let mut pieces = html.split('<');
        let mut open = Vec::new();
        let mut text = pieces.next().unwrap().to_owned();
        for (tag, rest) in pieces.map(|piece| piece.split_once('>').unwrap()) {
            match tag.strip_prefix('/') {
                Some(name) => assert_eq!(open.pop(), Some(name)),
                None => open.extend(
                    ["b", "i", "s", "a", "code", "pre", "blockquote"]
                        .into_iter()
                        .find(|name| tag.split(' ').next() == Some(name)),
                ),
            }
            text += rest;
        }
        assert!(open.is_empty());
        text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
    }

    #[test]
    fn any_markdown_gives_valid_parts_within_the_limit_that_lose_no_text() {
        let markup = [
            "**",
            "*",
            "_",
            "~~",
            "`",
            "\n```\n",
            "\n",
            "\n\n",
            "\n> ",
            "\n- ",
            "\n  1. ",
            "\n# ",
            "[",
            "](https://a.test)",
            "<b>",
            "&",
            " ",
            "\n\nx|x\n-|-\nx|x\n\n",
        ];
        let markup = prop::sample::select(markup.to_vec()).prop_map(String::from);
        let words = (prop::sample::select(vec!["ж", "😀", "ж ж", "ж<"]), prop_oneof![1..4usize, 1..3000usize])
            .prop_map(|(word, count)| word.repeat(count));
        seeded(300, prop::collection::vec(prop_oneof![3 => markup, 1 => words], 1..40), |pieces| {
            let source = pieces.concat();
            let count = |text: &str| text.matches(['ж', '😀']).count();
            let parts = Styled::markdown(&source).parts();
            for part in &parts {
                assert_eq!(shown(&part.html), part.plain);
                assert!(
                    !part.plain.trim().is_empty()
                        && part.plain.encode_utf16().count() <= MAX_LENGTH
                        && part.html.len() <= MAX_RAW_BYTES
                );
            }
            assert_eq!(parts.iter().map(|part| count(&part.plain)).sum::<usize>(), count(&source));
        });
    }
}
