//! Word and PowerPoint files, whose paragraphs and tables have the same names.

use super::archive::{Archive, Relations, attribute, bare_words, child, named, parse, value};
use super::numbering::Numbering;
use crate::error::{ReadError, Result};
use crate::limits::{NESTING, PAGES};
use crate::table::{self, Table};
use roxmltree::Node;
use std::collections::HashMap;

/// The parts beside a document's body, each with its heading.
const MARGINS: [(&str, &str); 5] = [
    ("header", "Page header"),
    ("footer", "Page footer"),
    ("footnotes", "Footnotes"),
    ("endnotes", "Endnotes"),
    ("comments", "Comments"),
];

pub fn document(archive: &mut Archive, main: &str) -> Result<String> {
    let relations = archive.relations(main)?;
    let mut flow = Flow::default();
    for part in relations.of_kind("numbering") {
        if let Some(xml) = archive.optional_xml(&part)? {
            flow.numbering = Numbering::of(parse(&xml)?.root());
        }
    }
    for part in relations.of_kind("styles") {
        if let Some(xml) = archive.optional_xml(&part)? {
            flow.headings = headings(parse(&xml)?.root());
        }
    }
    if !archive.has(main) {
        return Err(ReadError::Damaged);
    }
    let mut text = flow.part(archive, main)?;
    for (kind, heading) in MARGINS {
        text += &flow.beside(archive, &relations, kind, heading)?;
    }
    Ok(table::tidy(&text))
}

pub fn slides(archive: &mut Archive, main: &str) -> Result<String> {
    let (relations, xml) = (archive.relations(main)?, archive.xml(main)?);
    let presentation = parse(&xml)?;
    let slides: Vec<_> = named(presentation.root(), "sldId").filter_map(|slide| relations.target_of(slide)).collect();
    if slides.len() > PAGES {
        return Err(ReadError::TooManyPages);
    }
    let (mut flow, mut text) = (Flow::default(), String::new());
    for (slide, number) in slides.into_iter().zip(1..) {
        text += &format!("\n## Slide {number}\n{}", flow.part(archive, slide)?);
        let relations = archive.relations(slide)?;
        for (kind, heading) in [("diagramData", "Diagram"), ("chart", "Chart"), ("notesSlide", "Notes")] {
            text += &flow.beside(archive, &relations, kind, heading)?;
        }
    }
    Ok(table::tidy(&text))
}

/// The level of each style that is a heading. A style's id is in its author's language, and its name is not.
fn headings(styles: Node) -> HashMap<String, usize> {
    let heading = |style: Node| {
        let name = value(style, &["name"])?.to_lowercase();
        let level = if name == "title" { 1 } else { name.strip_prefix("heading ")?.parse().ok()? };
        Some((attribute(style, "styleId")?.to_owned(), usize::min(level, 6)))
    };
    named(styles, "style").filter_map(heading).collect()
}

#[derive(Default)]
struct Flow {
    numbering: Numbering,
    headings: HashMap<String, usize>,
}

impl Flow {
    fn part(&mut self, archive: &mut Archive, name: &str) -> Result<String> {
        let Some(xml) = archive.optional_xml(name)? else { return Ok(String::new()) };
        Ok(self.inside(parse(&xml)?.root(), &archive.relations(name)?, 0))
    }

    fn beside(&mut self, archive: &mut Archive, relations: &Relations, kind: &str, heading: &str) -> Result<String> {
        let mut texts = relations.of_kind(kind).map(|part| self.part(archive, &part)).collect::<Result<Vec<_>>>()?;
        texts.retain(|text| !text.trim().is_empty());
        texts.dedup();
        Ok(texts.iter().map(|text| format!("\n[{heading}]\n{}\n", text.trim())).collect())
    }

    fn inside(&mut self, element: Node, links: &Relations, depth: usize) -> String {
        element.children().filter(Node::is_element).map(|inner| self.element(inner, links, depth + 1)).collect()
    }

    fn element(&mut self, element: Node, links: &Relations, depth: usize) -> String {
        let id = || attribute(element, "id").unwrap_or_default();
        match element.tag_name().name() {
            // Settings, what was struck out in a review, and a second copy for older programs.
            "pPr" | "del" | "moveFrom" | "Fallback" | "rt" => String::new(),
            "fld" if attribute(element, "type") == Some("slidenum") => String::new(),
            _ if depth > NESTING => bare_words(element),
            "t" => element.text().unwrap_or_default().into(),
            "tab" => "\t".into(),
            "br" | "cr" => "\n".into(),
            "noBreakHyphen" => "-".into(),
            "checkBox" => if is_ticked(element) { "[x]" } else { "[ ]" }.into(),
            "p" => self.paragraph(element, links, depth),
            "tbl" => self.table(element, links, depth),
            "txbxContent" => format!("\n{}", self.inside(element, links, depth)),
            // A chart's series has its name, its labels and its values.
            "ser" => {
                let cells = |part: Node| named(part, "v").filter_map(|cell| cell.text()).map(String::from).collect();
                let rows = element.children().map(cells).filter(|cells: &Vec<_>| !cells.is_empty());
                rows.map(|cells| table::row(&cells)).collect()
            }
            "footnoteReference" | "endnoteReference" => format!("[{}]", id()),
            "footnote" | "endnote" if attribute(element, "type").is_some_and(|kind| kind != "normal") => String::new(),
            "footnote" | "endnote" => format!("[{}] {}", id(), self.inside(element, links, depth).trim_start()),
            "comment" => {
                format!("{}: {}", attribute(element, "author").unwrap_or_default(), self.inside(element, links, depth))
            }
            "hyperlink" => {
                let words = self.inside(element, links, depth);
                links.target_of(element).map_or(words.clone(), |address| format!("{words} <{address}>"))
            }
            _ => self.inside(element, links, depth),
        }
    }

    fn paragraph(&mut self, element: Node, links: &Relations, depth: usize) -> String {
        let mark = child(element, &["pPr"]).and_then(|properties| self.numbering.mark(properties)).unwrap_or_default();
        let words = self.inside(element, links, depth);
        match value(element, &["pPr", "pStyle"]).and_then(|style| self.headings.get(style)) {
            _ if words.trim().is_empty() => "\n".into(),
            Some(level) => format!("\n{} {}{words}\n", "#".repeat(*level), mark.trim_start()),
            None => format!("{mark}{words}\n"),
        }
    }

    fn table(&mut self, element: Node, links: &Relations, depth: usize) -> String {
        let count = |number: Option<&str>| number.and_then(|number| number.parse().ok());
        let mut table = Table::default();
        for row in nearest(element, "tr") {
            table.begin_row();
            if let Some(skipped @ 1..) = count(value(row, &["trPr", "gridBefore"])) {
                table.add(String::new(), skipped, 1);
            }
            for cell in nearest(row, "tc") {
                table.add(self.inside(cell, links, depth), count(value(cell, &["tcPr", "gridSpan"])).unwrap_or(1), 1);
            }
        }
        table.finish()
    }
}

/// A table's own rows, or a row's own cells. A form's field may stand between the two.
fn nearest<'a, 'x>(parent: Node<'a, 'x>, name: &str) -> impl Iterator<Item = Node<'a, 'x>> {
    let owner = move |node: &Node<'a, 'x>| node.ancestors().find(|above| above.tag_name() == parent.tag_name());
    named(parent, name).filter(move |node| owner(node) == Some(parent))
}

fn is_ticked(check_box: Node) -> bool {
    let state = child(check_box, &["checked"]).or(child(check_box, &["default"]));
    state.is_some_and(|state| !matches!(attribute(state, "val"), Some("0" | "false")))
}
