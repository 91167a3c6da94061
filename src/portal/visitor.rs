//! Signing in and out, and the [`Visitor`], who is looked up anew from the session cookie on every request.

use super::page::{Page, PageError, SignInPage, page};
use anyhow::Result;
use axum::Form;
use axum::extract::{FromRequestParts, Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect};
use circlet_core::address::Address;
use circlet_core::pass::PassPurpose;
use circlet_core::person::Person;
use circlet_core::room::Room;
use circlet_core::time::Moment;
use circlet_core::visibility::Viewer;
use circlet_harness::engine::Engine;
use circlet_harness::people::SESSION_LIFE;
use std::sync::Arc;

const COOKIE: &str = "circlet_session";

/// Each page's path and name, and the tool that the visitor's circle needs in order to open it.
const SHARED_PAGES: [(&str, &str, &str); 4] = [
    ("/notices", "Notices", "portal_notices"),
    ("/files", "Files", "read"),
    ("/tasks", "Tasks", "task_list"),
    ("/memory", "Memory", "memory_search"),
];
const OWNER_PAGES: [(&str, &str); 3] = [("/people", "People"), ("/policy", "Policy"), ("/activity", "Activity")];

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
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, engine: &Arc<Engine>) -> Result<Self, PageError> {
        let session = session_in(&parts.headers).ok_or(PageError::SignedOut)?;
        let person = engine.people.holder(PassPurpose::Session, session)?.ok_or(PageError::SignedOut)?;
        let person = engine.rooms.confirmed(person).await?;
        let room = engine.rooms.at(&Address::Portal(person.identity.clone()))?;
        let waiting_approvals = if person.is_owner() || person.deputy_until.is_some() {
            engine.requests.pending()?.iter().filter(|request| request.may_be_decided_by(&person)).count()
        } else {
            0
        };
        let path = parts.uri.path().into();
        let visitor = Self { engine: engine.clone(), person, room, path, waiting_approvals, session: session.into() };
        // A page's actions have paths below it, so this check covers them too.
        let is_closed =
            SHARED_PAGES.iter().any(|(path, _, tool)| visitor.path.starts_with(path) && !visitor.has_tool(tool));
        if is_closed { Err(PageError::NotFound) } else { Ok(visitor) }
    }
}

impl FromRequestParts<Arc<Engine>> for Owner {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, engine: &Arc<Engine>) -> Result<Self, PageError> {
        let visitor = Visitor::from_request_parts(parts, engine).await?;
        if !visitor.person.is_owner() {
            return Err(PageError::NotFound);
        }
        Ok(Self(visitor))
    }
}

impl Visitor {
    pub fn decides_requests(&self) -> bool {
        self.person.is_owner() || self.person.deputy_until.is_some()
    }

    pub fn has_tool(&self, tool: &str) -> bool {
        self.engine.policy().row(self.person.circle).has_tool(tool)
            && self.engine.tools.all().iter().any(|spec| spec.name == tool)
    }

    /// Each link's path and name, and whether it is the present page.
    pub fn navigation(&self) -> Vec<(&'static str, &'static str, bool)> {
        let mut pages = vec![("/", "Chat")];
        for (path, name, tool) in SHARED_PAGES {
            if self.has_tool(tool) {
                pages.push((path, name));
            }
        }
        if self.decides_requests() {
            pages.push(("/approvals", "Approvals"));
        }
        if self.person.is_owner() {
            pages.extend(OWNER_PAGES);
        }
        let is_current = |path: &str| if path == "/" { self.path == "/" } else { self.path.starts_with(path) };
        pages.into_iter().map(|(path, name)| (path, name, is_current(path))).collect()
    }

    /// What they may see in their direct chat, or in their portal chat.
    pub fn viewer(&self) -> Result<Viewer> {
        Ok(self.engine.rooms.viewer_as(&self.person)?.also_in(self.room.place))
    }

    pub fn time(&self, moment: &Moment) -> String {
        moment.in_zone(self.person.zone(self.engine.config.timezone)).format("%-d %b %Y, %H:%M").to_string()
    }

    pub fn time_or(&self, moment: &Option<Moment>, otherwise: &str) -> String {
        moment.as_ref().map_or(otherwise.into(), |moment| self.time(moment))
    }

    /// Whether the session is still valid and the visitor's circle the same. An event stream asks this as it runs.
    pub fn is_unchanged(&self) -> bool {
        match self.engine.people.holder(PassPurpose::Session, &self.session) {
            Ok(Some(person)) => person.circle == self.person.circle,
            Ok(None) | Err(_) => false,
        }
    }
}

#[derive(serde::Deserialize)]
pub struct Code {
    #[serde(default)]
    code: String,
}

/// The page of a sign-in link. It only shows a button, so that a messenger's link preview does not use the link up.
pub async fn offer(State(engine): State<Arc<Engine>>, Query(Code { code }): Query<Code>) -> Page {
    let identity = engine.people.who_would_sign_in(&code)?.ok_or(PageError::SpentLink)?;
    page(SignInPage {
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
    let session = engine.people.sign_in(&code);
    with_cookie(&engine, &session?.ok_or(PageError::SpentLink)?, SESSION_LIFE.as_secs())
}

pub async fn sign_out(Visitor { engine, session, .. }: Visitor) -> Page {
    engine.people.sign_out(&session)?;
    with_cookie(&engine, "", 0)
}
