//! The numbers that Word puts before paragraphs. They are not in the text, yet people ask about "clause 3".

use super::archive::{attribute, child, named, value};
use roxmltree::Node;
use std::collections::HashMap;

const LEVELS: usize = 9;

#[derive(Clone, Default)]
struct Level {
    start: u32,
    style: String,
    /// Such as `%1.%2)`.
    pattern: String,
}

#[derive(Default)]
pub struct Numbering {
    /// By a list's id: its levels, and the last number at each.
    lists: HashMap<String, (Vec<Level>, [Option<u32>; LEVELS])>,
}

impl Numbering {
    pub fn of(definitions: Node) -> Self {
        let level = |level: Node| Level {
            start: value(level, &["start"]).and_then(|start| start.parse().ok()).unwrap_or(1),
            style: value(level, &["numFmt"]).unwrap_or_default().into(),
            pattern: value(level, &["lvlText"]).unwrap_or_default().into(),
        };
        let kinds: HashMap<_, Vec<_>> = named(definitions, "abstractNum")
            .map(|kind| (attribute(kind, "abstractNumId"), named(kind, "lvl").take(LEVELS).map(level).collect()))
            .collect();
        let list = |list: Node| {
            let levels = kinds.get(&value(list, &["abstractNumId"]))?.clone();
            Some((attribute(list, "numId")?.to_owned(), (levels, [None; LEVELS])))
        };
        Self { lists: named(definitions, "num").filter_map(list).collect() }
    }

    /// Counts a paragraph with these properties, and returns what stands before it.
    pub fn mark(&mut self, properties: Node) -> Option<String> {
        let place = child(properties, &["numPr"])?;
        let depth: usize = value(place, &["ilvl"]).and_then(|depth| depth.parse().ok()).unwrap_or(0);
        let (levels, counts) = self.lists.get_mut(value(place, &["numId"])?)?;
        let level = levels.get(depth)?;
        counts[depth] = Some(counts[depth].map_or(level.start, |count| count.saturating_add(1)));
        counts[depth + 1..].fill(None);
        let mut mark = if level.style == "bullet" { "-".into() } else { level.pattern.clone() };
        for (at, level) in levels.iter().enumerate() {
            mark = mark.replace(&format!("%{}", at + 1), &spelled(counts[at].unwrap_or(level.start), &level.style));
        }
        Some(format!("{}{mark} ", "  ".repeat(depth)))
    }
}

fn spelled(number: u32, style: &str) -> String {
    const UNITS: [&str; 10] = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
    let lower = match (style.trim_start_matches("lower").trim_start_matches("upper"), number) {
        ("Letter", 1..=26) => char::from(b'a' + number as u8 - 1).into(),
        ("Roman", 1..=39) => "x".repeat(number as usize / 10) + UNITS[number as usize % 10],
        _ => number.to_string(),
    };
    if style.starts_with("upper") { lower.to_uppercase() } else { lower }
}
