//! A loopback HTTP server whose handler may block, and a blocking client.

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, Response};
use axum::serve::ListenerExt;
use parking_lot::Mutex;
use serde_json::Value;
use std::sync::{Arc, LazyLock};
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap());

#[derive(Clone)]
pub struct Asked {
    pub method: String,
    /// With its query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Asked {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The fields of its query and of its body, be that JSON or a form.
    pub fn fields(&self) -> Value {
        let (mut fields, query) = (self.json(), self.path.split_once('?').map_or("", |(_, query)| query));
        let form = if self.header("content-type").contains("urlencoded") { &self.body[..] } else { b"" };
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()).chain(url::form_urlencoded::parse(form)) {
            fields[&*name] = value.into();
        }
        fields
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Adds it to the file that `CIRCLET_REQUESTS` names, for `clients/schemas.py` to check.
    pub fn keep_for_schemas(&self, service: &str) {
        if let Ok(file) = std::env::var("CIRCLET_REQUESTS") {
            let line = serde_json::json!({"service": service, "method": self.method, "path": self.path, "fields": self.fields(), "body": self.json()});
            let mut file = std::fs::File::options().create(true).append(true).open(file).unwrap();
            std::io::Write::write_all(&mut file, format!("{line}\n").as_bytes()).unwrap();
        }
    }
}

pub struct Answer {
    pub status: u16,
    pub header: (&'static str, String),
    pub body: Vec<u8>,
    /// Called once the body is sent; what it returns follows.
    pub rest: Option<Box<dyn FnOnce() -> Vec<u8> + Send>>,
}

impl Answer {
    pub fn new(status: u16, kind: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, header: ("content-type", kind.into()), body: body.into(), rest: None }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }
}

pub struct Service {
    pub url: String,
    pub asked: Arc<Mutex<Vec<Asked>>>,
    task: tokio::task::AbortHandle,
}

impl Service {
    pub fn start(handler: impl Fn(&Asked) -> Answer + Send + Sync + 'static) -> Self {
        let handler = Arc::new(handler);
        let asked = Arc::new(Mutex::new(Vec::new()));
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let log = asked.clone();
        let serve = async move |request: Request| {
            let (parts, body) = request.into_parts();
            let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return Response::default() };
            let asked =
                Asked { method: parts.method.to_string(), path: parts.uri.to_string(), headers: parts.headers, body };
            // A benchmark's traffic is not kept.
            if log.lock().len() < 5000 {
                log.lock().push(asked.clone());
            }
            let Answer { status, header, body, rest } =
                tokio::task::spawn_blocking(move || handler(&asked)).await.unwrap();
            let body = match rest {
                None => Body::from(body),
                Some(rest) => Body::from_stream(futures_util::StreamExt::chain(
                    futures_util::stream::iter([Ok(body)]),
                    futures_util::stream::once(tokio::task::spawn_blocking(rest)),
                )),
            };
            Response::builder().status(status).header(header.0, header.1).body(body).unwrap()
        };
        let listener = listener.tap_io(|connection| connection.set_nodelay(true).unwrap_or_default());
        let task = RUNTIME.spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
        Self { url, asked, task: task.abort_handle() }
    }

    pub fn paths(&self) -> Vec<String> {
        self.asked.lock().iter().map(|asked| asked.path.clone()).collect()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub struct Got {
    pub status: u16,
    pub text: String,
    headers: HeaderMap,
}

impl Got {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{}: {}", self.status, self.text))
    }
}

/// Follows no redirect, and reads nothing of a stream that never ends.
pub fn request(method: &str, url: &str, headers: &[(&str, &str)], body: String) -> Got {
    RUNTIME.block_on(async {
        let client = circlet_models::net::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        let request = headers
            .iter()
            .fold(client.request(method.parse().unwrap(), url), |request, (name, value)| request.header(*name, *value));
        let response = request.body(body).send().await.unwrap();
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        Got {
            status,
            headers,
            text: if url.ends_with("/events") { String::new() } else { response.text().await.unwrap() },
        }
    })
}
