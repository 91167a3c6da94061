//! `[telegram]` in the config, and the bot's token.

use anyhow::Result;
use circlet_core::time::Span;
use circlet_core::web_address::WebUrl;
use circlet_harness::channel::{Capabilities, ChannelProfile};
use circlet_harness::config::Config;
use serde::Deserialize;
use std::time::Duration;

pub const BOT_TOKEN_VARIABLE: &str = "TELEGRAM_BOT_TOKEN";

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TelegramConfig {
    pub api_url: WebUrl,
    pub pace: bool,
    pub stream: bool,
    pub poll_timeout: Span,
    /// Telegram posts updates here instead of being polled; it must lead to `/telegram` on `http.listen`.
    pub webhook_url: Option<WebUrl>,
}

impl Default for TelegramConfig {
    fn default() -> Self {
        let api_url = WebUrl::known("https://api.telegram.org");
        Self { api_url, pace: true, stream: true, poll_timeout: Span(Duration::from_secs(30)), webhook_url: None }
    }
}

pub const PROFILE: ChannelProfile = ChannelProfile {
    prefix: "tg",
    key: "telegram",
    title: "Telegram",
    capabilities: Capabilities { buttons: true, edits: true, threads: true, max_length: 4096, max_press: 64 },
};

impl TelegramConfig {
    pub fn of(config: &Config) -> Result<Self> {
        config.channel(PROFILE.key)
    }
}
