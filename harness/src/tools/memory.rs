//! `memory_search` and `memory_save`.

use super::{Context, Output};
use crate::recall::Search;
use crate::store::{Record, Role};
use crate::text;
use anyhow::{Result, ensure};
use chrono_tz::Tz;

const USUAL_LIMIT: i64 = 8;
const MAX_LIMIT: i64 = 50;
const MAX_NOTE_BYTES: usize = 2000;
/// Of one record in a list of them.
const SHOWN_BYTES: usize = 1200;

pub fn describe(record: &Record, zone: Tz) -> String {
    format!(
        "#{} {} {}: {}",
        record.id,
        record.time.to_minute(zone),
        record.author,
        text::cut_middle(&record.text, SHOWN_BYTES)
    )
}

pub(super) fn listing(records: &[Record], zone: Tz, when_empty: &str) -> Output {
    let sources = records.iter().map(|record| (record.influence, format!("recalled record {}", record.id))).collect();
    Output {
        sources,
        is_recall: true,
        ..Output::of_lines(records.iter().map(|record| describe(record, zone)), when_empty)
    }
}

pub(super) async fn search(query: &str, limit: Option<i64>, context: &Context<'_>) -> Result<Output> {
    let scene = context.scene;
    let limit = limit.unwrap_or(USUAL_LIMIT).clamp(1, MAX_LIMIT) as usize;
    // The request that is being answered would be its own best match.
    let search =
        Search { without_turn: Some(context.turn), ..Search::new(query, scene.viewer.clone(), limit, scene.zone) };
    Ok(listing(&context.engine.search(search).await?, scene.zone, "[Nothing found.]"))
}

pub(super) fn save(text: &str, context: &Context) -> Result<Output> {
    ensure!((1..=MAX_NOTE_BYTES).contains(&text.trim().len()), "a note is 1 to {MAX_NOTE_BYTES} bytes");
    let scene = context.scene;
    let text = crate::mask::secrets(text.trim()).into_owned();
    let id = context.engine.store.write(|db| {
        let sources = db.requests_of(context.turn)?;
        db.add_record(crate::store::Draft { sources, ..scene.draft(Role::Note, text, context.turn, db.now) })
    })?;
    Ok(Output::of(format!("Saved as #{id}.")))
}
