//! What the program needs of a chat service, beyond what the harness does.

use super::setup::Setup;
use crate::checks::Check;
use anyhow::Result;
use axum::Router;
use circlet_harness::channel::{Channel, Channels, Connector};
use circlet_harness::engine::Engine;
use futures_util::future::BoxFuture;
use std::sync::Arc;

#[async_trait::async_trait]
pub trait ChannelAdapter: Channel {
    /// `None` when the service is not set up. Nothing is sent or received yet.
    fn connect(&self, engine: &Arc<Engine>) -> Result<Option<ChannelConnection>>;

    /// What `doctor` says of the service. Nothing, when it is not set up.
    async fn check(&self, engine: &Engine) -> Result<Vec<Check>>;

    /// How `init --channel` sets it up.
    fn setup(&self) -> Option<&dyn Setup> {
        None
    }
}

pub struct ChannelConnection {
    pub connector: Arc<dyn Connector>,
    /// Hands the service's updates to the engine, for as long as the server runs.
    pub receive: BoxFuture<'static, ()>,
    /// Where the service calls circlet. These routes check their callers themselves.
    pub webhooks: Router,
}

/// The adapters, as the harness sees them.
pub fn registry(adapters: &[Arc<dyn ChannelAdapter>]) -> Result<Channels> {
    Channels::new(adapters.iter().map(|adapter| adapter.clone() as Arc<dyn Channel>).collect())
}
