//! Looking records up, and forgetting them.

use super::markdown;
use super::page::{Page, PageError, id_in, page};
use super::paging::Wanted;
use super::visitor::Visitor;
use anyhow::Result;
use askama::Template;
use axum::extract::{Path, Query};
use circlet_core::record::Record;
use circlet_core::text;
use circlet_harness::background;
use circlet_harness::recall::Search;
use circlet_harness::rooms::Readership;

const MAX_MATCHES: usize = 30;
const SHOWN_BYTES: usize = 1500;

/// A record away from its chat.
pub struct ShownRecord {
    pub record: Record,
    pub excerpt: String,
    pub is_markdown: bool,
    pub readership: Readership,
}

impl ShownRecord {
    pub fn all(visitor: &Visitor, records: Vec<Record>) -> Result<Vec<Self>> {
        let rooms = &visitor.engine.rooms;
        let show = |record: Record| {
            Ok(Self {
                excerpt: text::cut_middle(&record.text, SHOWN_BYTES),
                is_markdown: rooms.presentation(&record)?.is_markdown,
                readership: rooms.readership(&visitor.person, record.provenance())?,
                record,
            })
        };
        records.into_iter().map(show).collect()
    }
}

#[derive(Template)]
#[template(path = "memory.html")]
struct MemoryPage {
    visitor: Visitor,
    query: String,
    records: Vec<ShownRecord>,
}

pub async fn search(visitor: Visitor, Query(Wanted { q: query, .. }): Query<Wanted>) -> Page {
    let search = Search::new(&query, visitor.viewer()?, MAX_MATCHES, visitor.zone);
    let found = if query.trim().is_empty() { Vec::new() } else { visitor.engine.recall.matches(search).await? };
    page(MemoryPage { records: ShownRecord::all(&visitor, found)?, query, visitor })
}

pub async fn erase(visitor: &Visitor, id: &str) -> Result<(), PageError> {
    let (id, person) = (id_in(id)?, visitor.person.clone());
    background::blocking(&visitor.engine.recall, move |recall| Ok(recall.forget(id, &person)?)).await?;
    Ok(())
}

pub async fn forget(visitor: Visitor, Path(id): Path<String>, Query(Wanted { q, .. }): Query<Wanted>) -> Page {
    erase(&visitor, &id).await?;
    let query: String = url::form_urlencoded::byte_serialize(q.as_bytes()).collect();
    visitor.done("forgotten", &format!("/memory?q={query}"))
}
