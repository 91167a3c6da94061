//! Background work. Each [`Wake`] names a lane; a lane has at most one worker, which exists only while it has work.

use super::{Channel, Engine, Screen};
use crate::store::{Lane, Wake};
use anyhow::Result;
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::sync::Notify;

/// Log entries wait this long for company; they are safe in the store meanwhile.
const LOG_DELAY: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(super) struct Lanes(Mutex<HashMap<Wake, Arc<Notify>>>);

/// What a lane does after a step.
pub(crate) enum Next {
    Again,
    /// Or sooner, if it is woken.
    After(Duration),
    Idle,
}

impl Engine {
    /// Starts the background work, and takes up whatever a previous run left.
    pub fn serve(self: &Arc<Self>, channel: Option<Arc<dyn Channel>>) -> Result<()> {
        if let Some(channel) = channel {
            self.channel.get_or_init(|| channel);
        }
        let (engine, mut wakes) = (self.clone(), self.store.listen());
        let mut doorbell = tokio::net::unix::pipe::Receiver::from_file(self.home.install_doorbell()?)?;
        self.spawn(async move {
            let mut rings = [0; 4096];
            engine.wake(Wake::Everything);
            loop {
                tokio::select! {
                    Some(wake) = wakes.recv() => engine.wake(wake),
                    Ok(_) = doorbell.read(&mut rings) => engine.wake(Wake::Everything),
                }
            }
        });
        Ok(())
    }

    /// The task ends with the engine.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.shutdown.clone().run_until_cancelled_owned(work));
    }

    fn wake(self: &Arc<Self>, wake: Wake) {
        if let Wake::Screen(room) = wake {
            // No page may be open.
            let _ = self.screens.send(Screen::Changed(room));
            return;
        }
        let mut lanes = self.lanes.0.lock();
        match lanes.get(&wake) {
            Some(woken) => woken.notify_one(),
            None => {
                let woken = lanes.entry(wake.clone()).or_default().clone();
                self.spawn(self.clone().work(wake, woken));
            }
        }
    }

    async fn work(self: Arc<Self>, lane: Wake, woken: Arc<Notify>) {
        let mut backoff = Duration::ZERO;
        loop {
            // This step will see all that was committed before it.
            woken.notified().now_or_never();
            let next = AssertUnwindSafe(Box::pin(self.step(&lane))).catch_unwind().await;
            match next.unwrap_or_else(|_| Err(anyhow::anyhow!("an internal error"))) {
                Ok(Next::Again) => tokio::task::yield_now().await,
                Ok(Next::After(wait)) => drop(tokio::time::timeout(wait, woken.notified()).await),
                Ok(Next::Idle) => {
                    let mut lanes = self.lanes.0.lock();
                    if woken.notified().now_or_never().is_none() {
                        return drop(lanes.remove(&lane));
                    }
                }
                Err(error) => {
                    backoff = (backoff * 2).clamp(Duration::from_millis(500), LONGEST_BACKOFF);
                    tracing::warn!("{lane:?} is held up, and will be tried again: {error:#}");
                    tokio::time::sleep(backoff).await;
                    continue;
                }
            }
            backoff = Duration::ZERO;
        }
    }

    async fn step(self: &Arc<Self>, lane: &Wake) -> Result<Next> {
        match lane {
            Wake::Inbox(room, Lane::Turns) => Box::pin(self.serve_room(*room)).await,
            Wake::Inbox(room, Lane::Commands) => Box::pin(self.serve_commands(*room)).await,
            Wake::Outbox(room) => self.deliver_next(*room).await,
            Wake::Jobs(resource) => Box::pin(self.run_next_job(resource)).await,
            Wake::Timer => self.fire_due(),
            Wake::Digests => Box::pin(self.tend_digests()).await,
            Wake::Records => Box::pin(self.tend_index()).await,
            Wake::Chains => {
                tokio::time::sleep(LOG_DELAY).await;
                self.blocking(Self::flush_logs).await.map(|()| Next::After(crate::time::MINUTE))
            }
            Wake::Screen(_) => Ok(Next::Idle),
            Wake::Everything => {
                let (inboxes, outboxes, jobs) =
                    self.store.read(|db| Ok((db.busy_lanes()?, db.rooms_with_outgoing()?, db.open_jobs()?)))?;
                self.stop_cancelled_jobs(&jobs);
                self.connect_servers()?;
                let wakes = inboxes
                    .into_iter()
                    .map(|(room, lane)| Wake::Inbox(room, lane))
                    .chain(outboxes.into_iter().map(Wake::Outbox));
                let wakes = wakes.chain(jobs.into_iter().map(|job| Wake::Jobs(job.resource)));
                for wake in wakes.chain([Wake::Timer, Wake::Digests, Wake::Records, Wake::Chains, Wake::Screen(None)]) {
                    self.store.wake(wake);
                }
                Ok(Next::Idle)
            }
        }
    }
}
