//! OpenDocument texts and slides.

use super::archive::{Archive, attribute, bare_words, parse};
use crate::error::Result;
use crate::limits::NESTING;
use crate::table::{self, MAX_SPAN, Table};
use roxmltree::Node;

pub fn text(archive: &mut Archive) -> Result<String> {
    Ok(table::tidy(&inside(parse(&archive.xml("content.xml")?)?.root(), 0)))
}

fn count(element: Node, name: &str) -> usize {
    attribute(element, name).and_then(|count| count.parse().ok()).unwrap_or(1).min(MAX_SPAN)
}

fn inside(element: Node, depth: usize) -> String {
    let is_running_text = matches!(element.tag_name().name(), "p" | "h" | "span" | "a");
    let part = |node: Node| match node.text().filter(|_| node.is_text()) {
        // Elsewhere, white space only indents the XML.
        Some(words) if is_running_text || !words.trim().is_empty() => words.replace('\n', " "),
        Some(_) => String::new(),
        None => markup(node, depth + 1),
    };
    element.children().map(part).collect()
}

fn markup(element: Node, depth: usize) -> String {
    let words = || inside(element, depth);
    match element.tag_name().name() {
        "tracked-changes" | "automatic-styles" | "binary-data" | "scripts" | "note-citation" => String::new(),
        "date" if element.parent().is_some_and(|parent| parent.tag_name().name() == "annotation") => String::new(),
        _ if depth > NESTING => bare_words(element),
        "s" => " ".repeat(count(element, "c")),
        "tab" => "\t".into(),
        "line-break" => "\n".into(),
        "p" => words() + "\n",
        "h" => format!("\n{} {}\n", "#".repeat(count(element, "outline-level").clamp(1, 6)), words()),
        "list-item" => format!("- {}\n", words().trim().replace('\n', "\n  ")),
        "a" => attribute(element, "href").map_or_else(words, |address| format!("{} <{address}>", words())),
        "creator" => words() + ": ",
        "note" | "annotation" => format!(" [{}]", words().trim()),
        "notes" => format!("\n[Notes]\n{}", words()),
        "page" => {
            let number = element.prev_siblings().filter(|page| page.tag_name() == element.tag_name()).count();
            format!("\n## Slide {number}\n{}", words())
        }
        "table" => {
            let mut table = Table::default();
            add_rows(element, depth, &mut table);
            table.finish()
        }
        _ => words(),
    }
}

fn add_rows(group: Node, depth: usize, table: &mut Table) {
    for part in group.children().filter(|_| depth <= NESTING) {
        if part.tag_name().name() != "table-row" {
            add_rows(part, depth + 1, table);
            continue;
        }
        table.begin_row();
        for cell in part.children().filter(|cell| cell.tag_name().name().ends_with("table-cell")) {
            let text = inside(cell, depth + 1);
            (0..count(cell, "number-columns-repeated")).for_each(|_| table.add(text.clone(), 1, 1));
        }
    }
}
