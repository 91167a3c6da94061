//! A web page as text, with its headings, lists, tables and whole links.

use crate::limits::NESTING;
use crate::table::{self, Table};
use scraper::{ElementRef, Html, Node};
use url::Url;

const UNSEEN: &str = "script style template svg iframe object canvas head";
const PARAGRAPHS: &str = "p blockquote figure dl hr title";
const LINES: &str = "div section article header footer nav main aside form fieldset address dt dd figcaption \
    caption details summary tr td th option center legend";

/// Whether the bytes begin as a whole page does.
pub fn is_page(bytes: &[u8]) -> bool {
    let opening = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).to_lowercase();
    opening.trim_start_matches('\u{feff}').trim_start().starts_with('<')
        && ["<!doctype html", "<html"].iter().any(|mark| opening.contains(mark))
}

pub fn text(markup: &str, address: Option<&Url>) -> String {
    let page = Html::parse_document(markup);
    let head: Vec<_> = page.root_element().child_elements().take(1).flat_map(|head| head.child_elements()).collect();
    let named = |name: &str| head.iter().find(|element| element.value().name() == name);
    let base = named("base").and_then(|base| address?.join(base.attr("href")?).ok());
    let writer = Writer { base: base.as_ref().or(address) };
    let mut text = String::new();
    for element in named("title").into_iter().chain([&page.root_element()]) {
        writer.element(*element, 0, &mut text);
    }
    table::tidy(&text)
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

fn end_line(out: &mut String) {
    if !out.is_empty() && !out.ends_with('\n') {
        out.push('\n');
    }
}

fn add_words(words: &str, out: &mut String) {
    for letter in words.chars().filter(|letter| *letter != '\u{ad}') {
        if !letter.is_whitespace() {
            out.push(letter);
        } else if !out.is_empty() && !out.ends_with([' ', '\n']) {
            out.push(' ');
        }
    }
}

/// Older pages are laid out by tables, whose cells are whole sections.
fn is_layout(table: ElementRef) -> bool {
    let is_section = |inner: ElementRef| is_among("table h1 h2 pre form", inner.value().name());
    table.attr("role") == Some("presentation") || table.descendent_elements().skip(1).any(is_section)
}

struct Writer<'a> {
    base: Option<&'a Url>,
}

impl Writer<'_> {
    fn children(&self, element: ElementRef, depth: usize, out: &mut String) {
        for child in element.children() {
            match (ElementRef::wrap(child), child.value()) {
                (Some(inner), _) => self.element(inner, depth + 1, out),
                (None, Node::Text(words)) => add_words(words, out),
                (None, _) => {}
            }
        }
    }

    fn inside(&self, element: ElementRef, depth: usize) -> String {
        let mut text = String::new();
        self.children(element, depth, &mut text);
        text
    }

    fn element(&self, element: ElementRef, depth: usize, out: &mut String) {
        match element.value().name() {
            name if is_among(UNSEEN, name) => {}
            _ if depth > NESTING => element.text().for_each(|words| add_words(&format!("{words} "), out)),
            "br" => out.push('\n'),
            // A page with scripts turned off holds this one's markup as text.
            "noscript" => {
                let inner = Html::parse_fragment(&element.text().collect::<String>());
                self.children(inner.root_element(), depth, out);
            }
            "pre" => *out += &format!("\n```\n{}\n```\n", element.text().collect::<String>().trim_end()),
            "img" => out.extend(element.attr("alt").filter(|alt| !alt.trim().is_empty()).map(|alt| format!("[{alt}]"))),
            "a" => self.link(element, depth, out),
            "ul" | "ol" => self.list(element, depth, out),
            "table" if !is_layout(element) => self.table(element, depth, out),
            "sup" | "del" | "s" => {
                let (before, after) = if element.value().name() == "sup" { ("^", "") } else { ("~~", "~~") };
                *out += &format!("{before}{}{after}", self.inside(element, depth));
            }
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                let marks = "#".repeat(usize::from(name.as_bytes()[1] - b'0'));
                *out += &format!("\n\n{marks} {}\n", self.inside(element, depth).trim());
            }
            name if is_among(PARAGRAPHS, name) || is_among(LINES, name) || name == "li" => {
                end_line(out);
                self.children(element, depth, out);
                end_line(out);
                out.extend(is_among(PARAGRAPHS, name).then_some('\n'));
            }
            _ => self.children(element, depth, out),
        }
    }

    /// Only a whole address can be known and fetched.
    fn link(&self, element: ElementRef, depth: usize, out: &mut String) {
        let start = out.len();
        self.children(element, depth, out);
        let href = element.attr("href").map(str::trim).filter(|href| !href.starts_with('#'));
        let address = href.and_then(|href| Url::options().base_url(self.base).parse(href).ok());
        if let Some(address) = address.filter(|address| is_among("http https mailto tel", address.scheme()))
            && out[start..].trim() != address.as_str()
        {
            let spaces = out.split_off(out.trim_end().len().max(start));
            *out += &format!(" <{address}>{spaces}");
        }
    }

    fn list(&self, element: ElementRef, depth: usize, out: &mut String) {
        let first = element.attr("start").and_then(|start| start.parse::<u32>().ok()).unwrap_or(1);
        end_line(out);
        for (item, number) in element.child_elements().zip(u64::from(first)..) {
            let mut text = String::new();
            self.element(item, depth + 1, &mut text);
            let mark = if element.value().name() == "ol" { format!("{number}.") } else { "-".into() };
            if !text.trim().is_empty() {
                *out += &format!("{mark} {}\n", text.trim().replace('\n', "\n  "));
            }
        }
    }

    fn table(&self, element: ElementRef, depth: usize, out: &mut String) {
        let mut table = Table::default();
        end_line(out);
        for part in element.descendent_elements() {
            let span = |name| part.attr(name).and_then(|span| span.trim().parse().ok()).unwrap_or(1);
            match part.value().name() {
                "caption" => self.element(part, depth + 1, out),
                "tr" => table.begin_row(),
                "td" | "th" => table.add(self.inside(part, depth + 1), span("colspan"), span("rowspan")),
                _ => {}
            }
        }
        *out += &table.finish();
    }
}
