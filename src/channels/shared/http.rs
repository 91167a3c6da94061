//! One call to a chat service's HTTP API, and how it can fail.

use anyhow::{Result, bail, ensure};
use circlet_core::input::MAX_UPLOAD_BYTES;
use circlet_core::phrases::Phrase;
use circlet_core::{mask, text};
use circlet_harness::channel::Undelivered;
use circlet_models::net;
use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, StatusCode};
use serde_json::Value;
use std::time::Duration;

pub const CALL_TIMEOUT: Duration = Duration::from_secs(30);
pub const TRANSFER_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_ANSWER_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub enum Failure {
    /// Asking the same again would not help. `code` is the service's own.
    Refused {
        code: String,
        words: String,
    },
    /// Nothing will work until the owner mends the token or what it may do.
    Unauthorised(String),
    Flood(Duration),
    Unreachable(String),
    TooLarge,
}

impl Failure {
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { code, .. } if code == wanted)
    }

    pub fn refused(code: impl ToString, words: &str) -> Self {
        Self::Refused {
            code: text::excerpt(&code.to_string(), 60),
            words: mask::secrets(&text::excerpt(words, 200)).into(),
        }
    }

    /// A service that names no wait, or an absurd one, gets a sensible one.
    pub fn flood(seconds: Option<f64>) -> Self {
        Self::Flood(Duration::from_secs_f64(
            seconds.filter(|seconds| seconds.is_finite()).unwrap_or(5.0).clamp(0.05, 3600.0),
        ))
    }

    pub fn wait_asked(error: &anyhow::Error) -> Option<Duration> {
        match error.downcast_ref()? {
            Self::Flood(wait) => Some(*wait),
            // A service may ban an address that goes on with a bad token.
            Self::Unauthorised(_) => Some(Duration::from_secs(60)),
            Self::Refused { .. } | Self::Unreachable(_) | Self::TooLarge => None,
        }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Refused { code, words } => write!(formatter, "it says: {}", format!("{code} {words}").trim()),
            Self::Unauthorised(why) => formatter.write_str(why),
            Self::Flood(wait) => write!(formatter, "it asks for a pause of {wait:?}"),
            Self::Unreachable(why) => write!(formatter, "it is unreachable: {why}"),
            Self::TooLarge => write!(formatter, "its answer is larger than {} MiB", MAX_ANSWER_BYTES >> 20),
        }
    }
}

impl std::error::Error for Failure {}

impl From<Failure> for Undelivered {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused { .. } => Self::Never(failure.to_string()),
            Failure::Flood(wait) => Self::Later(failure.to_string(), Some(wait)),
            Failure::Unauthorised(_) | Failure::Unreachable(_) | Failure::TooLarge => {
                Self::Later(failure.to_string(), None)
            }
        }
    }
}

/// Whatever is not the service's own refusal may pass.
pub fn undelivered(error: anyhow::Error) -> Undelivered {
    error.downcast::<Failure>().map_or_else(|error| Undelivered::Later(format!("{error:#}"), None), Undelivered::from)
}

/// `None` for what the service refuses. Other failures may pass, and are errors.
pub fn unless_refused<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(refusal @ Failure::Refused { .. }) => {
            tracing::debug!("{refusal}");
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

/// As [`unless_refused`], for work of several steps.
pub fn unless_a_step_is_refused<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.downcast_ref(), Some(Failure::Refused { .. })) => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    /// Null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn number(&self, header: &str) -> Option<f64> {
        self.headers.get(header)?.to_str().ok()?.trim().parse().ok()
    }
}

pub fn client(url: &url::Url) -> Result<&'static reqwest::Client, Failure> {
    net::client(url).map_err(|error| Failure::Unreachable(format!("{error:#}")))
}

/// A server's own error counts as no answer.
pub async fn exchange(request: RequestBuilder, timeout: Duration) -> Result<Answer, Failure> {
    let response = request.timeout(timeout).send().await.map_err(|error| Failure::Unreachable(net::describe(error)))?;
    let (status, headers) = (response.status(), response.headers().clone());
    match net::read_some(response, MAX_ANSWER_BYTES).await {
        _ if status.is_server_error() => Err(Failure::Unreachable(format!("it answers {status}"))),
        Ok((body, true)) => Ok(Answer { status, headers, body }),
        Ok((_, false)) => Err(Failure::TooLarge),
        Err(error) => Err(Failure::Unreachable(format!("{error:#}"))),
    }
}

/// Fetches a person's file.
pub async fn download(request: RequestBuilder) -> Result<Vec<u8>> {
    let response = request.timeout(TRANSFER_TIMEOUT).send().await.map_err(reqwest::Error::without_url)?;
    if !response.status().is_success() {
        bail!("the service answers {}", response.status());
    }
    let (bytes, is_whole) = net::read_some(response, MAX_UPLOAD_BYTES).await?;
    ensure!(is_whole, Phrase::FileTooBig);
    Ok(bytes)
}

/// The items of a JSON list, or none if it is something else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON text, or an empty one if it is something else.
pub fn words(text: &Value) -> &str {
    text.as_str().unwrap_or_default()
}
