//! Errors in the shape that OpenAI's clients expect.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use circlet_harness::engine::Unadmitted;
use serde_json::json;
use std::time::Duration;

/// An error in the OpenAI API's shape.
#[derive(Clone)]
pub struct Problem {
    pub status: StatusCode,
    pub message: String,
    /// OpenAI's error code, for the errors that clients branch on.
    pub code: Option<&'static str>,
    pub retry_after: Option<Duration>,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), code: None, retry_after: None }
    }

    pub fn later(message: String, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..Self::new(StatusCode::TOO_MANY_REQUESTS, message) }
    }

    pub fn body(&self) -> serde_json::Value {
        let kind = if self.status.is_server_error() { "server_error" } else { "invalid_request_error" };
        json!({"error": {"message": self.message, "type": kind, "code": self.code}})
    }

    pub fn unauthorised() -> Self {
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
            Unadmitted::TooFast(wait) | Unadmitted::OverQuota(wait) => Self::later(refusal.to_string(), wait),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(self.body())).into_response();
        // Without this header OpenAI's clients retry, which would repeat what the failed turn has already done.
        if self.status == StatusCode::BAD_GATEWAY {
            response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        if let Some(wait) = self.retry_after {
            response.headers_mut().insert(header::RETRY_AFTER, (wait.as_secs() + 1).into());
        }
        if self.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"circlet\""));
        }
        response
    }
}
