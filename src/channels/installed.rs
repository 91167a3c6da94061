//! The chat services that this program has.

use super::adapter::{ChannelAdapter, registry};
use super::discord::Discord;
use super::matrix::Matrix;
use super::slack::Slack;
use super::telegram::Telegram;
use anyhow::{Context, Result};
use circlet_core::identity::Identity;
use circlet_harness::engine::Engine;
use circlet_harness::home::Home;
use std::sync::Arc;

pub fn installed() -> Vec<Arc<dyn ChannelAdapter>> {
    vec![Arc::new(Telegram), Arc::new(Matrix), Arc::new(Slack), Arc::new(Discord)]
}

pub fn open_engine(home: Home) -> Result<Arc<Engine>> {
    Engine::new(home, registry(&installed())?)
}

/// Reads an identity on the command line.
pub fn typed_identity(text: &str) -> Result<Identity> {
    Ok(registry(&installed())?.read_identity(text)?)
}

/// Reads a service's name on the command line.
pub fn typed_prefix(text: &str) -> Result<&'static str> {
    let profiles: Vec<_> = installed().iter().map(|channel| channel.profile()).collect();
    let name = text.trim().to_lowercase();
    let named = profiles.iter().find(|profile| profile.key == name || profile.prefix == name);
    let keys: Vec<_> = profiles.iter().map(|profile| profile.key).collect();
    named.map(|profile| profile.prefix).with_context(|| format!("the chat services are {}", keys.join(", ")))
}
