//! What went wrong with a model call, sorted by what can be done about it.

use circlet_core::{mask, text};
use serde_json::Value;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// Worth trying again soon.
    Passing,
    RateLimit,
    /// The service sent nothing for as long as the config allows.
    Timeout,
    /// The key is refused, or the credit or quota is spent. Trying again cannot help.
    Account,
    /// The request does not fit in the context. Holds the context length if the service states it.
    Overflow(Option<usize>),
    /// The service will not take this request.
    Refused,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    pub retry_after: Option<Duration>,
}

/// Phrases by which providers report that the credit or quota is spent.
const SPENT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "usage_limit_exceeded",
    "credit balance",
    "usage limits",
    "billing_error",
];
/// Phrases by which providers report that a request does not fit in the context.
const OVERFLOWING: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "prompt is too long",
    "maximum context length",
    "exceeds the context",
    "exceeds the available context",
    "exceeds the maximum number of tokens",
    "context_window_exceeded",
    "request_too_large",
];

impl Fault {
    pub fn new(kind: FaultKind, message: impl ToString) -> Self {
        Self { kind, message: text::excerpt(&mask::secrets(&message.to_string()), 300), retry_after: None }
    }

    /// Reads an error body. `status` is `None` for an error inside a stream that began with 200.
    pub fn from_body(status: Option<u16>, body: &Value) -> Self {
        // Gemini wraps its error in an array.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let whole = error.to_string().to_lowercase();
        let mentions = |marks: &[&str]| marks.iter().any(|mark| whole.contains(mark));
        let status = status.or_else(|| error["code"].as_u64()?.try_into().ok());
        let kind = match status {
            _ if mentions(SPENT) => FaultKind::Account,
            _ if mentions(OVERFLOWING) => FaultKind::Overflow(error["n_ctx"].as_u64().map(|length| length as usize)),
            Some(413) => FaultKind::Overflow(None),
            Some(401..=403) => FaultKind::Account,
            Some(429) => FaultKind::RateLimit,
            None if mentions(&["rate_limit", "slow_down"]) => FaultKind::RateLimit,
            None if mentions(&["invalid_request", "invalid_prompt"]) => FaultKind::Refused,
            Some(408 | 409 | 500..) | None => FaultKind::Passing,
            Some(_) => FaultKind::Refused,
        };
        let message = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), String::from);
        let advice =
            if whole.contains("function tools with reasoning_effort") { "set provider = \"responses\": " } else { "" };
        Self::new(kind, format!("{advice}{}{message}", status.map(|status| format!("{status} ")).unwrap_or_default()))
    }
}
