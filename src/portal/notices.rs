//! Announcements and published facts.

use super::markdown;
use super::page::{Page, given, id_in, page};
use super::paging::{Paging, ROWS, Wanted};
use super::visitor::Visitor;
use askama::Template;
use axum::Form;
use axum::extract::{Path, Query};
use circlet_core::circle::Circle;
use circlet_core::record::Record;
use serde::Deserialize;

#[derive(Template)]
#[template(path = "notices.html")]
struct NoticesPage {
    visitor: Visitor,
    notices: Vec<Record>,
    paging: Paging,
    may_announce: bool,
    may_publish: bool,
}

pub async fn list(visitor: Visitor, Query(Wanted { skip, .. }): Query<Wanted>) -> Page {
    let newest = visitor.engine.recall.notices(&visitor.viewer()?, skip as usize + ROWS + 1)?;
    let mut notices = newest.into_iter().skip(skip as usize).collect();
    page(NoticesPage {
        paging: Paging::of(&visitor.uri, skip, &mut notices),
        may_announce: visitor.has_tool("portal_announce"),
        may_publish: visitor.has_tool("memory_publish"),
        notices,
        visitor,
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Written {
    circle: String,
    text: String,
    /// The id of a fact.
    replaces: String,
}

pub async fn announce(visitor: Visitor, Form(Written { circle, text, .. }): Form<Written>) -> Page {
    visitor.engine.recall.publish(&visitor.person, visitor.read_circle(&circle)?, &text.replace("\r\n", "\n"))?;
    visitor.done("announced", "/notices")
}

pub async fn publish(visitor: Visitor, Form(Written { circle, text, replaces }): Form<Written>) -> Page {
    let (circle, replaces) = (visitor.read_circle(&circle)?, given(&replaces).map(id_in).transpose()?);
    visitor.engine.recall.publish_fact(&visitor.person, circle, &text.replace("\r\n", "\n"), replaces)?;
    visitor.done("published", "/notices")
}

pub async fn withdraw(visitor: Visitor, Path(id): Path<String>) -> Page {
    super::memory::erase(&visitor, &id).await?;
    visitor.done("withdrawn", "/notices")
}
