//! The HTTP server: its routes, and the checks that come before any of them.

mod gateway;
mod listener;
mod mcp;
mod metrics;

pub use listener::Listener;

use crate::portal;
use crate::telegram::Telegram;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use circlet_harness::Engine;
use circlet_harness::engine::Unadmitted;
use circlet_harness::store::Purpose;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use url::{Host, Url};

pub const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub fn router(engine: &Arc<Engine>, telegram: Option<Arc<Telegram>>) -> Router {
    let agents = Router::new()
        .route("/v1/chat/completions", post(gateway::complete))
        .route("/v1/models", get(gateway::models))
        .route("/v1/models/{name}", get(gateway::model))
        .route("/v1/{*other}", any(Problem::new(StatusCode::NOT_FOUND, "only chat completions and models are served")))
        .route("/v1/requests/{id}", get(gateway::follow_up))
        .merge(mcp::routes(engine))
        .route_layer(middleware::from_fn_with_state(engine.clone(), admit_agent));
    let webhook = |State(engine): State<Arc<Engine>>, request: Request| async move {
        let telegram = telegram
            .filter(|telegram| telegram.is_webhook_call(request.headers()))
            .ok_or(Problem::new(StatusCode::FORBIDDEN, "the secret token is wrong"))?;
        Ok::<_, Problem>(telegram.webhook(&engine, &read_body(request.into_body(), MAX_BODY_BYTES).await?).await)
    };
    agents
        .merge(portal::routes())
        .layer(middleware::from_fn_with_state(engine.clone(), check_host))
        .route("/healthz", get("ok\n"))
        .route("/metrics", get(metrics::serve))
        .route("/telegram", post(webhook))
        .with_state(engine.clone())
}

/// An error in the OpenAI API's shape.
#[derive(Clone)]
pub struct Problem {
    pub status: StatusCode,
    pub message: String,
    /// OpenAI's name for it, where clients act on one.
    code: Option<&'static str>,
    retry_after: Option<Duration>,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), code: None, retry_after: None }
    }

    fn later(message: String, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..Self::new(StatusCode::TOO_MANY_REQUESTS, message) }
    }

    fn body(&self) -> serde_json::Value {
        let kind = if self.status.is_server_error() { "server_error" } else { "invalid_request_error" };
        json!({"error": {"message": self.message, "type": kind, "code": self.code}})
    }

    fn unauthorised() -> Self {
        Self::new(
            StatusCode::UNAUTHORIZED,
            "send a valid token as `Authorization: Bearer …`; `circlet token create` makes one",
        )
    }
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        tracing::warn!("a request failed: {error:#}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "circlet cannot serve this just now; its log says why")
    }
}

impl From<Unadmitted> for Problem {
    fn from(refusal: Unadmitted) -> Self {
        match refusal {
            Unadmitted::Closed => Self::new(StatusCode::FORBIDDEN, refusal.to_string()),
            Unadmitted::TooLong => Self::new(StatusCode::PAYLOAD_TOO_LARGE, refusal.to_string()),
            Unadmitted::TooFast(wait) => Self::later(refusal.to_string(), wait),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(self.body())).into_response();
        // OpenAI's clients would send the request again, and with it whatever the failed turn has already done.
        if self.status == StatusCode::BAD_GATEWAY {
            response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response.headers_mut().extend(self.retry_after.map(|wait| (header::RETRY_AFTER, (wait.as_secs() + 1).into())));
        if self.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"circlet\""));
        }
        response
    }
}

pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    use futures_util::StreamExt;
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let mut length = 0;
    let stalled = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body stalled for 30 s");
    // A little too much is read and thrown away, since a client that is still sending would not see the refusal.
    while length < limit * 16
        && let Some(chunk) = tokio::time::timeout(BODY_TIMEOUT, chunks.next()).await.map_err(stalled)?
    {
        let chunk = chunk.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the body was cut off"))?;
        length += chunk.len();
        bytes.extend(if length <= limit { &chunk[..] } else { &[] });
    }
    if length > limit {
        Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {} MiB", limit >> 20)))
    } else {
        Ok(bytes.into())
    }
}

fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    given
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token)
        .ok_or_else(Problem::unauthorised)
}

/// The token alone says who calls. Only then is the body read.
async fn admit_agent(State(engine): State<Arc<Engine>>, request: Request, next: Next) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    let token = bearer(&parts.headers)?;
    let agent = engine.holder(Purpose::Bearer, token)?.ok_or_else(Problem::unauthorised)?;
    parts.extensions.insert(agent);
    Ok(next.run(Request::from_parts(parts, read_body(body, MAX_BODY_BYTES).await?.into())).await)
}

/// Refuses a name that is not this server's, so that a page on another site cannot reach it by rebinding that name.
fn ensure_ours(engine: &Engine, headers: &HeaderMap) -> Result<(), Problem> {
    let header = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    let public = engine.config.http.public_url.as_ref().map(|url| url.url());
    let is_ours =
        |url: &Url| circlet_harness::net::is_loopback(url) || public.is_some_and(|public| public.host() == url.host());
    let host = header(header::HOST).and_then(|host| Url::parse(&format!("http://{host}")).ok());
    let is_open_address =
        |host: &Url| !matches!(host.host(), Some(Host::Domain(_))) && !engine.config.http.listen.ip().is_loopback();
    let Some(host) = host.filter(|host| is_ours(host) || is_open_address(host)) else {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "the Host header is not this server's; set http.public_url to the address that people use",
        ));
    };
    let is_same_site = |origin: Url| origin.host() == host.host() || is_ours(&origin);
    if header(header::ORIGIN).is_some_and(|origin| !Url::parse(origin).is_ok_and(is_same_site)) {
        return Err(Problem::new(StatusCode::FORBIDDEN, "the Origin header is another site's"));
    }
    Ok(())
}

async fn check_host(State(engine): State<Arc<Engine>>, request: Request, next: Next) -> Result<Response, Problem> {
    ensure_ours(&engine, request.headers())?;
    Ok(next.run(request).await)
}
