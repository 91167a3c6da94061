//! Markdown in a service's own markup. It is first made into plain text with marks over it, so that it can be split
//! anywhere and each part closed on its own.

use crate::links::is_web_link;
use crate::output;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use std::mem::discriminant;
use std::ops::Range;

const MAX_URL_BYTES: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub enum Style {
    Bold,
    Italic,
    Struck,
    Code,
    /// With its language, if it names one.
    Block(Option<String>),
    Quote,
    Link(String),
}

/// How a service spells styles, and how much it takes in one message.
pub trait Markup {
    /// The longest text of a part, in UTF-16 units. That is safe whether a service counts those or characters.
    const MAX_LENGTH: usize;

    /// What goes before and after a text.
    fn around(style: &Style) -> (String, String);

    /// A text as it must be written to be shown as it is, inside these styles.
    fn escape(text: &str, within: &[&Style]) -> String;

    /// Whether the service takes it, markup and all.
    fn fits(part: &Part) -> bool;
}

#[derive(Debug, PartialEq)]
pub struct Part {
    pub marked: String,
    pub plain: String,
}

struct Mark {
    range: Range<usize>,
    style: Style,
}

#[derive(Default)]
pub struct Styled {
    text: String,
    /// In the order in which they open, so that outer ones come first.
    marks: Vec<Mark>,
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
                writer.marked(written.trim_end(), Style::Block(None));
            } else {
                writer.write(written);
            }
        }
        // Some Markdown, such as a link's definition, shows nothing at all.
        if writer.styled.text.trim().is_empty() { Self::plain(source) } else { writer.styled }
    }

    pub fn parts<M: Markup>(&self) -> Vec<Part> {
        let (mut parts, mut start, mut limit) = (Vec::new(), 0, M::MAX_LENGTH);
        while start < self.text.len() {
            let piece = &self.text[start..];
            let piece = &piece[..cut_point(piece, limit)];
            let shown = start + piece.len() - piece.trim_start_matches('\n').len()..start + piece.trim_end().len();
            if !shown.is_empty() {
                let part = Part { marked: self.marked::<M>(shown.clone()), plain: self.text[shown].into() };
                if !M::fits(&part) && limit > 2 {
                    limit = limit * 3 / 4;
                    continue;
                }
                parts.push(part);
            }
            (start, limit) = (start + piece.len(), M::MAX_LENGTH);
        }
        parts
    }

    fn marked<M: Markup>(&self, range: Range<usize>) -> String {
        let (mut marked, mut at) = (String::new(), range.start);
        let (mut ends, mut open) = (Vec::<usize>::new(), Vec::<&Style>::new());
        let clipped =
            self.marks.iter().map(|mark| (mark.range.start.max(range.start), mark.range.end.min(range.end), mark));
        for (start, next) in clipped
            .filter(|(start, end, _)| start < end)
            .map(|(start, end, mark)| (start, Some((end, mark))))
            .chain([(range.end, None)])
        {
            while let Some(end) = ends.pop_if(|end| *end <= start) {
                marked += &M::escape(&self.text[at..end], &open);
                marked.extend(open.pop().map(|style| M::around(style).1));
                at = end;
            }
            marked += &M::escape(&self.text[at..start], &open);
            at = start;
            if let Some((end, mark)) = next {
                marked += &M::around(&mark.style).0;
                ends.push(end);
                open.push(&mark.style);
            }
        }
        marked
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

    /// No service nests a mark in one of its own kind, and a table shows none.
    fn begin(&mut self, style: Option<Style>, ending: String) {
        let mut open = self.open.iter().filter_map(|(mark, _)| *mark).map(|at| &self.styled.marks[at].style);
        let style = style.filter(|new| self.table.is_none() && !open.any(|old| discriminant(old) == discriminant(new)));
        let mark = style.map(|style| {
            self.styled.marks.push(Mark { range: self.styled.text.len()..self.styled.text.len(), style });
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

    fn marked(&mut self, text: &str, style: Style) {
        self.begin(Some(style), String::new());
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
                        self.marked(&output::align(&rows, " | ").join("\n"), Style::Block(None))
                    }
                    _ => {}
                }
                self.end();
            }
            Event::Code(text) => self.marked(&text, Style::Code),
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
            Tag::Heading { .. } | Tag::Strong => mark = Some(Style::Bold),
            Tag::Emphasis => mark = Some(Style::Italic),
            Tag::Strikethrough => mark = Some(Style::Struck),
            Tag::BlockQuote(_) => mark = Some(Style::Quote),
            Tag::CodeBlock(CodeBlockKind::Fenced(ref info)) if is_language(info) => {
                mark = Some(Style::Block(Some(info.to_string())));
            }
            // Whatever else follows the fence was meant to be read.
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) if !info.is_empty() => {
                self.begin(Some(Style::Block(None)), ending);
                return self.write(&format!("{info}\n"));
            }
            Tag::CodeBlock(_) => mark = Some(Style::Block(None)),
            Tag::Link { link_type: pulldown_cmark::LinkType::Autolink | pulldown_cmark::LinkType::Email, .. } => {}
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                if is_web_link(&dest_url) && dest_url.len() <= MAX_URL_BYTES && self.table.is_none() {
                    mark = Some(Style::Link(dest_url.to_string()));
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
