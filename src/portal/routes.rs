//! The portal's routes, and the protections around all of them.

use super::page::PageError;
use super::visits::{self, Visits};
use super::{
    access, activity, approvals, chat, events, files, frame, groups, lists, me, memory, notices, people, policy,
    policy_form, sign_in, tasks, trouble,
};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use circlet_core::phrases::PortalPhrase;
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

pub fn routes(engine: &Arc<Engine>) -> Router<Arc<Engine>> {
    let asset = |kind: &'static str, content: &'static str| get(([(header::CONTENT_TYPE, kind)], content));
    let script = |content| asset("text/javascript; charset=utf-8", content);
    member_routes()
        .merge(owner_routes())
        .route_layer(middleware::from_fn(visits::once))
        // An upload is too large to be held against the request before it.
        .route("/chat/upload", post(chat::upload))
        .route("/assets/portal.css", asset("text/css; charset=utf-8", include_str!("../../assets/portal.css")))
        .route("/assets/portal.js", script(include_str!("../../assets/portal.js")))
        .route("/assets/forms.js", script(include_str!("../../assets/forms.js")))
        .route("/assets/live.js", script(include_str!("../../assets/live.js")))
        .route("/assets/composer.js", script(include_str!("../../assets/composer.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("../../assets/icon.svg")))
        .fallback(async || PageError::NotFound)
        .method_not_allowed_fallback(async || PageError::NotFound)
        .layer(middleware::from_fn(refuse_forgeries))
        .layer(middleware::from_fn_with_state(engine.clone(), trouble::explain))
        .layer(middleware::map_response(add_security_headers))
        .layer(Extension(Arc::new(Visits::default())))
}

fn member_routes() -> Router<Arc<Engine>> {
    Router::new()
        .route("/sign-in", get(sign_in::offer).post(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/", get(chat::page_of))
        .route("/events", get(events::stream))
        .route("/signals", get(frame::signals))
        .route("/chat/send", post(chat::send))
        .route("/chat/reply", post(chat::reply))
        .route("/chat/stop", post(chat::stop))
        .route("/notices", get(notices::list).post(notices::announce))
        .route("/notices/publish", post(notices::publish))
        .route("/notices/{id}/withdraw", post(notices::withdraw))
        .route("/lists", get(lists::overview).post(lists::create))
        .route("/lists/{id}", get(lists::one).post(lists::change))
        .route("/lists/{id}/csv", get(lists::csv))
        .route("/polls/{id}/vote", post(lists::vote))
        .route("/files", get(files::list))
        .route("/files/download", get(files::download))
        .route("/files/delete", post(files::delete))
        .route("/tasks", get(tasks::list))
        .route("/tasks/{id}/cancel", post(tasks::cancel))
        .route("/memory", get(memory::search))
        .route("/memory/{id}/forget", post(memory::forget))
        .route("/approvals", get(approvals::list))
        .route("/approvals/decide", post(approvals::decide))
        .route("/me", get(me::page_of).post(me::choose))
        .route("/me/sessions/{id}/end", post(me::end_session))
        .route("/me/notes/{id}/forget", post(me::forget))
        .route("/grants/{id}/revoke", post(access::revoke_grant))
}

fn owner_routes() -> Router<Arc<Engine>> {
    Router::new()
        .route("/first-steps/put-away", post(chat::put_first_steps_away))
        .route("/people", get(people::list))
        .route("/people/person", get(people::one))
        .route("/people/trust", post(people::set_trust))
        .route("/people/invite", post(people::invite))
        .route("/people/renew", post(people::renew))
        .route("/people/link", post(people::link))
        .route("/people/unlink", post(people::unlink))
        .route("/people/erase", post(people::erase))
        .route("/people/deputy", post(access::appoint_deputy))
        .route("/people/revoke", post(access::revoke_pass))
        .route("/groups", get(groups::list).post(groups::change))
        .route("/access", get(access::overview))
        .route("/policy", get(policy::overview))
        .route("/policy/restore", post(policy_form::restore))
        .route("/policy/{circle}", get(policy_form::form).post(policy_form::preview))
        .route("/policy/{circle}/save", post(policy_form::save))
        .route("/activity", get(activity::overview))
        .route("/activity/verify", post(activity::verify))
        .route("/activity/turns/{id}", get(activity::turn))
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

async fn refuse_forgeries(request: Request, next: Next) -> Response {
    if !matches!(*request.method(), Method::GET | Method::HEAD) && is_cross_site(request.headers()) {
        return PageError::Refused(StatusCode::FORBIDDEN, PortalPhrase::new("from-another-site").into())
            .into_response();
    }
    next.run(request).await
}

async fn add_security_headers(mut response: Response) -> Response {
    let headers =
        SECURITY_HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}
