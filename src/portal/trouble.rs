//! Writes the page of a refusal, with what the visitor had typed.

use super::page::PageError;
use super::sign_in::GatePage;
use super::visitor;
use super::wording::{Told, Wording};
use askama::Template;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use circlet_core::phrases::PortalPhrase;
use circlet_harness::engine::Engine;
use std::sync::Arc;

/// The fields that people type into, as against those that a page fills in.
const UNTYPED: [&str; 9] = ["code", "files", "once", "pass", "press", "relay", "replaces", "version", "circle"];

/// What a form held. A page with scripts keeps it in the form; one without shows it again.
#[derive(Clone)]
pub struct Typed(Vec<String>);

impl Typed {
    pub fn in_form(body: &[u8]) -> Self {
        let fields = url::form_urlencoded::parse(body).filter(|(name, _)| !UNTYPED.contains(&&**name));
        Self(fields.map(|(_, value)| value.into_owned()).filter(|value| !value.trim().is_empty()).collect())
    }
}

pub async fn explain(State(engine): State<Arc<Engine>>, request: Request, next: Next) -> Response {
    let headers = request.headers().clone();
    let mut response = next.run(request).await;
    let status = response.status();
    let error = match response.extensions_mut().remove::<PageError>() {
        Some(error) => error,
        // Axum could not read the form or the address.
        None if status.is_client_error() => PageError::Refused(status, PortalPhrase::new("bad-form").into()),
        None => return response,
    };
    let person = visitor::person_in(&engine, &headers).ok().flatten();
    let words = Wording::new(&engine, person.as_ref(), &headers);
    let (title, text) = match &error {
        PageError::SignedOut => ("signed-out", Told::from(PortalPhrase::new("signed-out-text"))),
        PageError::SpentLink => ("spent-link", PortalPhrase::new("spent-link-text").into()),
        PageError::NotFound => ("not-found", PortalPhrase::new("not-found-text").into()),
        PageError::Refused(_, told) => ("refused", told.clone()),
    };
    let typed = response.extensions_mut().remove::<Typed>().filter(|_| matches!(error, PageError::Refused(..)));
    let page = GatePage {
        title: words.t(title).to_string(),
        text: text.text(words.language),
        typed: typed.map(|Typed(values)| values).unwrap_or_default(),
        code: None,
        offers_way_back: person.is_some(),
        words,
    };
    (status, Html(page.render().unwrap_or_default())).into_response()
}
