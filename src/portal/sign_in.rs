//! Signing in with a link, and out again.

use super::page::{Page, PageError, page};
use super::visitor::{self, Visitor};
use super::visits::{Flash, Visits};
use super::wording::Wording;
use askama::Template;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Redirect};
use axum::{Extension, Form};
use circlet_core::phrases::PortalPhrase;
use circlet_core::time::DAY;
use circlet_harness::engine::Engine;
use circlet_harness::people::SESSION_LIFE;
use circlet_harness::random;
use serde::Deserialize;
use std::sync::Arc;
use std::time::Duration;

pub const SESSION_COOKIE: &str = "circlet_session";
/// Tells a second tap on the button from another browser's use of a spent link.
pub const VISIT_COOKIE: &str = "circlet_visit";

/// A page for someone who need not be signed in.
#[derive(Template)]
#[template(path = "gate.html")]
pub struct GatePage {
    pub words: Wording,
    pub title: String,
    pub text: String,
    /// What a refused form held.
    pub typed: Vec<String>,
    /// The code of a sign-in link, which the page offers a button to use.
    pub code: Option<String>,
    pub offers_way_back: bool,
}

#[derive(Deserialize)]
pub struct Code {
    #[serde(default)]
    code: String,
}

pub fn cookie<'a>(headers: &'a HeaderMap, wanted: &str) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
    cookies.find_map(|(name, value)| (name == wanted).then_some(value))
}

fn set_cookie(engine: &Engine, name: &str, value: &str, life: Duration) -> [(HeaderName, String); 1] {
    let secure = if engine.portal_url().starts_with("https:") { "; Secure" } else { "" };
    [(
        header::SET_COOKIE,
        format!("{name}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", life.as_secs()),
    )]
}

/// Someone who is signed in, perhaps by this very link, stays so.
fn after_spent_link(engine: &Engine, visits: &Visits, headers: &HeaderMap) -> Page {
    let person = visitor::person_in(engine, headers)?.ok_or(PageError::SpentLink)?;
    let told = PortalPhrase::new("still-signed-in").with("who", person.label()).into();
    visits.leave(cookie(headers, SESSION_COOKIE).unwrap_or_default(), Flash { told, secret: None });
    Ok(Redirect::to("/").into_response())
}

/// The page of a sign-in link. It only shows a button, so that a messenger's link preview does not use the link up.
pub async fn offer(
    State(engine): State<Arc<Engine>>,
    Extension(visits): Extension<Arc<Visits>>,
    headers: HeaderMap,
    Query(Code { code }): Query<Code>,
) -> Page {
    let Some(identity) = engine.people.who_would_sign_in(&code)? else {
        return after_spent_link(&engine, &visits, &headers);
    };
    let words = Wording::new(&engine, Some(&engine.people.get(&identity)?), &headers);
    let gate = GatePage {
        title: words.t("welcome").to_string(),
        text: words.t("welcome-text").with("who", identity).to_string(),
        typed: Vec::new(),
        code: Some(code),
        offers_way_back: false,
        words,
    };
    Ok((set_cookie(&engine, VISIT_COOKIE, &random::hex(16), DAY), page(gate)?).into_response())
}

pub async fn sign_in(
    State(engine): State<Arc<Engine>>,
    Extension(visits): Extension<Arc<Visits>>,
    headers: HeaderMap,
    Form(Code { code }): Form<Code>,
) -> Page {
    let Some(session) = engine.people.sign_in(&code)? else { return after_spent_link(&engine, &visits, &headers) };
    Ok((set_cookie(&engine, SESSION_COOKIE, &session, SESSION_LIFE), Redirect::to("/")).into_response())
}

pub async fn sign_out(Visitor { engine, session, .. }: Visitor) -> Page {
    engine.people.sign_out(&session)?;
    Ok((set_cookie(&engine, SESSION_COOKIE, "", Duration::ZERO), Redirect::to("/")).into_response())
}
