//! The portal's routes, and the protections around all of them.

use super::page::PageError;
use super::{activity, chat, control, shared, visitor};
use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use circlet_harness::engine::Engine;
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
        .fallback(async || PageError::NotFound)
        .method_not_allowed_fallback(async || PageError::NotFound)
        .layer(middleware::from_fn(protect))
}

/// Whether a browser sent this from another site. A request with neither header is not from a browser, so it cannot be
/// a forgery that rides on the session cookie.
fn is_cross_site(headers: &HeaderMap) -> bool {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").map(|(_, host)| host) != header("host"),
        (None, None) => false,
    }
}

async fn protect(request: Request, next: Next) -> Response {
    let is_forged = !matches!(*request.method(), Method::GET | Method::HEAD) && is_cross_site(request.headers());
    let mut response = if is_forged {
        PageError::Refused(StatusCode::FORBIDDEN, "This came from another site.".into()).into_response()
    } else {
        next.run(request).await
    };
    response
        .headers_mut()
        .extend(SECURITY_HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))));
    response
}
