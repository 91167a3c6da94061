//! The visitor's own page. Linking, logins, export and erasure are chat commands, which its buttons send.

use super::access::ShownGrant;
use super::markdown;
use super::memory::{self, ShownRecord};
use super::page::{Page, PageError, given, id_in, page};
use super::visitor::Visitor;
use askama::Template;
use axum::Form;
use axum::extract::Path;
use circlet_core::pass::Pass;
use circlet_core::phrases::{Language, PortalPhrase};
use circlet_core::time;
use circlet_harness::people::Preferences;
use circlet_harness::rooms::Readership;
use serde::Deserialize;

#[derive(Template)]
#[template(path = "me.html")]
struct MePage {
    visitor: Visitor,
    preferences: Preferences,
    /// Each outside server, with whether they are logged in to it.
    accounts: Vec<(String, bool)>,
    /// Each with whether it is this one.
    sessions: Vec<(Pass, bool)>,
    grants: Vec<ShownGrant>,
    /// Who can recall their direct chats, and then each of their groups.
    places: Vec<Readership>,
    notes: Vec<ShownRecord>,
}

pub async fn page_of(visitor: Visitor) -> Page {
    let Visitor { engine, person, room, .. } = &visitor;
    let mut places = vec![engine.rooms.readership(person, room.provenance())?];
    places.extend(engine.rooms.groups_of(person).await?);
    let mut grants = engine.requests.grants(person)?;
    grants.retain(|grant| person.is(&grant.identity));
    page(MePage {
        preferences: engine.people.preferences(person)?,
        accounts: engine.mcp.accounts_of(person)?,
        sessions: engine.people.sessions_of(person, &visitor.session)?,
        grants: ShownGrant::all(&visitor, grants)?,
        notes: ShownRecord::all(&visitor, engine.recall.notes(room, &visitor.viewer()?)?)?,
        places,
        visitor,
    })
}

#[derive(Deserialize)]
pub struct Chosen {
    name: String,
    zone: String,
    language: String,
}

pub async fn choose(visitor: Visitor, Form(Chosen { name, zone, language }): Form<Chosen>) -> Page {
    let unknown = |_| PageError::bad(PortalPhrase::new("bad-zone").with("typed", zone.trim()));
    let preferences = Preferences {
        name: given(&name).map(String::from),
        language: given(&language).map(str::parse).transpose()?,
        zone: time::parse_zone(&zone).map_err(unknown)?,
    };
    visitor.engine.people.set_preferences(&visitor.person, preferences)?;
    visitor.done("saved", "/me")
}

pub async fn end_session(visitor: Visitor, Path(id): Path<String>) -> Page {
    visitor.engine.people.end_session(&visitor.person, id_in(&id)?)?;
    visitor.done("session-ended", "/me")
}

/// It needs no tool, as `/forget` needs none.
pub async fn forget(visitor: Visitor, Path(id): Path<String>) -> Page {
    memory::erase(&visitor, &id).await?;
    visitor.done("forgotten", "/me")
}
