//! Searches and lists records, for the tools that show them.

use super::call::CallContext;
use super::output::ToolOutput;
use crate::recall::Search;
use crate::rooms::Listing;
use anyhow::Result;
use circlet_core::phrases::Phrase;
use circlet_core::record::Record;

const USUAL_LIMIT: i64 = 8;
const MAX_LIMIT: i64 = 50;

pub(super) fn listing(listing: &Listing, records: &[Record], when_empty: &str) -> Result<ToolOutput> {
    let sources =
        records.iter().map(|record| (record.authorship(), Phrase::CauseRecalled.to_store(&[&record.id]))).collect();
    let lines = records.iter().map(|record| listing.line(record)).collect::<Result<Vec<_>>>()?;
    Ok(ToolOutput { sources: Some(sources), is_recall: true, ..ToolOutput::of_lines(lines, when_empty) })
}

pub(super) async fn search(query: &str, limit: Option<i64>, context: &CallContext<'_>) -> Result<ToolOutput> {
    let turn = context.turn;
    let limit = limit.unwrap_or(USUAL_LIMIT).clamp(1, MAX_LIMIT) as usize;
    // The request that is being answered would be its own best match.
    let search =
        Search { without_turn: Some(context.turn_id), ..Search::new(query, turn.viewer.clone(), limit, turn.zone) };
    let found = context.recall.search(search).await?;
    context.installation.store.read(|db| listing(&turn.listing(db, &found), &found, "[Nothing found.]"))
}
