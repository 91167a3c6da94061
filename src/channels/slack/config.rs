//! `[slack]` in the config, the two tokens, and what the app must be allowed.

use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::identity::Identity;
use circlet_core::web_address::WebUrl;
use circlet_harness::channel::{Capabilities, ChannelProfile};
use circlet_harness::config::Config;
use serde::Deserialize;

pub const BOT_TOKEN_VARIABLE: &str = "SLACK_BOT_TOKEN";
pub const APP_TOKEN_VARIABLE: &str = "SLACK_APP_TOKEN";

pub const DOMAINS: &[&str] = &["slack.com", "slack-gov.com"];

pub const SCOPES: [&str; 14] = [
    "channels:history",
    "channels:read",
    "chat:write",
    "commands",
    "files:read",
    "files:write",
    "groups:history",
    "groups:read",
    "im:history",
    "im:read",
    "im:write",
    "mpim:history",
    "mpim:read",
    "users:read",
];

pub const PROFILE: ChannelProfile = ChannelProfile {
    prefix: "slack",
    key: "slack",
    title: "Slack",
    // A section holds 3,000, and a card needs some of those for escapes.
    capabilities: Capabilities { buttons: true, edits: true, threads: true, max_length: 2600, max_press: 2000 },
};

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SlackConfig {
    pub api_url: WebUrl,
    pub pace: bool,
    pub stream: bool,
}

impl Default for SlackConfig {
    fn default() -> Self {
        Self { api_url: WebUrl::known("https://slack.com/api"), pace: true, stream: true }
    }
}

impl SlackConfig {
    pub fn of(config: &Config) -> Result<Self> {
        config.channel(PROFILE.key)
    }
}

pub fn identity(user: &str) -> Identity {
    Identity::chat(PROFILE.prefix, user)
}

pub fn group(channel: &str) -> Address {
    Address::group(PROFILE.prefix, channel)
}

/// The room in which `user` has written. A direct channel's id begins with a D.
pub fn room_of(channel: &str, user: &str) -> Address {
    if channel.starts_with('D') { Address::direct(&identity(user)) } else { group(channel) }
}
