//! Matrix's HTML.

use crate::channels::shared::html;
use crate::channels::shared::styled::{Markup, Part, Style};
use serde_json::json;

/// An event may take 64 KiB. An edit holds its text twice, and encryption adds a third.
const MAX_JSON_BYTES: usize = 20_000;

pub struct Html;

impl Markup for Html {
    const MAX_LENGTH: usize = 16_000;

    fn around(style: &Style) -> (String, String) {
        html::around(style)
    }

    fn escape(text: &str, within: &[&Style]) -> String {
        let is_block = within.iter().any(|style| matches!(style, Style::Block(_)));
        if is_block { html::escape(text) } else { html::escape(text).replace('\n', "<br>") }
    }

    fn fits(part: &Part) -> bool {
        json!([part.marked, part.plain]).to_string().len() <= MAX_JSON_BYTES
    }
}
