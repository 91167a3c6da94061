//! The [`Visitor`], who is looked up anew from the session cookie on every request.

use super::frame::MEMBER_PAGES;
use super::page::{Page, PageError};
use super::sign_in::{SESSION_COOKIE, cookie};
use super::visits::{Flash, Visits};
use super::wording::{Told, Wording};
use anyhow::Result;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Redirect};
use circlet_core::address::Address;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::pass::PassPurpose;
use circlet_core::person::Person;
use circlet_core::phrases::PortalPhrase;
use circlet_core::room::Room;
use circlet_core::time::Moment;
use circlet_core::visibility::Viewer;
use circlet_harness::engine::Engine;
use std::sync::Arc;

/// The page's script sends this when it fetches a page again: `seen`, or `unseen` from a tab in the background.
const REFRESH_HEADER: &str = "circlet-refresh";

#[derive(Clone)]
pub struct Visitor {
    pub engine: Arc<Engine>,
    pub person: Person,
    /// Their portal chat.
    pub room: Room,
    pub uri: Uri,
    pub session: String,
    words: Wording,
    headers: HeaderMap,
    visits: Arc<Visits>,
}

/// A visitor who is an owner.
pub struct Owner(pub Visitor);

pub fn person_in(engine: &Engine, headers: &HeaderMap) -> Result<Option<Person>> {
    cookie(headers, SESSION_COOKIE).map_or(Ok(None), |session| engine.people.holder(PassPurpose::Session, session))
}

impl FromRequestParts<Arc<Engine>> for Visitor {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, engine: &Arc<Engine>) -> Result<Self, PageError> {
        let person = person_in(engine, &parts.headers)?.ok_or(PageError::SignedOut)?;
        let person = engine.rooms.confirmed(person).await?;
        let visitor = Self {
            engine: engine.clone(),
            room: engine.rooms.at(&Address::Portal(person.identity.clone()))?,
            uri: parts.uri.clone(),
            session: cookie(&parts.headers, SESSION_COOKIE).unwrap_or_default().into(),
            words: Wording::new(engine, Some(&person), &parts.headers),
            headers: parts.headers.clone(),
            visits: parts.extensions.get().cloned().unwrap_or_default(),
            person,
        };
        // A page's actions have paths below it, so this check covers them too.
        let is_closed =
            |(path, _, tool): &(&str, &str, &str)| parts.uri.path().starts_with(path) && !visitor.has_tool(tool);
        if MEMBER_PAGES.iter().any(is_closed) { Err(PageError::NotFound) } else { Ok(visitor) }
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

impl std::ops::Deref for Visitor {
    type Target = Wording;

    fn deref(&self) -> &Wording {
        &self.words
    }
}

impl Visitor {
    pub fn decides_requests(&self) -> bool {
        self.person.is_owner() || self.person.deputy_until.is_some()
    }

    pub fn has_tool(&self, tool: &str) -> bool {
        self.engine.policy().row(self.person.circle).has_tool(tool) && self.engine.tools.find(tool).is_some()
    }

    /// What they may see in their direct chats.
    pub fn viewer(&self) -> Result<Viewer> {
        Ok(self.engine.rooms.viewer_as(&self.person)?.also_in(self.room.place))
    }

    /// Whether the session is still valid and the visitor's circle the same. An event stream asks this as it runs.
    pub fn is_unchanged(&self) -> bool {
        match self.engine.people.holder(PassPurpose::Session, &self.session) {
            Ok(Some(person)) => person.circle == self.person.circle,
            Ok(None) | Err(_) => false,
        }
    }

    /// Whether this answer will be before their eyes.
    pub fn is_looking(&self) -> bool {
        self.headers.get(REFRESH_HEADER).is_none_or(|refresh| refresh != "unseen")
    }

    /// A refresh shows only part of a page, so it leaves the flash for the page that is on its way.
    pub fn take_flash(&self) -> Option<Flash> {
        if self.headers.contains_key(REFRESH_HEADER) { None } else { self.visits.take(&self.session) }
    }

    pub fn tell(&self, told: impl Into<Told>) {
        self.visits.leave(&self.session, Flash { told: told.into(), secret: None });
    }

    pub fn hand_over(&self, what: PortalPhrase, secret: String) {
        self.visits.leave(&self.session, Flash { told: what.into(), secret: Some(secret) });
    }

    /// Leads to the page that the form was on, with its filters, or else to `otherwise`.
    pub fn back_or(&self, otherwise: &str) -> Page {
        let came_from = self.headers.get(header::REFERER).and_then(|page| page.to_str().ok()?.parse::<Uri>().ok());
        let own = came_from.as_ref().and_then(Uri::path_and_query).map(|own| own.as_str());
        // A browser would read either of these as another site.
        let own = own.filter(|own| own.starts_with('/') && !own.starts_with("//") && !own.starts_with("/\\"));
        Ok(Redirect::to(own.unwrap_or(otherwise)).into_response())
    }

    /// Says that a change was made, on the page that it was made from.
    pub fn done(&self, key: &str, otherwise: &str) -> Page {
        self.tell(PortalPhrase::new(key));
        self.back_or(otherwise)
    }

    pub fn read_identity(&self, typed: &str) -> Result<Identity, PageError> {
        let unknown = |_| PageError::bad(PortalPhrase::new("bad-identity").with("typed", typed.trim()));
        self.engine.channels.read_identity(typed).map_err(unknown)
    }

    pub fn read_circle(&self, typed: &str) -> Result<Circle, PageError> {
        typed.parse().map_err(|_| PageError::bad(PortalPhrase::new("bad-form")))
    }

    /// A date, a time or a span from now, in their zone.
    pub fn read_time(&self, typed: &str) -> Result<Moment, PageError> {
        let unclear = |_| PageError::bad(PortalPhrase::new("bad-time").with("typed", typed.trim()));
        Moment::parse_ahead(typed, self.engine.clock.now(), self.zone).map_err(unclear)
    }

    /// Someone's name, or their identity if they have none.
    pub fn name_of(&self, identity: &Identity) -> Result<String> {
        Ok(self.engine.people.get(identity)?.name())
    }
}
