//! `[discord]` in the config, and the bot's token.

use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::web_address::WebUrl;
use circlet_harness::channel::{Capabilities, ChannelProfile};
use circlet_harness::config::Config;
use serde::Deserialize;
use serde_json::Value;

pub const TOKEN_VARIABLE: &str = "DISCORD_BOT_TOKEN";

pub const DOMAINS: &[&str] = &["discord.com", "discord.gg", "discordapp.com", "discordapp.net"];

pub const SWITCHES: &str = "Server Members Intent and Message Content Intent, under Bot in the developer portal";

pub const PROFILE: ChannelProfile = ChannelProfile {
    prefix: "discord",
    key: "discord",
    title: "Discord",
    // A message holds 2,000, and a card needs some of those for backslashes.
    capabilities: Capabilities { buttons: true, edits: true, threads: true, max_length: 1700, max_press: 100 },
};

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DiscordConfig {
    pub api_url: WebUrl,
    pub stream: bool,
}

impl Default for DiscordConfig {
    fn default() -> Self {
        Self { api_url: WebUrl::known("https://discord.com/api/v10"), stream: true }
    }
}

impl DiscordConfig {
    pub fn of(config: &Config) -> Result<Self> {
        config.channel(PROFILE.key)
    }
}

/// The id of anything in Discord. Later things have larger ones.
pub type Snowflake = u64;

/// Discord writes ids, and sets of permissions, as decimal text.
pub fn number(text: &Value) -> Option<u64> {
    text.as_str()?.parse().ok()
}

pub fn identity(user: impl ToString) -> Identity {
    Identity::chat(PROFILE.prefix, user)
}
