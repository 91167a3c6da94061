//! The transport of 2024: one long stream of events brings all answers, and its first event says where requests go.

use anyhow::{Context, Result, ensure};
use circlet_models::net;
use futures_util::stream::BoxStream;
use futures_util::{Sink, StreamExt, future, sink};
use reqwest::header::HeaderMap;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::AuthClient;
use sse_stream::{Sse, SseStream};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use url::Url;

const MAX_EVENT_BYTES: usize = 32 << 20;

type Requests = Pin<Box<dyn Sink<ClientJsonRpcMessage, Error = io::Error> + Send>>;

struct Sender {
    client: &'static reqwest::Client,
    headers: HeaderMap,
    login: Option<AuthClient<reqwest::Client>>,
}

impl Sender {
    async fn send(&self, mut request: reqwest::RequestBuilder) -> Result<reqwest::Response> {
        if let Some(login) = &self.login {
            request = request.bearer_auth(login.get_access_token().await?);
        }
        let response = request.headers(self.headers.clone()).send().await.and_then(reqwest::Response::error_for_status);
        Ok(response.map_err(reqwest::Error::without_url)?)
    }
}

pub(super) async fn open(
    url: &Url,
    headers: HeaderMap,
    login: Option<AuthClient<reqwest::Client>>,
) -> Result<(Requests, BoxStream<'static, ServerJsonRpcMessage>)> {
    let sender = Sender { client: net::client(url)?, headers, login };
    let mut events =
        events_of(sender.send(sender.client.get(url.clone()).header("accept", "text/event-stream")).await?);
    let first = events.next().await.filter(|first| first.event.as_deref() == Some("endpoint"));
    let endpoint = url.join(first.and_then(|first| first.data).context("it names no endpoint")?.trim())?;
    // Requests carry the owner's headers and people's words.
    ensure!(endpoint.origin() == url.origin(), "it names an endpoint on another host");
    let requests = sink::unfold((sender, endpoint), |(sender, endpoint), message: ClientJsonRpcMessage| async move {
        sender.send(sender.client.post(endpoint.clone()).json(&message)).await.map_err(io::Error::other)?;
        Ok((sender, endpoint))
    });
    let message = |event: Sse| future::ready(event.data.and_then(|data| serde_json::from_str(&data).ok()));
    Ok((Box::pin(requests), events.filter_map(message).boxed()))
}

/// It ends at an error, and at an event that grows past the limit.
fn events_of(response: reqwest::Response) -> BoxStream<'static, Sse> {
    let unread = Arc::new(AtomicUsize::new(0));
    let counted = unread.clone();
    let bytes = response.bytes_stream().take_while(move |chunk| {
        let size = chunk.as_ref().map_or(0, |chunk| chunk.len());
        future::ready(counted.fetch_add(size, Ordering::Relaxed) < MAX_EVENT_BYTES)
    });
    let events = SseStream::from_bytes_stream(bytes).scan((), move |(), event| {
        unread.store(0, Ordering::Relaxed);
        future::ready(event.ok())
    });
    events.filter(|event| future::ready(event.data.is_some())).boxed()
}
