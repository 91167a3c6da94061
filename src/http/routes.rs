//! The routes, and the checks that come before any of them.

use super::conversation::MAX_BYTES_WITH_PICTURES;
use super::problem::Problem;
use super::reading::{MAX_BODY_BYTES, bearer, read_body};
use super::{gateway, login, mcp, metrics, nodes, webhooks};
use anyhow::Result;
use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{any, get, post};
use circlet_core::pass::PassPurpose;
use circlet_harness::engine::Engine;
use circlet_harness::tools::mcp::CALLBACK_PATH;
use circlet_models::net;
use std::sync::Arc;
use url::{Host, Url};

const COMPLETIONS: &str = "/v1/chat/completions";

pub fn router(engine: &Arc<Engine>, pages: Router<Arc<Engine>>) -> Router {
    let agents = Router::new()
        .route(COMPLETIONS, post(gateway::complete).layer(DefaultBodyLimit::disable()))
        .route("/v1/models", get(gateway::models))
        .route("/v1/models/{name}", get(gateway::model))
        .route("/v1/{*other}", any(Problem::new(StatusCode::NOT_FOUND, "only chat completions and models are served")))
        .route("/v1/requests/{id}", get(gateway::follow_up))
        .merge(mcp::routes(engine))
        .route_layer(middleware::from_fn_with_state(engine.clone(), admit_agent));
    agents
        .merge(pages)
        .route(CALLBACK_PATH, get(login::callback))
        .layer(middleware::from_fn_with_state(engine.clone(), check_host))
        // These prove themselves by a secret that no browser holds, so any name may lead to them.
        .route("/hooks/{name}", post(webhooks::receive))
        .merge(nodes::routes(engine))
        .route("/healthz", get("ok\n"))
        .route("/metrics", get(metrics::serve))
        .with_state(engine.clone())
}

/// Identifies the caller by the bearer token alone, and reads the body only if the token is valid.
async fn admit_agent(State(engine): State<Arc<Engine>>, request: Request, next: Next) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    let token = bearer(&parts.headers)?;
    let agent = engine.people.holder(PassPurpose::Bearer, token)?.ok_or_else(Problem::unauthorised)?;
    parts.extensions.insert(agent);
    let limit = if parts.uri.path() == COMPLETIONS { MAX_BYTES_WITH_PICTURES } else { MAX_BODY_BYTES };
    Ok(next.run(Request::from_parts(parts, read_body(body, limit).await?.into())).await)
}

/// Refuses a foreign Host or Origin, so that a page on another site cannot reach this server, even by DNS rebinding.
fn ensure_ours(engine: &Engine, headers: &HeaderMap) -> Result<(), Problem> {
    let header = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    let host = match header(header::HOST).map(|host| Url::parse(&format!("http://{host}"))) {
        Some(Ok(host)) if is_allowed_host(engine, &host) => host,
        _ => {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "the Host header is not this server's; set http.public_url to the address that people use",
            ));
        }
    };
    let Some(origin) = header(header::ORIGIN) else { return Ok(()) };
    match Url::parse(origin) {
        Ok(origin) if origin.host() == host.host() || names_this_server(engine, &origin) => Ok(()),
        _ => Err(Problem::new(StatusCode::FORBIDDEN, "the Origin header is another site's")),
    }
}

/// Whether the URL's host is loopback, or that of `http.public_url`.
fn names_this_server(engine: &Engine, url: &Url) -> bool {
    let public = engine.config.http.public_url.as_ref();
    net::is_loopback(url) || public.is_some_and(|public| public.url().host() == url.host())
}

fn is_allowed_host(engine: &Engine, host: &Url) -> bool {
    if names_this_server(engine, host) {
        return true;
    }
    // An IP address cannot be rebound, so a server that listens on the network accepts any.
    let is_ip_address = !matches!(host.host(), Some(Host::Domain(_)));
    is_ip_address && !engine.config.http.listen.ip().is_loopback()
}

async fn check_host(State(engine): State<Arc<Engine>>, request: Request, next: Next) -> Result<Response, Problem> {
    ensure_ours(&engine, request.headers())?;
    Ok(next.run(request).await)
}
