//! Telegram as a channel.

use super::api::{Api, Method};
use super::config::{BOT_TOKEN_VARIABLE, PROFILE, TelegramConfig};
use super::ids;
use super::receiving::UpdateReceiver;
use super::sending::TelegramConnector;
use crate::channels::adapter::{ChannelAdapter, ChannelConnection};
use crate::channels::shared::owner;
use crate::checks::{Check, Level, bad, good};
use anyhow::Result;
use circlet_core::chat_id::ChatId;
use circlet_harness::channel::{Channel, ChannelProfile};
use circlet_harness::config::Config;
use circlet_harness::engine::Engine;
use secrecy::SecretString;
use serde_json::json;
use std::sync::Arc;

pub struct Telegram;

/// Asks Telegram whose token this is.
pub async fn bot_name(config: &Config, token: &SecretString) -> Result<String> {
    let me = Api::new(&TelegramConfig::of(config)?, token)?.call(Method::GetMe, json!({})).await?;
    Ok(me["username"].as_str().unwrap_or_default().into())
}

#[async_trait::async_trait]
impl Channel for Telegram {
    fn profile(&self) -> ChannelProfile {
        PROFILE
    }

    fn check_config(&self, config: &Config) -> Result<()> {
        config.secret(BOT_TOKEN_VARIABLE);
        TelegramConfig::of(config).map(drop)
    }

    fn read_user_id(&self, typed: &str) -> Result<ChatId, &'static str> {
        typed.parse::<i64>().map(ChatId::new).map_err(|_| "the numeric id that /whoami shows, never a username")
    }

    fn is_individual(&self, user: &ChatId) -> bool {
        ids::is_individual(user)
    }

    async fn find_account(&self, config: &Config) -> Result<Option<String>> {
        let Some(token) = config.secret(BOT_TOKEN_VARIABLE) else { return Ok(None) };
        bot_name(config, &token).await.map(Some)
    }

    fn invitation_url(&self, bot: &str, code: &str) -> String {
        format!("https://t.me/{bot}?start={code}")
    }
}

#[async_trait::async_trait]
impl ChannelAdapter for Telegram {
    fn connect(&self, engine: &Arc<Engine>) -> Result<Option<ChannelConnection>> {
        let Some(token) = engine.config.secret(BOT_TOKEN_VARIABLE) else { return Ok(None) };
        let config = TelegramConfig::of(&engine.config)?;
        let api = Api::new(&config, &token)?;
        let connector = Arc::new(TelegramConnector::new(api.clone(), &config, engine.home.root()));
        let receiver = Arc::new(UpdateReceiver::new(engine.clone(), api, config)?);
        Ok(Some(ChannelConnection {
            connector,
            webhooks: receiver.clone().webhook(),
            receive: Box::pin(receiver.run()),
        }))
    }

    async fn check(&self, engine: &Engine) -> Result<Vec<Check>> {
        let Some(token) = engine.config.secret(BOT_TOKEN_VARIABLE) else {
            return Ok(Vec::new());
        };
        let me = match Api::new(&TelegramConfig::of(&engine.config)?, &token)?
            .call(Method::GetMe, serde_json::json!({}))
            .await
        {
            Ok(me) => me,
            Err(failure) => {
                return Ok(vec![bad(
                    Level::Fail,
                    "bot token",
                    failure,
                    "check the network, or get the token from @BotFather and run `circlet init`",
                )]);
            }
        };
        let mut checks = vec![good("bot token", format!("@{}", me["username"].as_str().unwrap_or_default()))];
        checks.push(match me["can_read_all_group_messages"] == true {
            true => good("privacy mode", "off, so the bot sees mentions in groups"),
            false => bad(
                Level::Warn,
                "privacy mode",
                "on, so in groups the bot gets only commands and replies",
                "send /setprivacy to @BotFather, choose Disable, and add the bot to each group again",
            ),
        });
        checks.extend(owner::common_checks(engine, PROFILE)?);
        Ok(checks)
    }
}
