//! Keeps the link to the server up. Calls end with the link that brought them, and none is ever taken twice.

use super::pairing::{self, Pairing, TurnedAway};
use anyhow::{Context, Result, bail, ensure};
use circlet_core::text;
use circlet_harness::engine::Engine;
use circlet_harness::node_work::NodeWork;
use circlet_harness::nodes::{FromNode, MAX_CALLS, SILENCE, ToNode};
use circlet_harness::{background, home};
use circlet_models::net;
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{AbortHandle, JoinSet};

/// Twice what a call's arguments may be.
const MAX_LINE_BYTES: usize = 8 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

struct Dialer {
    pairing: Pairing,
    client: reqwest::Client,
    work: NodeWork,
}

/// The tasks of one link.
#[derive(Default)]
struct LinkTasks {
    all: JoinSet<Result<()>>,
    calls: HashMap<String, AbortHandle>,
}

pub async fn serve(engine: &Engine) -> Result<()> {
    let pairing = Pairing::read(&engine.home)?;
    let lock = home::private_file(&engine.home.root().join("node.lock"))?;
    lock.try_lock().ok().context("another `circlet node serve` is running in this home")?;
    let folder = std::env::current_dir().and_then(std::fs::canonicalize).context("cannot tell the current folder")?;
    eprintln!("This is the node {}, in {}.", text::reveal(&pairing.name), folder.display());
    let dialer = Arc::new(Dialer { client: pairing::client_for(&pairing.url)?, pairing, work: engine.as_node(folder) });
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        Err(error) = dialer.keep_up() => Err(error),
        _ = terminate.recv() => Ok(()),
        _ = tokio::signal::ctrl_c() => Ok(()),
    }
}

impl Dialer {
    async fn keep_up(self: &Arc<Self>) -> Result<Infallible> {
        let new_waits = || background::doubling_waits(Duration::from_millis(250), LONGEST_WAIT);
        let mut waits = new_waits();
        loop {
            let began = Instant::now();
            let Err(error) = self.follow_link().await;
            if error.is::<TurnedAway>() {
                return Err(error);
            }
            tracing::warn!("dialling again: {error:#}");
            if began.elapsed() > LONGEST_WAIT {
                waits = new_waits();
            }
            tokio::time::sleep(waits.next().unwrap_or(LONGEST_WAIT)).await;
        }
    }

    async fn follow_link(self: &Arc<Self>) -> Result<Infallible> {
        let Pairing { url, token, .. } = &self.pairing;
        let mut stream = pairing::send(self.client.get(url.with("nodes/link")).bearer_auth(token)).await?;
        eprintln!("Connected to {}.", url.url());
        let (mut tasks, mut unread) = (LinkTasks::default(), Vec::new());
        loop {
            tokio::select! {
                // A result that cannot be reported ends the link, so that the server does not wait for it.
                Some(ended) = tasks.all.join_next() => match ended {
                    Err(error) if error.is_cancelled() => {}
                    ended => ended??,
                },
                chunk = tokio::time::timeout(SILENCE, stream.chunk()) => {
                    let chunk = match chunk.context("the server has fallen silent")? {
                        Ok(chunk) => chunk.context("the server has closed the link")?,
                        Err(error) => bail!("the link is lost: {}", net::describe(error)),
                    };
                    for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                        unread.extend(piece);
                        ensure!(unread.len() <= MAX_LINE_BYTES, "the server has sent a line of more than 8 MiB");
                        if piece.ends_with(b"\n") {
                            self.obey(&std::mem::take(&mut unread), &mut tasks)?;
                        }
                    }
                }
            }
        }
    }

    fn obey(self: &Arc<Self>, line: &[u8], tasks: &mut LinkTasks) -> Result<()> {
        let message = serde_json::from_slice(line).context("the server has sent a malformed message")?;
        tasks.calls.retain(|_, call| !call.is_finished());
        // A server keeps to the limit, but a call's task outlives its result for a moment.
        ensure!(tasks.all.len() < MAX_CALLS * 4, "the server sends too many orders at once");
        let dialer = self.clone();
        match message {
            ToNode::Beat => drop(tasks.all.spawn(dialer.report(FromNode::Beat))),
            ToNode::Stop { id } => tasks.calls.remove(&id).iter().for_each(AbortHandle::abort),
            ToNode::Run { id, order } => {
                let call = tasks.calls.entry(id.clone());
                call.or_insert_with(|| {
                    tasks.all.spawn(async move {
                        let result = dialer.work.run(order).await;
                        dialer.report(FromNode::Ran { id, result }).await
                    })
                });
            }
        }
        Ok(())
    }

    async fn report(self: Arc<Self>, message: FromNode) -> Result<()> {
        let Pairing { url, token, .. } = &self.pairing;
        pairing::send(self.client.post(url.with("nodes/report")).bearer_auth(token).json(&message)).await.map(drop)
    }
}
