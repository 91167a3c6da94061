//! The web portal. Its pages hold no rules of their own: they ask the harness, as the command line does.

mod activity;
mod chat;
mod control;
mod markdown;
mod shared;
mod visitor;

pub use visitor::OWNER_HAS_VISITED;

use askama::Template;
use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use circlet_harness::Engine;
use std::sync::Arc;

const SECURITY_HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn routes() -> Router<Arc<Engine>> {
    let asset = |kind: &'static str, content: &'static str| get(([(header::CONTENT_TYPE, kind)], content));
    Router::new()
        .route("/sign-in", get(visitor::offer).post(visitor::sign_in))
        .route("/sign-out", post(visitor::sign_out))
        .route("/", get(chat::page_of))
        .route("/events", get(chat::events))
        .route("/chat/send", post(chat::send))
        .route("/chat/stop", post(chat::stop))
        .route("/chat/upload", post(chat::upload))
        .route("/notices", get(shared::notices).post(shared::announce))
        .route("/files", get(shared::files))
        .route("/files/download", get(shared::download))
        .route("/tasks", get(shared::tasks))
        .route("/tasks/{id}/cancel", post(shared::cancel_task))
        .route("/memory", get(shared::memory))
        .route("/memory/{id}/forget", post(shared::forget))
        .route("/approvals", get(control::approvals))
        .route("/approvals/decide", post(control::decide))
        .route("/people", get(control::people))
        .route("/people/trust", post(control::set_trust))
        .route("/people/invite", post(control::invite))
        .route("/people/revoke", post(control::revoke))
        .route("/policy", get(control::policy))
        .route("/activity", get(activity::overview))
        .route("/activity/verify", post(activity::verify))
        .route("/activity/turns/{id}", get(activity::turn))
        .route("/assets/portal.css", asset("text/css; charset=utf-8", include_str!("../../assets/portal.css")))
        .route("/assets/portal.js", asset("text/javascript; charset=utf-8", include_str!("../../assets/portal.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("../../assets/icon.svg")))
        .fallback(async || Trouble::NotFound)
        .method_not_allowed_fallback(async || Trouble::NotFound)
        .layer(middleware::from_fn(protect))
}

/// Browsers say where a request comes from. One that says nothing is no browser, and has no cookie to be tricked with.
fn is_cross_site(headers: &HeaderMap) -> bool {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, origin) => origin.is_some_and(|origin| origin.split_once("://").map(|(_, host)| host) != header("host")),
    }
}

async fn protect(request: Request, next: Next) -> Response {
    let is_forged = !matches!(*request.method(), Method::GET | Method::HEAD) && is_cross_site(request.headers());
    let mut response = if is_forged {
        Trouble::Refused(StatusCode::FORBIDDEN, "This came from another site.".into()).into_response()
    } else {
        next.run(request).await
    };
    response
        .headers_mut()
        .extend(SECURITY_HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))));
    response
}

type Page = Result<Response, Trouble>;

fn page(template: impl Template) -> Page {
    Ok(Html(template.render().map_err(anyhow::Error::from)?).into_response())
}

pub enum Trouble {
    SignedOut,
    SpentLink,
    /// Also for what is outside the visitor's circle.
    NotFound,
    Refused(StatusCode, String),
}

/// A fault of the store is the log's business; any other error is the harness saying why not.
impl<E: Into<anyhow::Error>> From<E> for Trouble {
    fn from(error: E) -> Self {
        let error = error.into();
        if circlet_harness::store::is_fault(&error) || error.is::<std::io::Error>() {
            tracing::warn!("a page failed: {error:#}");
            return Self::Refused(
                StatusCode::SERVICE_UNAVAILABLE,
                "Circlet cannot do this just now. Its log says why.".into(),
            );
        }
        Self::Refused(StatusCode::BAD_REQUEST, format!("{error:#}"))
    }
}

#[derive(Template)]
#[template(path = "gate.html")]
struct Gate<'a> {
    title: &'a str,
    text: &'a str,
    /// Of a sign-in link, to be confirmed.
    code: Option<&'a str>,
    offers_way_back: bool,
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        let (status, title, text) = match &self {
            Self::SignedOut => (
                StatusCode::UNAUTHORIZED,
                "Sign in with a link",
                "Send /portal to the bot in Telegram, or ask the owner for a link. Each link works once.",
            ),
            Self::SpentLink => (
                StatusCode::UNAUTHORIZED,
                "This link is used or too old",
                "Send /portal to the bot in Telegram, or ask the owner for a new one.",
            ),
            Self::NotFound => (StatusCode::NOT_FOUND, "Nothing here", "There is no such page."),
            Self::Refused(status, text) => (*status, "That did not work", text.as_str()),
        };
        let gate =
            Gate { title, text, code: None, offers_way_back: !matches!(self, Self::SignedOut | Self::SpentLink) };
        (status, Html(gate.render().unwrap_or_default())).into_response()
    }
}
