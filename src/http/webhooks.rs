//! `POST /hooks/NAME`.

use super::problem::Problem;
use super::reading::{MAX_BODY_BYTES, read_body};
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use circlet_harness::engine::Engine;
use circlet_harness::webhooks::{Arrival, WebhookRefusal};
use std::sync::Arc;

pub async fn receive(
    State(engine): State<Arc<Engine>>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<&'static str, Problem> {
    if !engine.config.webhook.contains_key(&name) {
        return Err(WebhookRefusal::Unknown.into());
    }
    let body = read_body(body, MAX_BODY_BYTES).await?;
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim().to_owned());
    Ok(match engine.webhooks.receive(&name, &header, &body).await? {
        Arrival::Stored => "stored\n",
        Arrival::Repeat => "stored before\n",
    })
}

impl From<WebhookRefusal> for Problem {
    fn from(refusal: WebhookRefusal) -> Self {
        match refusal {
            WebhookRefusal::Unknown => Self::new(StatusCode::NOT_FOUND, refusal.to_string()),
            WebhookRefusal::NotSigned(why) => Self::new(StatusCode::UNAUTHORIZED, why),
            WebhookRefusal::TooMany(wait) => Self::later(refusal.to_string(), wait),
            WebhookRefusal::Fault(error) => error.into(),
        }
    }
}
