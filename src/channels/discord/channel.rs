//! Discord as a channel.

use super::api::Api;
use super::bot::{Bot, Me};
use super::config::{DiscordConfig, PROFILE, SWITCHES, Snowflake};
use super::gateway::receive;
use super::sending::DiscordConnector;
use super::setup::lacks_an_intent;
use crate::channels::shared::faults::Faults;
use crate::channels::shared::http::Failure;
use crate::channels::shared::owner;
use crate::channels::{ChannelAdapter, ChannelConnection, Setup};
use crate::checks::{Check, Level, bad, good};
use anyhow::Result;
use circlet_core::chat_id::ChatId;
use circlet_harness::channel::{Channel, ChannelProfile};
use circlet_harness::config::Config;
use circlet_harness::engine::Engine;
use std::sync::Arc;

pub struct Discord;

#[async_trait::async_trait]
impl Channel for Discord {
    fn profile(&self) -> ChannelProfile {
        PROFILE
    }

    fn check_config(&self, config: &Config) -> Result<()> {
        DiscordConfig::of(config).and(Api::of(config)).map(drop)
    }

    fn read_user_id(&self, typed: &str) -> Result<ChatId, &'static str> {
        let id = typed.trim_matches(['<', '@', '!', '>']).parse::<Snowflake>();
        id.map(ChatId::new).map_err(|_| "the numeric id that /whoami shows, never a name")
    }

    fn is_individual(&self, _: &ChatId) -> bool {
        true
    }

    async fn find_account(&self, config: &Config) -> Result<Option<String>> {
        let Some(api) = Api::of(config)? else { return Ok(None) };
        Ok(Some(Me::ask(&api).await?.name))
    }

    fn invitation_url(&self, account: &str, code: &str) -> String {
        owner::typed_invitation(&format!("@{account}"), code)
    }
}

#[async_trait::async_trait]
impl ChannelAdapter for Discord {
    fn connect(&self, engine: &Arc<Engine>) -> Result<Option<ChannelConnection>> {
        let Some(mut api) = Api::of(&engine.config)? else { return Ok(None) };
        let faults = api.faults.insert(Arc::new(Faults::new(engine, PROFILE, Failure::wait_asked)?)).clone();
        let bot = Bot::new(engine, api);
        Ok(Some(ChannelConnection {
            receive: Box::pin(receive(bot.clone(), faults)),
            connector: Arc::new(DiscordConnector::new(bot, DiscordConfig::of(&engine.config)?.stream)),
            webhooks: axum::Router::new(),
        }))
    }

    async fn check(&self, engine: &Engine) -> Result<Vec<Check>> {
        let Some(api) = Api::of(&engine.config)? else { return Ok(Vec::new()) };
        let failed = match Me::ask(&api).await {
            Err(error) => {
                bad(Level::Fail, "Discord", error, "check the network, or run `circlet init --channel discord`")
            }
            Ok(_) if api.get("applications/@me", &[]).await.is_ok_and(|application| lacks_an_intent(&application)) => {
                bad(
                    Level::Fail,
                    "Discord",
                    "an intent is missing",
                    format!("switch on {SWITCHES}, and restart circlet"),
                )
            }
            Ok(me) => {
                let works = good("Discord", format!("@{}", me.name));
                return Ok([works].into_iter().chain(owner::common_checks(engine, PROFILE)?).collect());
            }
        };
        Ok(vec![failed])
    }

    fn setup(&self) -> Option<&dyn Setup> {
        Some(self)
    }
}
