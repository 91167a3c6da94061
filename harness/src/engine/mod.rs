//! The engine: one installation's state, and the background work that a server does on it.

mod admission;
mod approvals;
mod audience;
mod batch;
mod budget;
mod channel;
mod commands;
mod courier;
mod digests;
mod hearing;
mod jobs;
mod lanes;
mod parcels;
mod reports;
mod rooms;
mod sessions;
mod tasks;
#[cfg(test)]
mod tests;
mod work;

pub use admission::{Admission, Inbound, Unadmitted};
pub use approvals::{Card, Press};
pub use channel::{Channel, Delivery, Undelivered};
pub use commands::help_line;
pub use parcels::{MAX_UPLOAD_BYTES, file_link};
pub use reports::{Explanation, Route, Status};
pub use tasks::Order;

pub(crate) use budget::Billing;
pub(crate) use hearing::Heard;
pub(crate) use lanes::Next;

use crate::Home;
use crate::bench::Simulation;
use crate::chain::Chain;
use crate::config::Config;
use crate::model::{Model, Models};
use crate::policy::{LivePolicy, Policy};
use crate::recall::{Documents, Recall};
use crate::store::{InputId, JobId, RoomId, Store};
use crate::time::Clock;
use crate::tools::{self, Spec, mcp};
use crate::turn::Progress;
use anyhow::Result;
use chrono::NaiveDate;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use tokio::sync::{broadcast, mpsc};
use tokio_util::sync::CancellationToken;

pub struct Engine {
    pub home: Home,
    pub config: Config,
    pub store: Store,
    pub clock: Clock,
    pub mcp: mcp::Servers,
    pub(crate) models: Arc<Models>,
    pub(crate) actions: Vec<Arc<Spec>>,
    pub(crate) recall: Recall,
    pub(crate) documents: Mutex<Documents>,
    /// Set by the bench, whose tools touch nothing real.
    pub(crate) simulation: OnceLock<Simulation>,
    policy: LivePolicy,
    channel: OnceLock<Arc<dyn Channel>>,
    lanes: lanes::Lanes,
    rates: admission::Rates,
    at_work: Mutex<HashMap<RoomId, work::Work>>,
    running_jobs: Mutex<HashMap<JobId, CancellationToken>>,
    /// Callers that are on the line for their input's answer.
    waiters: Mutex<HashMap<InputId, mpsc::UnboundedSender<Progress>>>,
    screens: broadcast::Sender<Screen>,
    shutdown: CancellationToken,
}

/// News for the portal's open pages.
#[derive(Clone, Debug)]
pub enum Screen {
    /// In one room, or among the approvals.
    Changed(Option<RoomId>),
    Progress(RoomId, Progress),
}

impl Engine {
    /// Reads the config and the policy before anything else, so that a bad one changes nothing.
    pub fn open(home: Home) -> Result<Arc<Self>> {
        let config = Config::load(&home)?;
        let models = Arc::new(Models::new(&config));
        Self::with(LivePolicy::load(home.policy(), &config)?, home, config, models)
    }

    /// For work that never asks the policy, so that a typo in it does not keep an owner from blocking someone.
    pub fn open_without_policy(home: Home) -> Result<Arc<Self>> {
        let config = Config::load(&home)?;
        let models = Arc::new(Models::new(&config));
        Self::with(LivePolicy::unchecked(home.policy())?, home, config, models)
    }

    pub(crate) fn with(policy: LivePolicy, home: Home, config: Config, models: Arc<Models>) -> Result<Arc<Self>> {
        let clock = Clock::default();
        Ok(Arc::new(Self {
            store: Store::open(&home, clock.clone())?,
            actions: tools::action_specs(&config),
            recall: Recall::new(&home, &config),
            mcp: mcp::Servers::default(),
            documents: Mutex::default(),
            simulation: OnceLock::new(),
            channel: OnceLock::new(),
            lanes: lanes::Lanes::default(),
            rates: admission::Rates::default(),
            at_work: Mutex::default(),
            running_jobs: Mutex::default(),
            waiters: Mutex::default(),
            screens: broadcast::Sender::new(256),
            shutdown: CancellationToken::new(),
            home,
            config,
            clock,
            models,
            policy,
        }))
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.current(&self.config)
    }

    pub async fn model(&self, name: Option<&str>) -> Arc<Model> {
        self.models.get(name, &self.config).await
    }

    pub fn today(&self) -> NaiveDate {
        self.clock.now().in_zone(self.config.timezone).date_naive()
    }

    pub fn chain(&self, name: &str) -> Chain<'_> {
        Chain::new(&self.store, &self.home, name)
    }

    /// Moves every pending log entry to its file.
    pub fn flush_logs(&self) -> Result<()> {
        self.store.read(|db| db.chains_with_pending())?.iter().try_for_each(|name| self.chain(name).flush().map(drop))
    }

    /// Waits until every commit so far is on the disk.
    pub async fn sync(self: &Arc<Self>) -> Result<()> {
        self.blocking(|engine| engine.store.sync()).await
    }

    /// For work that reads or writes many files or rows.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let engine = self.clone();
        tokio::task::spawn_blocking(move || work(&engine)).await?
    }

    pub fn screens(&self) -> broadcast::Receiver<Screen> {
        self.screens.subscribe()
    }

    /// Ends all background work. Turns that were under way go on at the next start.
    pub fn shut_down(&self) {
        self.shutdown.cancel();
        self.mcp.disconnect();
    }

    /// Where this machine reaches the server.
    pub fn local_url(&self) -> String {
        let mut listen = self.config.http.listen;
        if listen.ip().is_unspecified() {
            listen.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        format!("http://{listen}")
    }

    /// Where people reach the portal, without a slash at its end.
    pub fn portal_url(&self) -> String {
        self.config
            .http
            .public_url
            .as_ref()
            .map_or_else(|| self.local_url(), |url| url.url().as_str().trim_end_matches('/').into())
    }

    pub fn sign_in_url(&self, code: &str) -> String {
        format!("{}/sign-in?code={code}", self.portal_url())
    }
}

/// The store's keys for what the Telegram adapter has learnt.
pub const BOT_NAME_KEY: &str = "telegram-username";
pub const TELEGRAM_FAULT_KEY: &str = "telegram-fault";

pub fn invitation_url(bot: &str, code: &str) -> String {
    format!("https://t.me/{bot}?start={code}")
}
