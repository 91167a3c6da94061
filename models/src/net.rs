//! HTTP clients, made on first use. Reading the system's certificates is slow, so plain `http` does without them.

use crate::proxy;
use anyhow::{Context, Result, ensure};
use circlet_core::{mask, text};
use reqwest::{Client, ClientBuilder, NoProxy, Proxy, Response};
use std::sync::OnceLock;
use std::time::Duration;
use url::{Host, Url};

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but teloxide links it already and it builds quickly"
)]
pub fn builder() -> ClientBuilder {
    // This fails only when a crypto provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("circlet/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15));
    let through = |(url, except): (&str, String)| Some(Proxy::all(url).ok()?.no_proxy(NoProxy::from_string(&except)));
    proxy::configured().and_then(through).into_iter().fold(builder, ClientBuilder::proxy)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// A client for a service that the config names.
pub fn client(url: &Url) -> Result<&'static Client> {
    static CLIENTS: [OnceLock<Client>; 4] = [const { OnceLock::new() }; 4];
    let is_local = is_loopback(url);
    let is_plain = url.scheme() == "http";
    let slot = &CLIENTS[usize::from(is_local) * 2 + usize::from(is_plain)];
    if let Some(client) = slot.get() {
        return Ok(client);
    }
    let builder = if is_local { builder().no_proxy() } else { builder() };
    let builder = if is_local && is_plain { builder.tls_certs_only([]) } else { builder };
    let client = builder.build().context("cannot set up HTTP")?;
    Ok(slot.get_or_init(|| client))
}

/// The error with its causes and without its URL, which may hold a key.
pub fn describe(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::from(error.without_url()))
}

/// At most `limit` bytes of the body, and whether that was all of it.
pub async fn read_some(mut response: Response, limit: usize) -> Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        if body.len() > limit {
            body.truncate(limit);
            return Ok((body, false));
        }
    }
    Ok((body, true))
}

/// Sends a request to a JSON service. Any status but success is an error that quotes the answer.
pub async fn json(request: reqwest::RequestBuilder, timeout: Duration) -> Result<serde_json::Value> {
    let response = request.timeout(timeout).send().await.map_err(reqwest::Error::without_url)?;
    let status = response.status();
    let (body, is_whole) = read_some(response, 32 << 20).await?;
    ensure!(status.is_success(), "{status}: {}", mask::secrets(&text::excerpt(&String::from_utf8_lossy(&body), 300)));
    ensure!(is_whole, "the answer is larger than 32 MiB");
    serde_json::from_slice(&body).context("the answer is not JSON")
}

pub fn with_key(request: reqwest::RequestBuilder, key: Option<&secrecy::SecretString>) -> reqwest::RequestBuilder {
    match key {
        Some(key) => request.bearer_auth(secrecy::ExposeSecret::expose_secret(key)),
        None => request,
    }
}
