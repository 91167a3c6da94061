//! Released names in `config`, where the `[telegram]` table was built in.

#![allow(deprecated, reason = "released items name each other")]

use super::Config;
use crate::home::Home;
use anyhow::Result;
use serde::Deserialize;
use std::time::Duration;

pub use circlet_core::time::Span;
pub use circlet_core::web_address::WebUrl;
pub use circlet_models::{Effort, ModelConfig, Prices, Provider};

pub mod toml_file {
    pub use crate::disk::read_toml as read;
    pub use circlet_core::time::Span;
    pub use circlet_core::toml_file::{decode, overlay};
}

#[deprecated = "a `channel::Channel` names its own secrets"]
pub const BOT_TOKEN_VARIABLE: &str = "TELEGRAM_BOT_TOKEN";

/// What `config.channel("telegram")` reads.
#[deprecated = "a `channel::Channel` reads its own table, with `Config::channel`"]
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TelegramConfig {
    pub api_url: WebUrl,
    pub pace: bool,
    pub stream: bool,
    pub poll_timeout: Span,
    pub webhook_url: Option<WebUrl>,
}

impl Default for TelegramConfig {
    fn default() -> Self {
        let api_url = WebUrl::known("https://api.telegram.org");
        Self { api_url, pace: true, stream: true, poll_timeout: Span(Duration::from_secs(30)), webhook_url: None }
    }
}

impl TelegramConfig {
    pub(crate) const KEY: &str = "telegram";

    pub(crate) fn check(config: &Config) -> Result<()> {
        // Looking a secret up is what has it masked.
        config.secret(BOT_TOKEN_VARIABLE);
        config.channel::<Self>(Self::KEY).map(drop)
    }
}

impl Config {
    #[deprecated = "use `installation::read_config`"]
    pub fn load(home: &Home) -> Result<Self> {
        let config = Self::read(home, &[TelegramConfig::KEY])?;
        TelegramConfig::check(&config)?;
        Ok(config)
    }
}
