//! Puts a page's runs of words into reading order: column by column for prose, and row by row for all else.

use super::marks::{Run, WORD_GAP};
use hayro::kurbo::{Affine, Vec2};
use std::f64::consts::FRAC_PI_2;
use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};
use unicode_normalization::UnicodeNormalization;

/// A run of this many letters is taken for a line of prose.
const PROSE_LETTERS: usize = 20;
const LEAST_COLUMN_LINES: usize = 3;
/// How many places are tried for the gap between two columns.
const GUTTERS_TRIED: usize = 200;
/// A wider gap, as a share of the letters' size, parts a table's cells.
const CELL_GAP: f64 = 1.2;
/// Cells are padded to this many points for each letter, so that they stand under their headings.
const LETTER_WIDTH: f64 = 5.0;
const MAX_PADDED_WIDTH: usize = 300;

pub fn text(mut runs: Vec<Run>) -> String {
    // Text that is turned is read after the rest, as if the page were turned with it.
    let turns = |direction: Vec2| ((direction.angle() / FRAC_PI_2).round() as i32).rem_euclid(4);
    runs.sort_by_key(|run| turns(run.direction));
    for run in &mut runs {
        let upright = Affine::rotate(-f64::from(turns(run.direction)) * FRAC_PI_2);
        (run.start, run.end) = (upright * run.start, upright * run.end);
    }
    let sides = runs.chunk_by(|one, other| turns(one.direction) == turns(other.direction));
    rejoined(&sides.map(|side| columns(side.iter().collect(), 3)).collect::<String>())
}

/// Makes whole the words that were divided at a line's end, so that they can be searched.
fn rejoined(page: &str) -> String {
    let mut parts = page.split("-\n");
    let mut text = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let before = text.rsplit(|letter: char| letter.is_whitespace() || "(\"“„«".contains(letter)).next();
        let before = before.filter(|before| !before.is_empty() && before.chars().all(char::is_alphabetic));
        let (word, rest) = part.split_at(part.find(char::is_whitespace).unwrap_or(part.len()));
        let Some(before) = before.filter(|_| word.starts_with(char::is_lowercase)) else {
            text.extend(["-\n", part]);
            continue;
        };
        let has_hyphen =
            page.contains(&format!("{before}-{}", word.trim_end_matches(|end: char| !end.is_alphabetic())));
        let line_end = if rest.is_empty() { "" } else { "\n" };
        text.extend([
            if has_hyphen { "-" } else { "" },
            word,
            line_end,
            rest.strip_prefix([' ', '\n']).unwrap_or(rest),
        ]);
    }
    text
}

fn is_left_of(run: &Run, gutter: f64) -> Option<bool> {
    if run.start.x >= gutter { Some(false) } else { (run.end.x <= gutter).then_some(true) }
}

/// Where two columns of prose part. A table's columns do not count: their cells are short, or drawn row by row.
fn gutter(runs: &[&Run]) -> Option<f64> {
    let prose: Vec<_> = runs.iter().filter(|run| run.text.chars().count() >= PROSE_LETTERS).collect();
    let worth = |gutter: f64| {
        let sides: Vec<_> = prose.iter().filter_map(|run| is_left_of(run, gutter)).collect();
        let left = sides.iter().filter(|is_left| **is_left).count();
        let shorter = left.min(sides.len() - left);
        let changes = sides.windows(2).filter(|pair| pair[0] != pair[1]).count();
        let is_gutter = shorter >= LEAST_COLUMN_LINES && changes * 3 <= shorter && sides.len() * 2 > prose.len();
        is_gutter.then_some((sides.len(), gutter))
    };
    let tried = prose.iter().step_by(prose.len() / GUTTERS_TRIED + 1).map(|run| run.start.x - 1.0);
    tried.filter_map(worth).max_by_key(|(lines, _)| *lines).map(|(_, gutter)| gutter)
}

