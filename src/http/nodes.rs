//! The routes by which a node joins, takes its orders as a stream of JSON lines, and reports.

use super::listener::Peer;
use super::problem::Problem;
use super::reading::{MAX_BODY_BYTES, bearer, read_body};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use circlet_harness::engine::Engine;
use circlet_harness::nodes::NodeError;
use serde_json::{Value, json};
use std::sync::Arc;

pub fn routes(engine: &Arc<Engine>) -> Router<Arc<Engine>> {
    Router::new()
        .route("/nodes/join", post(join))
        .route("/nodes/link", get(link))
        .route("/nodes/report", post(report))
        .route_layer(middleware::from_fn_with_state(engine.clone(), refuse_plain_http))
}

/// Circlet has no TLS of its own, so a request from another machine is safe only if the owner has a proxy with TLS.
async fn refuse_plain_http(
    State(engine): State<Arc<Engine>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let is_local = request.extensions().get::<Peer>().is_some_and(|peer| peer.0.to_canonical().is_loopback());
    let has_tls = engine.config.http.public_url.as_ref().is_some_and(|url| url.url().scheme() == "https");
    if !is_local && !has_tls {
        return Err(Problem::new(StatusCode::FORBIDDEN, "nodes need https: set http.public_url to a proxy with TLS"));
    }
    Ok(next.run(request).await)
}

async fn join(State(engine): State<Arc<Engine>>, headers: HeaderMap) -> Result<Json<Value>, Problem> {
    let (name, token) = engine.nodes.join(bearer(&headers).map_err(|_| NodeError::BadCode)?).await?;
    Ok(Json(json!({"name": name, "token": token})))
}

async fn link(State(engine): State<Arc<Engine>>, headers: HeaderMap) -> Result<Response, Problem> {
    let link = engine.nodes.open_link(token(&headers)?)?;
    let lines = futures_util::stream::unfold(link, |mut link| async move {
        let line = serde_json::to_string(&link.next().await?).map(|line| line + "\n");
        Some((line, link))
    });
    // The second keeps a proxy from holding the lines back.
    let headers = [("content-type", "application/x-ndjson"), ("x-accel-buffering", "no")];
    Ok((headers, Body::from_stream(lines)).into_response())
}

async fn report(State(engine): State<Arc<Engine>>, headers: HeaderMap, body: Body) -> Result<StatusCode, Problem> {
    let token = token(&headers)?;
    let message = serde_json::from_slice(&read_body(body, MAX_BODY_BYTES).await?)
        .map_err(|error| Problem::new(StatusCode::BAD_REQUEST, format!("this is no report of a node's: {error}")))?;
    engine.nodes.hear(token, message)?;
    Ok(StatusCode::NO_CONTENT)
}

fn token(headers: &HeaderMap) -> Result<&str, NodeError> {
    bearer(headers).map_err(|_| NodeError::NotPaired)
}

impl From<NodeError> for Problem {
    fn from(error: NodeError) -> Self {
        match error {
            NodeError::BadCode | NodeError::NotPaired => Self::new(StatusCode::UNAUTHORIZED, error.to_string()),
            NodeError::Fault(error) => error.into(),
        }
    }
}
