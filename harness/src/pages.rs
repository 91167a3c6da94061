//! Reads a long listing a page at a time, so that neither memory nor the store's lock is held for all of it.

use anyhow::Result;

pub(crate) const ROWS: u32 = 500;

/// `next` is handed the last row so far, and returns the rows after it. The listing ends with an empty page, or an error.
pub(crate) fn rows<T: Clone>(mut next: impl FnMut(Option<&T>) -> Result<Vec<T>>) -> impl Iterator<Item = Result<T>> {
    let (mut last, mut has_ended) = (None, false);
    let pages = std::iter::from_fn(move || {
        if has_ended {
            return None;
        }
        let page = next(last.as_ref());
        last = page.as_ref().ok().and_then(|page| page.last().cloned());
        has_ended = last.is_none();
        Some(page.map_or_else(|error| vec![Err(error)], |page| page.into_iter().map(Ok).collect()))
    });
    pages.flatten()
}