/// `runs` are in the order in which they were drawn.
fn columns(runs: Vec<&Run>, splits: usize) -> String {
    let Some(gutter) = gutter(&runs).filter(|_| splits > 0) else { return rows(runs) };
    // A line across both columns, such as a title, ends those above it.
    let across = runs.iter().filter(|run| is_left_of(run, gutter).is_none());
    let mut dividers: Vec<_> = across.map(|run| (run.start.y, run.size)).collect();
    dividers.sort_by(|one, other| one.0.total_cmp(&other.0));
    let mut bands = vec![[Vec::new(), Vec::new(), Vec::new()]; dividers.len() + 1];
    for run in runs {
        let band = dividers.partition_point(|(y, size)| y + size / 2.0 < run.start.y);
        let is_on_divider = dividers.get(band).is_some_and(|(y, size)| run.start.y > y - size / 2.0);
        bands[band][if is_on_divider { 2 } else { usize::from(run.start.x >= gutter) }].push(run);
    }
    let band =
        |[left, right, across]: [Vec<&Run>; 3]| columns(left, splits - 1) + &columns(right, splits - 1) + &rows(across);
    bands.into_iter().map(band).collect()
}

fn rows(mut runs: Vec<&Run>) -> String {
    runs.sort_by(|one, other| one.start.y.total_cmp(&other.start.y));
    let margin = runs.iter().map(|run| run.start.x).fold(f64::INFINITY, f64::min);
    let (mut text, mut rest, mut above) = (String::new(), &mut runs[..], None);
    while let Some(&first) = rest.first() {
        let is_beside = |run: &&&Run| run.start.y - first.start.y <= run.size.min(first.size) * 0.6;
        let count = rest.iter().take_while(is_beside).count().max(1);
        let (row, below) = rest.split_at_mut(count);
        if above.is_some_and(|above| first.start.y - above > first.size * 2.0) {
            text.push('\n');
        }
        text += &line(row, margin);
        (rest, above) = (below, Some(first.start.y));
    }
    text
}

fn line(row: &mut [&Run], margin: f64) -> String {
    row.sort_by(|one, other| one.start.x.total_cmp(&other.start.x));
    let gap = |before: &Run, run: &Run| (run.start.x - before.end.x) / run.size.max(before.size);
    let has_cells = row.windows(2).any(|pair| gap(pair[0], pair[1]) > CELL_GAP);
    let (mut text, mut last) = (String::new(), None::<&Run>);
    for run in row.iter() {
        let column = (((run.start.x - margin) / LETTER_WIDTH) as usize).min(MAX_PADDED_WIDTH);
        let padding = column.saturating_sub(text.chars().take(column).count());
        let spaces = match last {
            Some(last) if last.text == run.text && last.start.distance(run.start) < run.size * 0.1 => continue,
            Some(last) if gap(last, run) > CELL_GAP => padding.max(2),
            Some(last) => usize::from(!(-1.0..WORD_GAP).contains(&gap(last, run)) && !text.ends_with(' ')),
            None if has_cells => padding,
            None => 0,
        };
        text += &(" ".repeat(spaces) + &run.text);
        last = Some(run);
    }
    as_typed(text.trim_end()) + "\n"
}

fn runs_leftwards(letter: char) -> bool {
    !letter.is_ascii() && matches!(bidi_class(letter), BidiClass::R | BidiClass::AL)
}

/// One glyph's letters from left to right, like the line that they join.
pub fn as_drawn(letters: String) -> String {
    if letters.chars().all(runs_leftwards) { letters.chars().rev().collect() } else { letters }
}

/// In the order of reading, and with plain letters for ligatures, so that it can be searched.
fn as_typed(drawn: &str) -> String {
    if drawn.is_ascii() {
        return drawn.into();
    }
    let leftwards = drawn.chars().filter(|letter| runs_leftwards(*letter)).count();
    let is_mostly = leftwards * 2 > drawn.chars().filter(|letter| letter.is_alphabetic()).count();
    let level = if is_mostly { Level::rtl() } else { Level::ltr() };
    let ordered = ParagraphBidiInfo::new(drawn, Some(level)).reorder_line(0..drawn.len());
    let plain = |letter: char| match letter {
        '\u{2e80}'..='\u{2fdf}' | '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => letter.nfkc().collect(),
        '\u{ad}' => vec!['-'],
        _ => vec![letter],
    };
    ordered.chars().flat_map(plain).nfc().collect()
}
