//! Slack's Web API.

use super::config::{APP_TOKEN_VARIABLE, BOT_TOKEN_VARIABLE, DOMAINS, SlackConfig};
use crate::channels::shared::faults::Faults;
use crate::channels::shared::http::{self, Answer, CALL_TIMEOUT, Failure, TRANSFER_TIMEOUT, words};
use crate::channels::shared::pauses::{LOOKUP_PATIENCE, Pauses};
use crate::channels::shared::socket;
use anyhow::{Context, Result, ensure};
use circlet_core::web_address::WebUrl;
use circlet_harness::config::Config;
use reqwest::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use url::{Url, form_urlencoded};

/// The one method that takes the app's token.
const OPEN_SOCKET: &str = "apps.connections.open";
const MAX_PAGES: usize = 1000;

pub struct Api {
    url: WebUrl,
    bot_token: SecretString,
    app_token: SecretString,
    pub pauses: Pauses,
    /// Told of a call that the owner must allow. Only a server has it.
    pub faults: Option<Arc<Faults>>,
}

impl Api {
    pub fn new(config: &SlackConfig, bot_token: SecretString, app_token: SecretString) -> Self {
        Self { url: config.api_url.clone(), bot_token, app_token, pauses: Pauses::default(), faults: None }
    }

    /// `None` when Slack is not set up.
    pub fn of(config: &Config) -> Result<Option<Self>> {
        let tokens = (config.secret(BOT_TOKEN_VARIABLE), config.secret(APP_TOKEN_VARIABLE));
        let (Some(bot_token), Some(app_token)) = tokens else { return Ok(None) };
        Ok(Some(Self::new(&SlackConfig::of(config)?, bot_token, app_token)))
    }

    /// Waits for its turn under the method's limit. Parameters that are null are left out.
    pub async fn call(&self, method: &str, params: &Value) -> Result<Value, Failure> {
        self.call_under(method, LOOKUP_PATIENCE, method, params).await
    }

    pub async fn call_under(
        &self,
        limit: &str,
        patience: Duration,
        method: &str,
        params: &Value,
    ) -> Result<Value, Failure> {
        self.pauses.obeying(limit, patience, || self.attempt(method, params)).await.map(|answer| answer.json())
    }

    pub async fn attempt(&self, method: &str, params: &Value) -> Result<Answer, Failure> {
        let given = params.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let pairs = given.map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), String::from)));
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let (variable, token) = match method {
            OPEN_SOCKET => (APP_TOKEN_VARIABLE, &self.app_token),
            _ => (BOT_TOKEN_VARIABLE, &self.bot_token),
        };
        let request = http::client(self.url.url())?.post(self.url.with(method)).bearer_auth(token.expose_secret());
        let request = request.header("content-type", "application/x-www-form-urlencoded").body(form);
        let answer = http::exchange(request, CALL_TIMEOUT).await?;
        let failure = failure_in(&answer, variable);
        if let Some(faults) = &self.faults {
            match &failure {
                Some(Failure::Unauthorised(why)) => faults.note_call(method, Some(why)),
                Some(Failure::Refused { code, words }) if code == "missing_scope" => {
                    faults.note_call(method, Some(words))
                }
                Some(_) => {}
                None => faults.note_call(method, None),
            }
        }
        failure.map_or(Ok(answer), Err)
    }

    /// One page of a list, and where the next begins. A list that is cut without saying where is an error.
    pub async fn page(&self, method: &str, params: &Value, list: &str) -> Result<(Vec<Value>, Option<String>)> {
        let mut page = self.call(method, params).await?;
        let next = page["response_metadata"]["next_cursor"].as_str().filter(|next| !next.is_empty()).map(String::from);
        ensure!(next.is_some() || page["has_more"] != true, "{method} gives only part of its list");
        let Value::Array(items) = page[list].take() else { anyhow::bail!("{method} gives no list") };
        Ok((items, next))
    }

    /// All of a list, each item as `keep` reads it.
    pub async fn list<T>(
        &self,
        method: &str,
        mut params: Value,
        list: &str,
        keep: impl Fn(Value) -> T,
    ) -> Result<Vec<T>> {
        let mut kept = Vec::new();
        for _ in 0..MAX_PAGES {
            let (items, next) = self.page(method, &params, list).await?;
            kept.extend(items.into_iter().map(&keep));
            let Some(next) = next else { return Ok(kept) };
            params["cursor"] = json!(next);
        }
        anyhow::bail!("{method} gives more than {MAX_PAGES} pages")
    }

    pub async fn socket_address(&self) -> Result<Url> {
        let opened = self.call_under(OPEN_SOCKET, Duration::ZERO, OPEN_SOCKET, &json!({})).await?;
        self.own_address(words(&opened["url"]))
    }

    fn own_address(&self, address: &str) -> Result<Url> {
        socket::own_address(address, self.url.url(), DOMAINS).context("the address is not one of Slack's")
    }

    /// A file that only links to another site has that site's address, which must not get the token.
    pub async fn download(&self, address: &str) -> Result<Vec<u8>> {
        let (address, api) = (self.own_address(address)?, self.url.url());
        ensure!(address.host() != api.host() || address.origin() == api.origin(), "the address is not one of Slack's");
        http::download(http::client(&address)?.get(address).bearer_auth(self.bot_token.expose_secret())).await
    }

    pub async fn upload(&self, address: &str, bytes: Vec<u8>) -> Result<()> {
        let address = self.own_address(address)?;
        let request = http::client(&address)?.post(address).header("content-type", "application/octet-stream");
        let status = http::exchange(request.body(bytes), TRANSFER_TIMEOUT).await?.status;
        ensure!(status.is_success(), Failure::refused(status, "to the upload"));
        Ok(())
    }
}

fn failure_in(answer: &Answer, variable: &str) -> Option<Failure> {
    let body = answer.json();
    Some(match words(&body["error"]) {
        _ if body["ok"] == true => return None,
        code if code == "ratelimited" || answer.status == StatusCode::TOO_MANY_REQUESTS => {
            Failure::flood(answer.number("retry-after"))
        }
        code @ ("invalid_auth"
        | "not_authed"
        | "token_revoked"
        | "token_expired"
        | "account_inactive"
        | "not_allowed_token_type") => {
            Failure::Unauthorised(format!("{variable} does not work ({code}): run `circlet init --channel slack`"))
        }
        "missing_scope" => Failure::refused("missing_scope", &lacks_scope(words(&body["needed"]))),
        "" => Failure::Unreachable(format!("what answers {} is not Slack's API", answer.status)),
        code @ ("internal_error" | "fatal_error" | "service_unavailable" | "request_timeout") => {
            Failure::Unreachable(code.into())
        }
        code => Failure::refused(code, ""),
    })
}

pub fn lacks_scope(scope: &str) -> String {
    format!("the app lacks the scope {scope}: add it under OAuth & Permissions, and install the app again")
}
