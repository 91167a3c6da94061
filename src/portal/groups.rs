//! The groups that circlet is in: their audiences, their enrolment, and who can recall them.

use super::page::{Page, PageError, given, page};
use super::paging::{Paging, ROWS, Wanted};
use super::visitor::{Owner, Visitor};
use askama::Template;
use axum::Form;
use axum::extract::Query;
use circlet_core::circle::Circle;
use circlet_harness::rooms::Group;
use serde::Deserialize;

#[derive(Template)]
#[template(path = "groups.html")]
struct GroupsPage {
    visitor: Visitor,
    groups: Vec<Group>,
    paging: Paging,
}

impl GroupsPage {
    fn reason(&self, group: &Group) -> String {
        group.room.reason.phrase().text(self.visitor.language)
    }
}

pub async fn list(Owner(visitor): Owner, Query(Wanted { skip, .. }): Query<Wanted>) -> Page {
    let all = visitor.engine.rooms.groups_with_settings()?;
    let mut groups = all.into_iter().skip(skip as usize).take(ROWS + 1).collect();
    page(GroupsPage { paging: Paging::of(&visitor.uri, skip, &mut groups), visitor, groups })
}

#[derive(Deserialize)]
pub struct Settings {
    group: String,
    /// Empty for no enrolment.
    #[serde(default)]
    circle: String,
    private: Option<String>,
}

pub async fn change(Owner(visitor): Owner, Form(Settings { group, circle, private }): Form<Settings>) -> Page {
    let rooms = &visitor.engine.rooms;
    let is_it = |known: &Group| known.room.address.to_string() == group;
    let group = rooms.groups_with_settings()?.into_iter().find(is_it).ok_or(PageError::NotFound)?;
    let circle = given(&circle).map(|circle| visitor.read_circle(circle)).transpose()?;
    if circle != group.enrolled {
        rooms.enrol(&visitor.person, &group.room.address, circle)?;
    }
    if private.is_some() != group.is_private {
        rooms.set_private(&visitor.person, &group.room, private.is_some())?;
    }
    visitor.done("saved", "/groups")
}
