//! Accepts connections, on threads of their own, so that a busy or locked store does not silence `/healthz`.

use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

const THREADS: usize = 2;
/// How long a request's headers may take to arrive. It also closes idle connections.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);

pub struct HttpListener(std::net::TcpListener);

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
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                // It fails only on a connection that is gone already.
                let _ = stream.set_nodelay(true);
                let mut http = http1::Builder::new();
                http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
                tokio::spawn(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone())));
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}
