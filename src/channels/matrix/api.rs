//! The client-server API.

use super::config::{MatrixConfig, TOKEN_VARIABLE};
use crate::channels::shared::http::{self, Answer, CALL_TIMEOUT, Failure, words};
use crate::channels::shared::pauses::{LOOKUP_PATIENCE, Pauses};
use anyhow::Result;
use circlet_core::web_address::WebUrl;
use circlet_harness::config::Config;
use circlet_models::net;
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::SecretString;
use serde_json::Value;
use std::time::Duration;

/// The code of a refusal that asks for the account's password.
pub const NEEDS_PASSWORD: &str = "authentication needed";

pub struct Api {
    homeserver: WebUrl,
    token: Option<SecretString>,
    pauses: Pauses,
}

impl Api {
    pub fn new(homeserver: &WebUrl, token: Option<SecretString>) -> Self {
        Self { homeserver: homeserver.clone(), token, pauses: Pauses::default() }
    }

    /// `None` when Matrix is not set up.
    pub fn of(config: &Config) -> Result<Option<Self>> {
        let Some(token) = config.secret(TOKEN_VARIABLE) else { return Ok(None) };
        Ok(Some(Self::new(MatrixConfig::of(config)?.homeserver()?, Some(token))))
    }

    /// Each of `segments` is escaped, so that no id can lead to another endpoint.
    pub fn request(&self, method: Method, area: &str, segments: &[&str]) -> Result<RequestBuilder, Failure> {
        if segments.iter().any(|segment| matches!(*segment, "." | "..")) {
            return Err(Failure::refused("M_INVALID_PARAM", "that is no id"));
        }
        let mut url = self.homeserver.with(&format!("_matrix/{area}"));
        url.path_segments_mut().expect("a web address has a path").extend(segments);
        Ok(net::with_key(http::client(&url)?.request(method, url), self.token.as_ref()))
    }

    pub fn client_request(&self, method: Method, segments: &[&str]) -> Result<RequestBuilder, Failure> {
        self.request(method, "client/v3", segments)
    }

    /// Makes a call under one of the server's limits, and waits no longer than `patience` for its turn.
    pub async fn send(
        &self,
        limit: &str,
        patience: Duration,
        timeout: Duration,
        request: impl Fn() -> Result<RequestBuilder, Failure>,
    ) -> Result<Answer, Failure> {
        self.pauses.obeying(limit, patience, || async { accepted(http::exchange(request()?, timeout).await?) }).await
    }

    pub async fn get(&self, segments: &[&str], query: &[(&str, &str)]) -> Result<Answer, Failure> {
        let request = || Ok(self.client_request(Method::GET, segments)?.query(query));
        self.send("reading", LOOKUP_PATIENCE, CALL_TIMEOUT, request).await
    }

    /// For all but messages, which must not wait after their readers have been checked.
    pub async fn call(&self, method: Method, segments: &[&str], body: &Value) -> Result<Answer, Failure> {
        let request = || Ok(self.client_request(method.clone(), segments)?.json(body));
        self.send(segments[0], LOOKUP_PATIENCE, CALL_TIMEOUT, request).await
    }

    /// Returns the event's id. The server takes one `transaction` only once.
    pub async fn send_event(
        &self,
        room: &str,
        kind: &str,
        transaction: &str,
        content: &Value,
    ) -> Result<String, Failure> {
        let request =
            || Ok(self.client_request(Method::PUT, &["rooms", room, "send", kind, transaction])?.json(content));
        Ok(words(&self.send("events", Duration::ZERO, CALL_TIMEOUT, request).await?.json()["event_id"]).into())
    }
}

fn accepted(answer: Answer) -> Result<Answer, Failure> {
    if answer.status.is_success() {
        return Ok(answer);
    }
    let body = answer.json();
    Err(match (answer.status, body["errcode"].as_str()) {
        (StatusCode::TOO_MANY_REQUESTS, _) => Failure::flood(
            body["retry_after_ms"].as_f64().map(|millis| millis / 1000.0).or(answer.number("retry-after")),
        ),
        (StatusCode::UNAUTHORIZED, _) if body["flows"].is_array() => {
            Failure::Refused { code: NEEDS_PASSWORD.into(), words: words(&body["session"]).into() }
        }
        (StatusCode::UNAUTHORIZED, Some(code)) => Failure::Unauthorised(format!(
            "the access token does not work ({code}): run `circlet init --channel matrix`"
        )),
        (_, Some(code)) => Failure::refused(code, words(&body["error"])),
        (status, None) => Failure::Unreachable(format!("what answers {status} is no homeserver")),
    })
}
