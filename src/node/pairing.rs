//! Which server this machine is a node of, and the requests that it makes there.

use anyhow::{Context, Result, anyhow, ensure};
use circlet_core::web_address::WebUrl;
use circlet_core::{mask, text, toml_file};
use circlet_harness::disk;
use circlet_harness::home::{self, Home};
use circlet_harness::nodes::SILENCE;
use circlet_models::net;
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub struct Pairing {
    pub url: WebUrl,
    pub name: String,
    pub token: String,
}

/// The server knows this secret no more, so there is no use in trying again.
#[derive(Debug)]
pub struct TurnedAway(String);

impl std::fmt::Display for TurnedAway {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "the server says: {}", self.0)
    }
}

impl std::error::Error for TurnedAway {}

impl Pairing {
    pub fn read(home: &Home) -> Result<Self> {
        let path = home.node();
        ensure!(path.exists(), "this machine has not joined a server: run `circlet node join URL CODE` first");
        let pairing: Self = toml_file::decode(disk::read_toml(&path)?, &path)?;
        mask::remember(&pairing.token);
        Ok(pairing)
    }
}

/// It follows no redirect, which could lead to plain HTTP.
pub fn client_for(url: &WebUrl) -> Result<Client> {
    let is_local = net::is_loopback(url.url());
    ensure!(
        is_local || url.url().scheme() == "https",
        "{} is plain HTTP, which only this machine may be reached by: use https, or a tunnel to 127.0.0.1",
        url.url()
    );
    let builder = net::builder().redirect(reqwest::redirect::Policy::none());
    Ok(if is_local { builder.no_proxy() } else { builder }.build()?)
}

/// Any status but success is an error.
pub async fn send(request: RequestBuilder) -> Result<Response> {
    let response = tokio::time::timeout(SILENCE, request.send()).await.context("the server does not answer")?;
    let response = response.map_err(|error| anyhow!("cannot reach the server: {}", net::describe(error)))?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body = tokio::time::timeout(SILENCE, net::read_some(response, 4096)).await.ok().and_then(Result::ok);
    let problem: Value = serde_json::from_slice(&body.unwrap_or_default().0).unwrap_or_default();
    Err(match problem["error"]["message"].as_str().map(|said| text::reveal(&text::excerpt(said, 300))) {
        Some(said) if status == StatusCode::UNAUTHORIZED => TurnedAway(said).into(),
        Some(said) => anyhow!("the server answers {status}: {said}"),
        None => anyhow!("the server answers {status}; is this the address of a circlet?"),
    })
}

pub async fn join(home: &Home, url: String, code: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Welcome {
        name: String,
        token: String,
    }

    let (url, code) = (WebUrl::try_from(url)?, code.trim().to_lowercase());
    ensure!(
        !code.is_empty() && code.chars().all(|letter| letter.is_ascii_alphanumeric()),
        "this is not a code as `circlet node pair` prints one"
    );
    let request = client_for(&url)?.post(url.with("nodes/join")).bearer_auth(code).timeout(SILENCE);
    let (body, _) = net::read_some(send(request).await?, 4096).await?;
    let Welcome { name, token } = serde_json::from_slice(&body).context("the answer is not that of a circlet")?;
    let pairing = Pairing { url, name, token };
    home::write_private(&home.node(), toml::to_string(&pairing)?)?;
    Ok(pairing.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_for_this_machine() {
        for (url, is_allowed) in [
            ("http://127.0.0.1:8787", true),
            ("http://[::1]:8787", true),
            ("https://club.example", true),
            ("http://club.example", false),
            ("http://192.168.1.5:8787", false),
        ] {
            assert_eq!(client_for(&WebUrl::known(url)).is_ok(), is_allowed, "{url}");
        }
    }
}
