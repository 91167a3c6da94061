//! `circlet serve`: wires the engine to its channels, and says what to do next.

use crate::channels::{self, ChannelAdapter};
use crate::http::{self, HttpListener, Serving};
use crate::portal;
use anyhow::{Result, bail};
use axum::Router;
use circlet_harness::engine::Engine;
use circlet_harness::home::Home;
use std::fs::File;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};

/// A running server. It holds the home's lock and the port until it is dropped.
pub struct RunningCirclet {
    has_channel: bool,
    _http: Serving,
    _lock: File,
}

impl RunningCirclet {
    /// Connects each of `adapters` that is set up, starts the background work and listens.
    pub async fn start(engine: &Arc<Engine>, adapters: &[Arc<dyn ChannelAdapter>]) -> Result<Self> {
        let lock = take_home(&engine.home).await?;
        let listener = HttpListener::bind(engine.config.http.listen)?;
        let (mut webhooks, mut receivers) = (Router::new(), Vec::new());
        for adapter in adapters {
            if let Some(connection) = adapter.connect(engine)? {
                engine.channels.connect(adapter.profile().prefix, connection.connector);
                webhooks = webhooks.merge(connection.webhooks);
                receivers.push(connection.receive);
            }
        }
        let has_channel = !receivers.is_empty();
        // They have the longest way to go. What they store meanwhile, the engine finds as it starts.
        for receive in receivers {
            engine.spawn(receive);
        }
        let router = http::router(engine, portal::routes(engine)).merge(webhooks);
        engine.start()?;
        Ok(Self { has_channel, _http: listener.serve(router)?, _lock: lock })
    }
}

pub async fn run(engine: &Arc<Engine>) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // Past a limit on file size, a write should fail as on a full disk instead of ending the process.
    let _too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let server = RunningCirclet::start(engine, &channels::installed()).await?;
    let greeted = async {
        greet(engine, server.has_channel).await?;
        std::future::pending().await
    };
    tokio::select! {
        failed = greeted => return failed,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    engine.shut_down();
    eprintln!("Stopped.");
    engine.sync().await
}

/// Takes the home's lock, waiting briefly: a child that a killed server was just starting may still hold its lock and
/// port.
async fn take_home(home: &Home) -> Result<File> {
    for _ in 0..20 {
        if let Some(lock) = home.try_serve()? {
            return Ok(lock);
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    bail!("another circlet is serving {}", home.root().display())
}

async fn greet(engine: &Engine, has_channel: bool) -> Result<()> {
    eprintln!(
        "circlet {} is serving {} at {}",
        env!("CARGO_PKG_VERSION"),
        engine.home.root().display(),
        engine.portal_url()
    );
    let model = engine.models.get(None).await;
    eprintln!(
        "Model: {}{}",
        model.describe(),
        model.found_because.as_ref().map(|why| format!(", because {why}")).unwrap_or_default()
    );
    if !has_channel {
        let program = std::env::args().next().unwrap_or("circlet".into());
        eprintln!(
            "Next:\n  {program} -p \"hello\"   talk to it here, as the owner\n  \
             {program} init         connect a chat service and a better model"
        );
    }
    // A log that is not a terminal may be read by others, so the link goes only to one.
    if std::io::stderr().is_terminal()
        && let Some(url) = engine.people.first_owner_link()?
    {
        eprintln!("Open the portal as its owner. The link works once, within a day:\n  {url}");
    }
    Ok(())
}
