//! Lists and polls.

use super::files;
use super::page::{Page, PageError, given, id_in, page};
use super::paging::{Paging, Wanted};
use super::visitor::Visitor;
use askama::Template;
use axum::Form;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect};
use circlet_core::circle::Circle;
use circlet_core::list::List;
use circlet_core::phrases::PortalPhrase;
use circlet_harness::lists::{ListChange, ListView};
use serde::Deserialize;

#[derive(Template)]
#[template(path = "lists.html")]
struct ListsPage {
    visitor: Visitor,
    /// Each with the number of its entries or votes.
    lists: Vec<(List, usize)>,
    paging: Paging,
    circles: Vec<Circle>,
}

pub async fn overview(visitor: Visitor, Query(Wanted { skip, .. }): Query<Wanted>) -> Page {
    let near = visitor.engine.lists.near(&visitor.person).await?;
    let mut lists = near.into_iter().skip(skip as usize).collect();
    let circles = visitor.engine.lists.circles_open_to(&visitor.person);
    page(ListsPage { paging: Paging::of(&visitor.uri, skip, &mut lists), visitor, lists, circles })
}

#[derive(Template)]
#[template(path = "one_list.html")]
struct ListPage {
    visitor: Visitor,
    view: ListView,
}

pub async fn one(visitor: Visitor, Path(id): Path<String>) -> Page {
    let view = visitor.engine.lists.view(&visitor.person, id_in(&id)?).await?.ok_or(PageError::NotFound)?;
    page(ListPage { visitor, view })
}

pub async fn csv(visitor: Visitor, Path(id): Path<String>) -> Page {
    let id = id_in(&id)?;
    let csv = visitor.engine.lists.csv_for(&visitor.person, id).await?.ok_or(PageError::NotFound)?;
    Ok(files::attachment(format!("list-{id}.csv").as_bytes(), csv))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NewList {
    name: String,
    /// Empty for a list of the visitor's own.
    circle: String,
}

pub async fn create(visitor: Visitor, Form(NewList { name, circle }): Form<NewList>) -> Page {
    let circle = given(&circle).map(|circle| visitor.read_circle(circle)).transpose()?;
    let list = visitor.engine.lists.create_as(&visitor.person, &visitor.room, &name, circle)?;
    Ok(Redirect::to(&format!("/lists/{}", list.id)).into_response())
}

/// A form has one of these. Each says how the list is to be, so that two people who press at once agree.
#[derive(Deserialize)]
pub struct Asked {
    text: Option<String>,
    tick: Option<String>,
    untick: Option<String>,
    /// `clear`, `close` or `delete`.
    press: Option<String>,
}

pub async fn change(visitor: Visitor, Path(id): Path<String>, Form(asked): Form<Asked>) -> Page {
    let change = match (asked.text, asked.tick, asked.untick, asked.press.as_deref()) {
        (Some(text), ..) => ListChange::Add(text),
        (_, Some(entry), ..) => ListChange::Tick(id_in(&entry)?, true),
        (_, _, Some(entry), _) => ListChange::Tick(id_in(&entry)?, false),
        (.., Some("clear")) => ListChange::Clear,
        (.., Some("close")) => ListChange::Close,
        (.., Some("delete")) => ListChange::Delete,
        _ => return Err(PageError::bad(PortalPhrase::new("bad-form"))),
    };
    let (id, is_deleted) = (id_in(&id)?, matches!(change, ListChange::Delete));
    visitor.engine.lists.change(&visitor.person, id, change).await?;
    if is_deleted {
        visitor.tell(PortalPhrase::new("deleted"));
        return Ok(Redirect::to("/lists").into_response());
    }
    visitor.back_or(&format!("/lists/{id}"))
}

#[derive(Deserialize)]
pub struct Vote {
    option: usize,
}

/// It is not under `/lists`, since someone who has no lists can be asked too.
pub async fn vote(visitor: Visitor, Path(id): Path<String>, Form(Vote { option }): Form<Vote>) -> Page {
    visitor.engine.lists.change(&visitor.person, id_in(&id)?, ListChange::Vote(option)).await?;
    visitor.back_or("/")
}
