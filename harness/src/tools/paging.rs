//! Cuts a document into results that fit a prompt, each of which says how to get the next.

use super::output::{MAX_RESULT_BYTES, Sight, ToolOutput};
use circlet_core::mask;
use circlet_documents::{Document, Format, scanned_page};

/// Leaves room for the remarks that follow a page.
const PAGE_BYTES: usize = MAX_RESULT_BYTES - 600;
const SCANS_AT_ONCE: usize = 4;

/// A line that is longer than a page counts as several.
pub(super) fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut end = line.floor_char_boundary(PAGE_BYTES);
        if end < line.len() {
            // No word is cut, if there are words.
            end = line[..end].rfind([' ', ',']).filter(|at| *at > end / 2).map_or(end, |at| at + 1);
        }
        let piece;
        (piece, line) = line.split_at(end);
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

/// `limit` lines from the line `offset` on, which counts from 1. `file` is what the document was read from.
pub(super) fn page(document: &Document, file: &[u8], offset: Option<i64>, limit: Option<i64>) -> ToolOutput {
    let sight = |pages, is_scan| Sight { file: file.into(), pages, is_scan };
    if document.format == Format::Picture {
        return ToolOutput { sight: Some(sight(vec![1], false)), ..ToolOutput::of("[It is a picture.]") };
    }
    // Masked whole, or a page could begin inside a private key.
    let text = mask::secrets(&document.text);
    let lines = || text.split_inclusive('\n').flat_map(pieces);
    let number = |given: Option<i64>| given.filter(|number| *number > 0).map(|number| number as usize);
    let (first, total) = (number(offset).unwrap_or(1), lines().count());
    let (mut page, mut next, mut scans) = (String::new(), first, Vec::new());
    for line in lines().skip(first - 1).take(number(limit).unwrap_or(usize::MAX)) {
        let scan = scanned_page(line).filter(|_| document.format == Format::Pdf);
        if page.len() + line.len() > PAGE_BYTES || scan.is_some() && scans.len() == SCANS_AT_ONCE {
            break;
        }
        scans.extend(scan);
        (page, next) = (page + line, next + 1);
    }
    if next <= total {
        page += &format!("\n[Lines {first} to {} of {total}. Go on with offset {next}.]", next - 1);
    }
    let output = ToolOutput::of_lines([page], &format!("[Nothing there: it has {total} lines of text.]"));
    ToolOutput { sight: (!scans.is_empty()).then(|| sight(scans, true)), ..output }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn following_the_offsets_gives_the_whole_text_once() {
        for text in ["я".repeat(70_000), "a word, ".repeat(20_000), format!("top\n{}\nend\n", "x".repeat(90_000))] {
            let (document, mut offset, mut read) = (Document { format: Format::Text, text }, 1, String::new());
            loop {
                let result = page(&document, &[], Some(offset), None).text;
                assert!(result.len() <= MAX_RESULT_BYTES);
                let Some((words, remark)) = result.rsplit_once("\n[Lines ") else { break read += &result };
                read += words;
                offset = remark.trim_end_matches(".]").rsplit(' ').next().unwrap().parse().unwrap();
            }
            assert!(offset > 2 && read == document.text);
        }
    }
}
