//! `[matrix]` in the config, and the access token.

use anyhow::{Context, Result, ensure};
use circlet_core::identity::Identity;
use circlet_core::web_address::WebUrl;
use circlet_harness::channel::{Capabilities, ChannelProfile};
use circlet_harness::config::Config;
use circlet_models::net;
use serde::Deserialize;

pub const TOKEN_VARIABLE: &str = "MATRIX_ACCESS_TOKEN";

pub const PROFILE: ChannelProfile = ChannelProfile {
    prefix: "matrix",
    key: "matrix",
    title: "Matrix",
    // The connector stands in for buttons itself, with reactions and typed codes.
    capabilities: Capabilities { buttons: true, edits: true, threads: true, max_length: 4000, max_press: 1000 },
};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MatrixConfig {
    pub homeserver: Option<WebUrl>,
    /// Nothing is read from a room without encryption, or sent to one.
    pub encrypted_only: bool,
}

impl MatrixConfig {
    pub fn of(config: &Config) -> Result<Self> {
        config.channel(PROFILE.key)
    }

    pub fn homeserver(&self) -> Result<&WebUrl> {
        let homeserver =
            self.homeserver.as_ref().context("there is a Matrix token, but no homeserver under [matrix]")?;
        let is_safe = homeserver.url().scheme() == "https" || net::is_loopback(homeserver.url());
        ensure!(is_safe, "matrix.homeserver must begin with https://, unless it is on this machine");
        Ok(homeserver)
    }
}

pub fn identity(user: &str) -> Identity {
    Identity::chat(PROFILE.prefix, user)
}

/// `None` for someone of another service.
pub fn user_of(identity: &Identity) -> Option<&str> {
    match identity {
        Identity::Chat { channel, id } if channel == PROFILE.prefix => Some(id.as_str()),
        _ => None,
    }
}
