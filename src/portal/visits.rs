//! What is kept of a browser between two requests, for a few seconds: its last change, and what to tell it next.

use super::page::PageError;
use super::sign_in::{self, SESSION_COOKIE, VISIT_COOKIE};
use super::trouble::Typed;
use super::wording::Told;
use crate::http::{self, MAX_BODY_BYTES};
use axum::Extension;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use circlet_core::phrases::PortalPhrase;
use circlet_core::text;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The same form within this time, with no other in between, is the same press.
const DOUBLE_PRESS: Duration = Duration::from_secs(10);
const FLASH_LIFE: Duration = Duration::from_secs(60);

/// It is shown once, on the page that a change leads to.
pub struct Flash {
    pub told: Told,
    /// A link or a token that has just been made.
    pub secret: Option<String>,
}

struct Change {
    fingerprint: String,
    done: Instant,
    redirect: HeaderMap,
}

type LastChange = Arc<tokio::sync::Mutex<Option<Change>>>;

/// Both are by a browser's cookie.
#[derive(Default)]
pub struct Visits {
    last_changes: Mutex<HashMap<String, LastChange>>,
    flashes: Mutex<HashMap<String, (Instant, Flash)>>,
}

impl Visits {
    pub fn leave(&self, session: &str, flash: Flash) {
        let mut flashes = self.flashes.lock();
        flashes.retain(|_, (left, _)| left.elapsed() < FLASH_LIFE);
        flashes.insert(session.into(), (Instant::now(), flash));
    }

    pub fn take(&self, session: &str) -> Option<Flash> {
        self.flashes.lock().remove(session).filter(|(left, _)| left.elapsed() < FLASH_LIFE).map(|(_, flash)| flash)
    }

    fn last_change(&self, cookie: &str) -> LastChange {
        let is_recent = |last: &Option<Change>| last.as_ref().is_some_and(|last| last.done.elapsed() < DOUBLE_PRESS);
        let mut all = self.last_changes.lock();
        all.retain(|_, last| Arc::strong_count(last) > 1 || last.try_lock().is_ok_and(|last| is_recent(&last)));
        all.entry(text::sha256(cookie)).or_default().clone()
    }
}

/// Does what a form asks once, however often it is sent. A repeat gets the first one's answer.
pub async fn once(Extension(visits): Extension<Arc<Visits>>, request: Request, next: Next) -> Response {
    if request.method() != Method::POST {
        return next.run(request).await;
    }
    let (parts, body) = request.into_parts();
    let body = match http::read_body(body, MAX_BODY_BYTES).await {
        Ok(body) => body,
        Err(problem) => {
            return PageError::Refused(problem.status, PortalPhrase::new("not-whole").into()).into_response();
        }
    };
    let name = if parts.uri.path() == "/sign-in" { VISIT_COOKIE } else { SESSION_COOKIE };
    let last = sign_in::cookie(&parts.headers, name).map(|cookie| visits.last_change(cookie)).unwrap_or_default();
    let fingerprint = text::sha256([parts.uri.to_string().as_bytes(), b" ", &body].concat());
    // A browser drops its first request when the button is pressed again. That must not cut the change short.
    let changing = tokio::spawn(async move {
        let mut last = last.lock().await;
        if let Some(last) = last.as_ref().filter(|last| last.fingerprint == fingerprint) {
            return (StatusCode::SEE_OTHER, last.redirect.clone()).into_response();
        }
        let mut response = next.run(Request::from_parts(parts, body.clone().into())).await;
        if response.status() == StatusCode::SEE_OTHER {
            *last = Some(Change { fingerprint, done: Instant::now(), redirect: response.headers().clone() });
        } else {
            response.extensions_mut().insert(Typed::in_form(&body));
        }
        response
    });
    changing.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
