//! `circlet serve`: wires the engine to its channels, and says what to do next.

use crate::http::Listener;
use crate::telegram::{Sender, Telegram};
use anyhow::{Result, bail};
use circlet_harness::engine::Channel;
use circlet_harness::time::DAY;
use circlet_harness::trust::Change;
use circlet_harness::{Circle, Engine, Home, Identity};
use std::fs::File;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};

pub async fn run(engine: &Arc<Engine>) -> Result<()> {
    let _lock = take_home(&engine.home).await?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // Past a limit on file size, a write should fail as on a full disk instead of ending the process.
    let _too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let listener = Listener::bind(engine.config.http.listen)?;
    let telegram = Telegram::new(engine)?;
    engine.serve(telegram.clone().map(|telegram| Arc::new(Sender(telegram)) as Arc<dyn Channel>))?;
    if let Some(telegram) = &telegram {
        engine.spawn(telegram.clone().run(engine.clone()));
    }
    let _http = listener.serve(crate::http::router(engine, telegram.clone()))?;
    let greeted = async {
        greet(engine, telegram.is_some()).await?;
        std::future::pending().await
    };
    tokio::select! {
        failed = greeted => return failed,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    engine.shut_down();
    eprintln!("Stopped.");
    engine.store.sync()
}

/// A killed server's lock and port live on for a moment in a child that it was just starting.
async fn take_home(home: &Home) -> Result<File> {
    for _ in 0..20 {
        if let Some(lock) = home.try_serve()? {
            return Ok(lock);
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    bail!("another circlet is serving {}", home.root().display())
}

async fn greet(engine: &Engine, has_telegram: bool) -> Result<()> {
    eprintln!(
        "circlet {} is serving {} at {}",
        env!("CARGO_PKG_VERSION"),
        engine.home.root().display(),
        engine.portal_url()
    );
    let model = engine.model(None).await;
    eprintln!(
        "Model: {}{}",
        model.describe(),
        model.found_because.as_ref().map(|why| format!(", because {why}")).unwrap_or_default()
    );
    if !has_telegram {
        let program = std::env::args().next().unwrap_or("circlet".into());
        eprintln!(
            "Next:\n  {program} -p \"hello\"   talk to it here, as the owner\n  \
             {program} init         connect a Telegram bot and a better model"
        );
    }
    // A log that is not a terminal may be read by others, so the link goes only to one.
    if std::io::stderr().is_terminal()
        && let Some(code) = first_sign_in(engine)?
    {
        eprintln!("Open the portal as its owner. The link works once, within a day:\n  {}", engine.sign_in_url(&code));
    }
    Ok(())
}

/// A code for `portal:owner`, until an owner has used the portal.
fn first_sign_in(engine: &Engine) -> Result<Option<String>> {
    let owner = Identity::Portal("owner".into());
    engine.store.write(|db| {
        let person = db.person(&owner)?;
        let was_demoted = person.blocked || person.placed.is_some_and(|circle| circle != Circle::Owner);
        if was_demoted || db.meta::<bool>(crate::portal::OWNER_HAS_VISITED)?.is_some() {
            return Ok(None);
        }
        if person.placed.is_none() {
            db.change_trust(&Identity::Terminal, &owner, Change::place(Circle::Owner))?;
        }
        db.sign_in_code(&Identity::Terminal, &owner, DAY).map(Some)
    })
}
