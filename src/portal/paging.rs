//! The links to a long listing's other pages.

use axum::http::Uri;
use std::fmt::Display;
use url::form_urlencoded;

pub const ROWS: usize = 50;

pub struct Paging {
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl Paging {
    /// `rows` was asked for with one more than [`ROWS`], which tells whether there is a next page.
    pub fn of<T>(uri: &Uri, skip: u32, rows: &mut Vec<T>) -> Self {
        let has_more = rows.len() > ROWS;
        rows.truncate(ROWS);
        Self {
            previous: (skip > 0).then(|| link_with(uri, "skip", skip.saturating_sub(ROWS as u32))),
            next: has_more.then(|| link_with(uri, "skip", skip.saturating_add(ROWS as u32))),
        }
    }
}

/// The present page with one parameter changed.
pub fn link_with(uri: &Uri, name: &str, value: impl Display) -> String {
    let others = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).filter(|(other, _)| other != name);
    let mut query = form_urlencoded::Serializer::new(String::new());
    format!("{}?{}", uri.path(), query.extend_pairs(others).append_pair(name, &value.to_string()).finish())
}

/// The query of a page that is searched by words.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Wanted {
    pub q: String,
    pub skip: u32,
}
