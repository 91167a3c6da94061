//! The bot's token, and the link that adds it to a server, for `init`.

use super::api::Api;
use super::bot::Me;
use super::channel::Discord;
use super::config::{DiscordConfig, SWITCHES, TOKEN_VARIABLE};
use super::permissions::{READ_HISTORY, VIEW_CHANNEL};
use crate::channels::shared::http::words;
use crate::channels::{Answers, Question, Settings, Setup};
use anyhow::{Context, Result};
use circlet_harness::config::Config;
use circlet_harness::engine::Engine;
use serde_json::Value;
use std::sync::Arc;

const TOKEN: &str = "discord-token";

const SEND_MESSAGES: u64 = 1 << 11;
const ATTACH_FILES: u64 = 1 << 15;
const SEND_IN_THREADS: u64 = 1 << 38;

/// An application's flags for each intent: one for a verified bot, and one for a small one.
const MEMBERS_INTENT: u64 = 0b11 << 14;
const CONTENT_INTENT: u64 = 0b11 << 18;

pub fn lacks_an_intent(application: &Value) -> bool {
    application["flags"].as_u64().is_some_and(|flags| flags & MEMBERS_INTENT == 0 || flags & CONTENT_INTENT == 0)
}

#[async_trait::async_trait]
impl Setup for Discord {
    fn instructions(&self) -> String {
        format!(
            "1. At https://discord.com/developers/applications, make a new application.\n\
             2. Switch on {SWITCHES}.\n\
             3. Under Bot, press Reset Token."
        )
    }

    fn questions(&self) -> &'static [Question] {
        &[Question { flag: TOKEN, text: "The Discord bot's token", is_secret: true }]
    }

    async fn sign_in(&self, config: &Config, answers: &Answers) -> Result<Settings> {
        let token = answers[TOKEN].trim();
        let me = Me::ask(&Api::new(&DiscordConfig::of(config)?, token.into())).await?;
        Ok(Settings { secrets: vec![(TOKEN_VARIABLE, token.into())], account: me.name, ..Settings::default() })
    }

    async fn finish(&self, engine: &Arc<Engine>, _: &Answers) -> Result<Option<String>> {
        let application =
            Api::of(&engine.config)?.context("the token was not saved")?.get("applications/@me", &[]).await?;
        let permissions = VIEW_CHANNEL | READ_HISTORY | SEND_MESSAGES | ATTACH_FILES | SEND_IN_THREADS;
        let switches = if lacks_an_intent(&application) { "Still to be switched on" } else { "Switched on" };
        Ok(Some(format!(
            "{switches}: {SWITCHES}.\nAdd the bot to your server:\n\
             https://discord.com/oauth2/authorize?client_id={}&scope=bot+applications.commands&permissions={permissions}",
            words(&application["id"])
        )))
    }
}
