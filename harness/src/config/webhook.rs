//! `[webhook.NAME]`: signed deliveries that start a turn of the owner's.

use anyhow::{Result, ensure};
use circlet_core::address::Address;
use circlet_core::words;
use serde::Deserialize;

words! {
    pub enum WebhookScheme {
        GitHub = "github",
        Standard = "standard",
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    pub scheme: WebhookScheme,
    pub secret_env: String,
    /// The owner's request, which each delivery follows.
    pub prompt: String,
    pub room: Address,
    #[serde(default = "usual_rate")]
    pub per_minute: u32,
}

fn usual_rate() -> u32 {
    30
}

impl WebhookConfig {
    pub(super) fn check(&self, name: &str) -> Result<()> {
        ensure!(!self.prompt.trim().is_empty(), "webhook.{name}.prompt is empty");
        ensure!(
            !matches!(self.room, Address::Terminal(_) | Address::Archive(_)),
            "webhook.{name}.room = \"{}\": nobody would get the answer there; name a chat",
            self.room
        );
        Ok(())
    }
}
