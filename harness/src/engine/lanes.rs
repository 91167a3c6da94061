//! Background work. Each [`Wake`] names a lane; a lane has at most one worker, which exists only while it has work.

use super::activity::{RoomActivity, Screen};
use super::commands::ChatCommands;
use super::courier::Courier;
use super::digests::Digests;
use super::jobs::JobRunner;
use super::room_worker::RoomWorker;
use super::upkeep::Upkeep;
use super::{giving_up, timer};
use crate::background::{self, Next};
use crate::installation::Installation;
use crate::nodes::Nodes;
use crate::recall::Recall;
use crate::store::{self, Wake};
use crate::tools::Toolbox;
use anyhow::Result;
use circlet_core::input::Lane;
use circlet_core::time::MINUTE;
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// How long log entries are collected before they are written together. They are safe in the store meanwhile.
const LOG_DELAY: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);
/// After this many failures in a row, in about a minute, a room's oldest work is given up.
const MAX_FAILURES: u32 = 8;

pub(super) struct Lanes {
    pub installation: Arc<Installation>,
    pub activity: Arc<RoomActivity>,
    pub rooms: RoomWorker,
    pub commands: Arc<ChatCommands>,
    pub courier: Courier,
    pub jobs: JobRunner,
    pub digests: Arc<Digests>,
    pub upkeep: Upkeep,
    pub recall: Arc<Recall>,
    pub tools: Arc<Toolbox>,
    pub nodes: Arc<Nodes>,
    pub shutdown: CancellationToken,
    /// The lanes that have a worker, each with the signal that tells the worker of more work.
    pub busy: Mutex<HashMap<Wake, Arc<Notify>>>,
}

impl Lanes {
    /// Starts the background work, and takes up whatever a previous run left.
    pub fn start(self: &Arc<Self>) -> Result<()> {
        let (lanes, mut wakes) = (self.clone(), self.installation.store.listen());
        let mut doorbell = tokio::net::unix::pipe::Receiver::from_file(self.installation.home.install_doorbell()?)?;
        self.spawn(async move {
            let mut rings = [0; 4096];
            lanes.wake(Wake::Everything);
            lanes.wake(Wake::Upkeep);
            loop {
                tokio::select! {
                    Some(wake) = wakes.recv() => lanes.wake(wake),
                    Ok(_) = doorbell.read(&mut rings) => lanes.wake(Wake::Everything),
                }
            }
        });
        Ok(())
    }

    /// Spawns a task that is cancelled when the engine shuts down.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.shutdown.clone().run_until_cancelled_owned(work));
    }

    fn wake(self: &Arc<Self>, wake: Wake) {
        if let Wake::Screen(room) = wake {
            // Sending fails when no portal page is listening, which is fine.
            let _ = self.activity.screens.send(Screen::Changed(room));
            return;
        }
        let mut lanes = self.busy.lock();
        match lanes.get(&wake) {
            Some(woken) => woken.notify_one(),
            None => {
                let woken = lanes.entry(wake.clone()).or_default().clone();
                self.spawn(self.clone().work(wake, woken));
            }
        }
    }

    async fn work(self: Arc<Self>, lane: Wake, woken: Arc<Notify>) {
        let new_waits = || background::doubling_waits(Duration::from_millis(500), LONGEST_BACKOFF);
        let (mut waits, mut failures) = (new_waits(), 0);
        loop {
            // Clears a pending wake: the coming step sees everything that was committed before it.
            woken.notified().now_or_never();
            let next = AssertUnwindSafe(Box::pin(self.step(&lane))).catch_unwind().await;
            match next.unwrap_or_else(|_| Err(anyhow::anyhow!("an internal error"))) {
                Ok(Next::Again) => tokio::task::yield_now().await,
                Ok(Next::After(wait)) => drop(tokio::time::timeout(wait, woken.notified()).await),
                Ok(Next::Idle) => {
                    let mut lanes = self.busy.lock();
                    if woken.notified().now_or_never().is_none() {
                        lanes.remove(&lane);
                        return;
                    }
                }
                Err(error) => {
                    tracing::warn!("{lane:?} is held up, and will be tried again: {error:#}");
                    failures += u32::from(!store::is_passing(&error));
                    if let Wake::Inbox(room, queue) = lane
                        && failures >= MAX_FAILURES
                        && self.installation.store.write(|db| giving_up::oldest_work(db, room, queue)).is_ok()
                    {
                        (waits, failures) = (new_waits(), 0);
                    }
                    tokio::time::sleep(waits.next().unwrap_or(LONGEST_BACKOFF)).await;
                    continue;
                }
            }
            (waits, failures) = (new_waits(), 0);
        }
    }

    async fn step(self: &Arc<Self>, lane: &Wake) -> Result<Next> {
        match lane {
            Wake::Inbox(room, Lane::Turns) => self.rooms.serve_room(*room).await,
            Wake::Inbox(room, Lane::Commands) => Box::pin(self.commands.serve_commands(*room)).await,
            Wake::Outbox(room) => self.courier.deliver_next(*room).await,
            Wake::Jobs(resource) => Box::pin(self.jobs.run_next_job(resource)).await,
            Wake::Timer => timer::fire_due(&self.installation),
            Wake::Digests => Box::pin(self.digests.tend_digests()).await,
            Wake::Records => Box::pin(self.recall.tend_index()).await,
            Wake::Chains => {
                tokio::time::sleep(LOG_DELAY).await;
                background::blocking(&self.installation, Installation::flush_logs).await?;
                Ok(Next::After(MINUTE))
            }
            Wake::Upkeep => Box::pin(self.upkeep.tend()).await,
            Wake::Screen(_) => Ok(Next::Idle),
            Wake::Everything => {
                self.catch_up_with_store()?;
                Ok(Next::Idle)
            }
        }
    }

    /// Wakes every lane that may have work, after a start or after another process changed the store.
    fn catch_up_with_store(&self) -> Result<()> {
        let (inboxes, outboxes, jobs) = self.installation.store.read(|db| {
            Ok((store::inbox::busy_lanes(db)?, store::outbox::waiting_rooms(db)?, store::jobs::open(db)?))
        })?;
        self.jobs.stop_cancelled_jobs(&jobs);
        self.nodes.drop_revoked()?;
        self.tools.connect()?;
        self.tools.mcp.connect_logins()?;
        let mut wakes: Vec<_> = inboxes.into_iter().map(|(room, lane)| Wake::Inbox(room, lane)).collect();
        wakes.extend(outboxes.into_iter().map(Wake::Outbox));
        wakes.extend(jobs.into_iter().chain(self.jobs.with_snapshots()?).map(|job| Wake::Jobs(job.resource)));
        wakes.extend([Wake::Timer, Wake::Digests, Wake::Records, Wake::Chains, Wake::Screen(None)]);
        for wake in wakes {
            self.installation.store.wake(wake);
        }
        Ok(())
    }
}
