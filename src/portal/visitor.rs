//! Who is looking, worked out afresh for every request; and signing in and out.

use super::{Gate, Page, Trouble, page};
use anyhow::Result;
use axum::Form;
use axum::extract::{FromRequestParts, Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect};
use circlet_harness::store::{Db, Person, Purpose, Room};
use circlet_harness::time::Moment;
use circlet_harness::trust::SESSION_LIFE;
use circlet_harness::visibility::Viewer;
use circlet_harness::{Address, Engine};
use std::sync::Arc;

/// The store's key that ends the offer of a first sign-in link.
pub const OWNER_HAS_VISITED: &str = "portal-owner-has-visited";
const COOKIE: &str = "circlet_session";

/// A page, and the tool whose place in the visitor's row opens it.
const SHARED_PAGES: [(&str, &str, &str); 4] = [
    ("/notices", "Notices", "portal_notices"),
    ("/files", "Files", "read"),
    ("/tasks", "Tasks", "task_list"),
    ("/memory", "Memory", "memory_search"),
];
const OWNER_PAGES: [(&str, &str); 4] =
    [("/approvals", "Approvals"), ("/people", "People"), ("/policy", "Policy"), ("/activity", "Activity")];

#[derive(Clone)]
pub struct Visitor {
    pub engine: Arc<Engine>,
    pub person: Person,
    /// Their portal chat.
    pub room: Room,
    pub path: String,
    pub waiting_approvals: usize,
    session: String,
}

/// A visitor who is an owner.
pub struct Owner(pub Visitor);

fn session_in(headers: &HeaderMap) -> Option<&str> {
    let cookies =
        headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
    cookies
        .filter_map(|cookie| cookie.trim().split_once('='))
        .find_map(|(name, value)| (name == COOKIE).then_some(value))
}

impl FromRequestParts<Arc<Engine>> for Visitor {
    type Rejection = Trouble;

    async fn from_request_parts(parts: &mut Parts, engine: &Arc<Engine>) -> Result<Self, Trouble> {
        let session = session_in(&parts.headers).ok_or(Trouble::SignedOut)?;
        let person = engine.holder(Purpose::Session, session)?.ok_or(Trouble::SignedOut)?;
        let address = Address::Portal(person.identity.clone());
        let (room, waiting_approvals) = engine.store.read(|db| {
            Ok((db.known_room(&address)?, if person.is_owner() { db.pending_approvals()?.len() } else { 0 }))
        })?;
        let room = room.map_or_else(|| engine.store.write(|db| db.room_at(&address)), Ok)?;
        let path = parts.uri.path().into();
        let visitor = Self { engine: engine.clone(), person, room, path, waiting_approvals, session: session.into() };
        // What a page does is open exactly when the page is.
        let is_closed =
            SHARED_PAGES.iter().any(|(path, _, tool)| visitor.path.starts_with(path) && !visitor.has_tool(tool));
        if is_closed { Err(Trouble::NotFound) } else { Ok(visitor) }
    }
}

impl FromRequestParts<Arc<Engine>> for Owner {
    type Rejection = Trouble;

    async fn from_request_parts(parts: &mut Parts, engine: &Arc<Engine>) -> Result<Self, Trouble> {
        Some(Visitor::from_request_parts(parts, engine).await?)
            .filter(|visitor| visitor.person.is_owner())
            .map(Self)
            .ok_or(Trouble::NotFound)
    }
}

impl Visitor {
    pub fn has_tool(&self, tool: &str) -> bool {
        self.engine.policy().row(self.person.circle).has_tool(tool)
            && self.engine.tools().iter().any(|spec| spec.name == tool)
    }

    /// Each link's path and name, and whether it is the present page.
    pub fn navigation(&self) -> Vec<(&'static str, &'static str, bool)> {
        let shared =
            SHARED_PAGES.into_iter().filter(|(.., tool)| self.has_tool(tool)).map(|(path, name, _)| (path, name));
        let pages =
            [("/", "Chat")].into_iter().chain(shared).chain(OWNER_PAGES.into_iter().filter(|_| self.person.is_owner()));
        pages
            .map(|(path, name)| (path, name, self.path == path || path != "/" && self.path.starts_with(path)))
            .collect()
    }

    /// What they may see in their direct chat, or in their portal chat.
    pub fn viewer(&self, db: &Db) -> Result<Viewer> {
        Ok(db.viewer_of(&self.person, &self.engine.policy())?.also_in(self.room.place))
    }

    pub fn time(&self, moment: &Moment) -> String {
        moment.in_zone(self.person.zone(self.engine.config.timezone)).format("%-d %b %Y, %H:%M").to_string()
    }

    pub fn time_or(&self, moment: &Option<Moment>, otherwise: &str) -> String {
        moment.as_ref().map_or(otherwise.into(), |moment| self.time(moment))
    }

    /// For a stream that outlasts its request: whether the session and the circle still hold.
    pub fn is_unchanged(&self) -> bool {
        self.engine
            .holder(Purpose::Session, &self.session)
            .is_ok_and(|now| now.is_some_and(|now| now.circle == self.person.circle))
    }
}

#[derive(serde::Deserialize)]
pub struct Code {
    #[serde(default)]
    code: String,
}

/// Only shows a button, so that a link preview does not use the link up.
pub async fn offer(State(engine): State<Arc<Engine>>, Query(Code { code }): Query<Code>) -> Page {
    let identity = engine
        .store
        .read(|db| db.valid_pass(Purpose::SignIn, &code))?
        .and_then(|pass| pass.identity)
        .ok_or(Trouble::SpentLink)?;
    page(Gate {
        title: "Welcome to Circlet",
        text: &format!("This link signs you in as {identity}."),
        code: Some(&code),
        offers_way_back: false,
    })
}

fn with_cookie(engine: &Engine, session: &str, seconds: u64) -> Page {
    let secure = if engine.portal_url().starts_with("https:") { "; Secure" } else { "" };
    let cookie = format!("{COOKIE}={session}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response())
}

pub async fn sign_in(State(engine): State<Arc<Engine>>, Form(Code { code }): Form<Code>) -> Page {
    let session = engine.store.write(|db| {
        let Some(session) = db.sign_in(&code)? else { return Ok(None) };
        if db.holder(Purpose::Session, &session)?.is_some_and(|person| person.is_owner()) {
            db.set_meta(OWNER_HAS_VISITED, true)?;
        }
        Ok(Some(session))
    });
    with_cookie(&engine, &session?.ok_or(Trouble::SpentLink)?, SESSION_LIFE.as_secs())
}

pub async fn sign_out(Visitor { engine, person, session, .. }: Visitor) -> Page {
    engine.store.write(|db| {
        let own = db.valid_pass(Purpose::Session, &session)?.map(|pass| pass.id);
        db.revoke(&person.identity, &[Purpose::Session], |pass| Some(pass.id) == own)
    })?;
    with_cookie(&engine, "", 0)
}
