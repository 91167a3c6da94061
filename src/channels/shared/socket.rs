//! A WebSocket that carries JSON. It is opened by the usual HTTP client, so it has that one's proxy and certificates.

use super::http::{self, CALL_TIMEOUT};
use anyhow::{Context, Result, ensure};
use circlet_models::net;
use futures_util::{SinkExt, StreamExt};
use reqwest::{StatusCode, Upgraded};
use serde_json::Value;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use url::Url;

const MAX_MESSAGE_BYTES: usize = 32 << 20;

pub struct Socket(WebSocketStream<Upgraded>);

pub enum Frame {
    Json(Value),
    /// A sign of life, or something that cannot be read.
    Other,
    /// With its code, if it has one.
    Closed(Option<u16>),
}

/// An address that a service has named, if it is that service's own: the host of its API, or within one of its
/// `domains`. Only an API that is itself reached without TLS may name an address without.
pub fn own_address(address: &str, api: &Url, domains: &[&str]) -> Option<Url> {
    let address = Url::parse(address).ok()?;
    let is_secure = |url: &Url| matches!(url.scheme(), "https" | "wss");
    let is_within = |domain: &&str| {
        let rest = address.domain().and_then(|host| host.strip_suffix(domain));
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let is_own = is_secure(&address) && domains.iter().any(is_within)
        || address.host() == api.host() && (is_secure(&address) || !is_secure(api));
    is_own.then_some(address)
}

impl Socket {
    pub async fn open(address: &Url) -> Result<Self> {
        let (mut url, key) = (address.clone(), generate_key());
        let scheme = if address.scheme() == "ws" { "http" } else { "https" };
        url.set_scheme(scheme).ok().context("the socket's address is no web address")?;
        let request = http::client(&url)?.get(url).header("connection", "Upgrade").header("upgrade", "websocket");
        let request = request.header("sec-websocket-version", "13").header("sec-websocket-key", &key);
        let answer = timeout(CALL_TIMEOUT, request.send()).await.context("the socket does not answer")?;
        let answer = answer.map_err(|error| anyhow::anyhow!("the socket is unreachable: {}", net::describe(error)))?;
        ensure!(answer.status() == StatusCode::SWITCHING_PROTOCOLS, "the socket answers {}", answer.status());
        let accepted = answer.headers().get("sec-websocket-accept");
        ensure!(accepted.is_some_and(|accepted| *accepted == derive_accept_key(key.as_bytes())), "it is no WebSocket");
        let limits = WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE_BYTES));
        let stream = answer.upgrade().await.map_err(reqwest::Error::without_url)?;
        Ok(Self(WebSocketStream::from_raw_socket(stream, Role::Client, Some(limits.read_buffer_size(16 << 10))).await))
    }

    pub async fn next(&mut self) -> Frame {
        match self.0.next().await {
            Some(Ok(Message::Text(text))) => serde_json::from_str(&text).map_or(Frame::Other, Frame::Json),
            Some(Ok(Message::Close(reason))) => Frame::Closed(reason.map(|reason| reason.code.into())),
            Some(Ok(_)) => Frame::Other,
            Some(Err(_)) | None => Frame::Closed(None),
        }
    }

    pub async fn send(&mut self, message: Value) -> Result<()> {
        self.write(Message::text(message.to_string())).await
    }

    pub async fn ping(&mut self) -> Result<()> {
        self.write(Message::Ping(Default::default())).await
    }

    async fn write(&mut self, message: Message) -> Result<()> {
        timeout(CALL_TIMEOUT, self.0.send(message))
            .await
            .context("the socket takes nothing")?
            .context("the socket broke")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_services_own_hosts_are_its_own() {
        let is_own = |address: &str, api: &str| own_address(address, &api.parse().unwrap(), &["chat.test"]).is_some();
        for own in ["wss://gateway.chat.test/?v=1", "https://chat.test/a", "https://api.test/file"] {
            assert!(is_own(own, "https://api.test/v1"), "{own}");
        }
        for other in [
            "https://notchat.test",
            "https://chat.test.evil.test",
            "https://chat.test@evil.test",
            "ws://chat.test",
            "http://api.test",
        ] {
            assert!(!is_own(other, "https://api.test/v1"), "{other}");
        }
        assert!(is_own("ws://127.0.0.1:2", "http://127.0.0.1:1"));
    }
}
