//! What every part of one installation shares: its home, config, clock, channels, store and policy.

use crate::background;
use crate::census_memo::CensusMemo;
use crate::chain::Chain;
use crate::channel::{ChannelProfile, ChannelState, Channels};
use crate::clock::Clock;
use crate::config::Config;
use crate::home::Home;
use crate::policy_file::{LivePolicy, PolicyFault};
use crate::store::{self, Store};
use anyhow::Result;
use chrono::NaiveDate;
use circlet_core::policy::Policy;
use circlet_core::time::Moment;
use std::sync::Arc;

pub struct Installation {
    pub home: Home,
    pub config: Config,
    pub clock: Clock,
    pub channels: Channels,
    pub(crate) store: Arc<Store>,
    pub(crate) censuses: CensusMemo,
    policy: LivePolicy,
}

/// Reads the config, with each channel's table.
pub fn read_config(home: &Home, channels: &Channels) -> Result<Config> {
    let keys: Vec<_> = channels.all().map(|channel| channel.profile().key).collect();
    let config = Config::read(home, &keys)?;
    for channel in channels.all() {
        channel.check_config(&config)?;
    }
    Ok(config)
}

impl Installation {
    pub(crate) fn open(home: Home, config: Config, channels: Channels, policy: LivePolicy) -> Result<Arc<Self>> {
        let clock = Clock::default();
        let store = Arc::new(Store::open(&home, clock.clone())?);
        crate::public_folder::clear_if_absent(&store, &home.workspace())?;
        Ok(Arc::new(Self { home, config, clock, channels, store, censuses: CensusMemo::default(), policy }))
    }

    /// Whether `workspace/public/` is from before it was public, and waits for an owner to vouch for it.
    pub fn withholds_public_folder(&self) -> Result<bool> {
        self.store.read(crate::public_folder::is_unreviewed)
    }

    pub fn channel_state(&self, profile: ChannelProfile) -> ChannelState<'_> {
        ChannelState::new(&self.store, profile)
    }

    /// Waits until every commit so far is on the disk.
    pub async fn sync(&self) -> Result<()> {
        background::blocking(&self.store, Store::sync).await
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.current(&self.config)
    }

    /// `None` while `policy.toml` is the policy in force.
    pub fn policy_fault(&self) -> Option<PolicyFault> {
        self.policy.fault(&self.config)
    }

    pub fn today(&self) -> NaiveDate {
        self.clock.now().in_zone(self.config.timezone).date_naive()
    }

    /// When budgets and quotas begin anew.
    pub(crate) fn end_of_today(&self) -> Moment {
        Moment::start_of_day(self.today() + chrono::Days::new(1), self.config.timezone)
    }

    pub fn chain(&self, name: &str) -> Chain<'_> {
        Chain::new(&self.store, &self.home, name)
    }

    /// Moves every pending log entry to its file.
    pub fn flush_logs(&self) -> Result<()> {
        self.store.read(store::chains::with_pending)?.iter().try_for_each(|name| self.chain(name).flush().map(drop))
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

/// Whether the store itself failed, so that the same work may succeed later.
pub fn is_store_fault(error: &anyhow::Error) -> bool {
    store::is_fault(error)
}
