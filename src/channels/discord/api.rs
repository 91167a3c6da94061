//! Discord's HTTP API.

use super::config::{DOMAINS, DiscordConfig, TOKEN_VARIABLE};
use crate::channels::shared::faults::Faults;
use crate::channels::shared::http::{self, Answer, CALL_TIMEOUT, Failure, TRANSFER_TIMEOUT, words};
use crate::channels::shared::pauses::{LOOKUP_PATIENCE, Pauses};
use crate::channels::shared::socket;
use anyhow::{Context, Result};
use circlet_core::time::MINUTE;
use circlet_core::web_address::WebUrl;
use circlet_harness::config::Config;
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};
use url::Url;

const USER_AGENT: &str = concat!("DiscordBot (circlet, ", env!("CARGO_PKG_VERSION"), ")");
/// Discord takes fifty.
const CALLS_A_SECOND: usize = 45;
const ALL_CALLS: &str = "global";
const BAD_TOKEN: &str = "bad token";

pub struct Api {
    url: WebUrl,
    token: SecretString,
    pauses: Pauses,
    /// When the latest calls were made, or will be.
    latest: Mutex<VecDeque<Instant>>,
    /// Told of a token that has stopped working. Only a server has it.
    pub faults: Option<Arc<Faults>>,
}

pub fn bad_token() -> Failure {
    Failure::Unauthorised(format!("{TOKEN_VARIABLE} does not work: run `circlet init --channel discord`"))
}

impl Api {
    pub fn new(config: &DiscordConfig, token: SecretString) -> Self {
        Self { url: config.api_url.clone(), token, pauses: Pauses::default(), latest: Mutex::default(), faults: None }
    }

    /// `None` when Discord is not set up.
    pub fn of(config: &Config) -> Result<Option<Self>> {
        let Some(token) = config.secret(TOKEN_VARIABLE) else { return Ok(None) };
        Ok(Some(Self::new(&DiscordConfig::of(config)?, token)))
    }

    pub fn token(&self) -> &str {
        self.token.expose_secret()
    }

    pub fn own_address(&self, address: &str) -> Result<Url> {
        socket::own_address(address, self.url.url(), DOMAINS).context("the address is not one of Discord's")
    }

    pub async fn get(&self, path: &str, query: &[(&str, String)]) -> Result<Value, Failure> {
        self.call(Method::GET, path, LOOKUP_PATIENCE, |request| request.query(query)).await
    }

    /// A wait goes back to the caller. For a message that is the courier, which checks the readers again after it.
    pub async fn send_now(&self, method: Method, path: &str, body: &Value) -> Result<Value, Failure> {
        self.call(method, path, Duration::ZERO, |request| request.json(body)).await
    }

    pub async fn call(
        &self,
        method: Method,
        path: &str,
        patience: Duration,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Failure> {
        // A limit is for one method and route, in one channel or guild.
        let limit = format!("{method} {}", path.splitn(4, '/').take(3).collect::<Vec<_>>().join("/"));
        let attempt = || async {
            // Discord bans an address that goes on with a bad token.
            if self.pauses.left(BAD_TOKEN).is_some() {
                return Err(bad_token());
            }
            if let Some(wait) = self.pauses.left(ALL_CALLS) {
                return Err(Failure::Flood(wait));
            }
            tokio::time::sleep_until(self.next_slot().into()).await;
            let request = http::client(self.url.url())?.request(method.clone(), self.url.with(path));
            let request =
                request.header("authorization", format!("Bot {}", self.token())).header("user-agent", USER_AGENT);
            let timeout = if method == Method::POST { TRANSFER_TIMEOUT } else { CALL_TIMEOUT };
            self.read(&limit, http::exchange(fill(request), timeout).await?)
        };
        self.pauses.obeying(&limit, patience, attempt).await
    }

    fn next_slot(&self) -> Instant {
        let (mut latest, now) = (self.latest.lock(), Instant::now());
        let oldest = if latest.len() >= CALLS_A_SECOND { latest.pop_front() } else { None };
        let slot = oldest.map_or(now, |oldest| now.max(oldest + Duration::from_secs(1)));
        latest.push_back(slot);
        slot
    }

    fn read(&self, limit: &str, answer: Answer) -> Result<Value, Failure> {
        let body = answer.json();
        if answer.number("x-ratelimit-remaining") == Some(0.0)
            && let Failure::Flood(wait) = Failure::flood(answer.number("x-ratelimit-reset-after"))
        {
            self.pauses.hold(limit, wait);
        }
        let failure = match answer.status {
            status if status.is_success() => return Ok(body),
            StatusCode::TOO_MANY_REQUESTS => {
                Failure::flood(body["retry_after"].as_f64().or(answer.number("retry-after")))
            }
            // An interaction's own token has run out.
            StatusCode::UNAUTHORIZED if limit.contains("interactions") => Failure::refused(401, ""),
            StatusCode::UNAUTHORIZED => bad_token(),
            StatusCode::PAYLOAD_TOO_LARGE => Failure::refused(413, "the file is too large"),
            _ if body["code"].is_number() => Failure::refused(&body["code"], words(&body["message"])),
            status if body.is_object() => Failure::refused(status, ""),
            status => Failure::Unreachable(format!("what answers {status} is not Discord's API")),
        };
        match &failure {
            Failure::Flood(wait) if body["global"] == true => self.pauses.hold(ALL_CALLS, *wait),
            Failure::Unauthorised(why) => {
                self.pauses.hold(BAD_TOKEN, MINUTE);
                self.faults.iter().for_each(|faults| faults.note_call(BAD_TOKEN, Some(why)));
            }
            _ => {}
        }
        Err(failure)
    }
}
