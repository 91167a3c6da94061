//! Circlet's account at a homeserver: what receiving and sending share.

use super::api::Api;
use super::config::{MatrixConfig, PROFILE};
use super::keys::Keys;
use crate::channels::shared::http::words;
use anyhow::{Context, Result};
use circlet_harness::channel::ChannelState;
use circlet_harness::engine::Engine;
use ruma::{OwnedDeviceId, OwnedUserId};
use std::sync::Arc;
use tokio::sync::OnceCell;

pub struct Account {
    pub engine: Arc<Engine>,
    pub api: Arc<Api>,
    pub config: MatrixConfig,
    keys: OnceCell<Keys>,
}

#[derive(Clone)]
pub struct Me {
    pub user: OwnedUserId,
    pub device: OwnedDeviceId,
}

impl Me {
    pub async fn ask(api: &Api) -> Result<Self> {
        let me = api.get(&["account", "whoami"], &[]).await?.json();
        let user = words(&me["user_id"]).try_into().context("the homeserver does not say whose the token is")?;
        let device =
            me["device_id"].as_str().context("the token belongs to no device: run `circlet init --channel matrix`")?;
        Ok(Self { user, device: device.into() })
    }

    /// Without its `@`.
    pub fn name(&self) -> &str {
        &self.user.as_str()[1..]
    }
}

impl Account {
    /// `None` when Matrix is not set up. Nothing is asked of the server yet.
    pub fn of(engine: &Arc<Engine>) -> Result<Option<Arc<Self>>> {
        let Some(api) = Api::of(&engine.config)? else { return Ok(None) };
        let config = MatrixConfig::of(&engine.config)?;
        Ok(Some(Arc::new(Self { engine: engine.clone(), api: Arc::new(api), config, keys: OnceCell::new() })))
    }

    /// The first call asks whose the token is, and opens that device's keys.
    pub async fn keys(&self) -> Result<&Keys> {
        let open = || Box::pin(async { Keys::open(&self.engine, &self.api, Me::ask(&self.api).await?).await });
        self.keys.get_or_try_init(open).await
    }

    pub async fn my_user(&self) -> Result<&str> {
        Ok(self.keys().await?.me.user.as_str())
    }

    pub fn state(&self) -> ChannelState<'_> {
        self.engine.channel_state(PROFILE)
    }
}
