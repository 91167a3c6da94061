//! The chat services that this program has.

use super::adapter::{ChannelAdapter, registry};
use super::telegram::Telegram;
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_harness::engine::Engine;
use circlet_harness::home::Home;
use std::sync::Arc;

pub fn installed() -> Vec<Arc<dyn ChannelAdapter>> {
    vec![Arc::new(Telegram)]
}

pub fn open_engine(home: Home) -> Result<Arc<Engine>> {
    Engine::new(home, registry(&installed())?)
}

/// Reads an identity on the command line.
pub fn typed_identity(text: &str) -> Result<Identity> {
    Ok(registry(&installed())?.read_identity(text)?)
}
