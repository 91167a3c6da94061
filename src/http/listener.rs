//! Accepts connections, on threads of their own, so that a busy or locked store does not silence `/healthz`.

use super::connections::{Connection, Connections};
use anyhow::{Context, Result};
use axum::Router;
use http_body_util::BodyExt;
use hyper::Request;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;

const THREADS: usize = 2;
/// How long a request's headers may take to arrive. It also closes idle connections.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a client may leave what was sent to it unread.
#[cfg(target_os = "linux")]
const UNREAD_TIMEOUT: Duration = Duration::from_secs(60);

pub struct HttpListener(std::net::TcpListener);

/// The address that a request has come from.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// The running HTTP server, which stops when this is dropped.
pub struct Serving(Option<Runtime>);

impl Drop for Serving {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl HttpListener {
    pub fn bind(address: SocketAddr) -> Result<Self> {
        let listener = std::net::TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address}; choose another http.listen in config.toml"))?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    pub fn serve(self, router: Router) -> Result<Serving> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(THREADS).enable_all().build()?;
        let handle = runtime.handle().clone();
        let serving = Serving(Some(runtime));
        let _entered = handle.enter();
        handle.spawn(accept(TcpListener::from_std(self.0)?, router));
        Ok(serving)
    }
}

async fn accept(listener: TcpListener, router: Router) {
    let connections = Arc::new(Connections::default());
    loop {
        match listener.accept().await {
            Ok((stream, from)) => {
                // With no room, dropping the stream turns the client away.
                if let Some(connection) = connections.admit() {
                    tokio::spawn(serve(stream, Peer(from.ip()), connection, router.clone()));
                }
                // A connection that was closed to make room must get to give its descriptor back.
                tokio::task::yield_now().await;
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

async fn serve(stream: TcpStream, peer: Peer, connection: Connection, router: Router) {
    // These fail only on a connection that is gone already.
    let _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(UNREAD_TIMEOUT));
    let (routes, usage) = (TowerToHyperService::new(router), connection.usage());
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer);
        let (answering, receiving) = (usage.answering(), (!request.body().is_end_stream()).then(|| usage.receiving()));
        let answer = routes.call(request.map(|body| holding(body, receiving)));
        async move { answer.await.map(|response| response.map(|body| holding(body, answering))) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
    connection.until_closed(http.serve_connection(TokioIo::new(stream), service)).await;
}

/// The same body, which keeps `guard` for as long as it lives.
fn holding<B: Body, G>(body: B, guard: G) -> impl Body<Data = B::Data, Error = B::Error> {
    body.map_err(move |error| {
        let _kept = &guard;
        error
    })
}
