//! What went wrong with a model call, sorted by what can be done about it.

use crate::server;
use crate::wire::items;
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
    /// The caller's own budget is spent, so the service was not asked. The message is for the person.
    Budget,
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
    "exceeds the context",
    "exceeds the available context",
    "exceeds the maximum number of tokens",
    "context_window_exceeded",
    "request_too_large",
    "context length",
    "context window",
    "context size",
    "context limit",
    "maximum prompt length",
    "maximum model length",
    "maximum allowed input length",
    "model token limit",
    "max_prompt_tokens",
    "prompt token count",
    "prompt too long",
    "input is too long",
    "input too long",
    "too many tokens",
    "too many input tokens",
    "range of input length",
    "reduce the length",
    "tokens + `max_new_tokens`",
];
/// Phrases after which providers state the context length.
const BEFORE_LENGTH: &[&str] =
    &["context length is ", "context length of only ", "maximum prompt length is ", "maximum model length of "];
/// Phrases by which providers report that their filter stopped a request.
const FILTERED: &[&str] =
    &["content_filter", "content management policy", "content exists risk", "data_inspection_failed"];

/// Whether an error body says that the provider's filter stopped the request.
pub(crate) fn is_filtered(body: &Value) -> bool {
    let whole = body.to_string().to_lowercase();
    FILTERED.iter().any(|mark| whole.contains(mark))
}

/// A wait in seconds, such as `3`, `0.5` or Gemini's `12s`.
pub(crate) fn read_wait(seconds: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds.trim().trim_end_matches('s').parse().ok()?).ok()
}

fn stated_length(error: &Value, words: &str) -> Option<usize> {
    let after = |phrase: &&str| {
        words.split_once(phrase)?.1.split(' ').next()?.trim_end_matches('.').replace(',', "").parse().ok()
    };
    server::context_length(&error["n_ctx"].as_u64().or_else(|| BEFORE_LENGTH.iter().find_map(after)).into())
}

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
            // A limit on the rate may also speak of too many tokens.
            Some(429) => FaultKind::RateLimit,
            _ if mentions(OVERFLOWING) => FaultKind::Overflow(stated_length(error, &whole)),
            Some(413) => FaultKind::Overflow(None),
            Some(401..=403) => FaultKind::Account,
            None if mentions(&["rate_limit", "slow_down"]) => FaultKind::RateLimit,
            None if mentions(&["invalid_request", "invalid_prompt"]) => FaultKind::Refused,
            Some(408 | 409 | 500..) | None => FaultKind::Passing,
            Some(_) => FaultKind::Refused,
        };
        let message = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), String::from);
        let advice =
            if whole.contains("function tools with reasoning_effort") { "set provider = \"responses\": " } else { "" };
        let status = status.map(|status| format!("{status} ")).unwrap_or_default();
        let field = error["param"].as_str().map(|field| format!("{field}: ")).unwrap_or_default();
        let retry_after = items(&error["details"]).iter().find_map(|detail| read_wait(detail["retryDelay"].as_str()?));
        Self { retry_after, ..Self::new(kind, format!("{advice}{status}{field}{message}")) }
    }
}
