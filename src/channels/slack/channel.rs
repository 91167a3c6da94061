//! Slack as a channel.

use super::api::Api;
use super::config::{APP_TOKEN_VARIABLE, BOT_TOKEN_VARIABLE, PROFILE, SlackConfig};
use super::receiving::receive;
use super::sending::SlackConnector;
use super::workspace::{Me, Workspace};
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

const SET_UP_AGAIN: &str = "run `circlet init --channel slack`";

pub struct Slack;

#[async_trait::async_trait]
impl Channel for Slack {
    fn profile(&self) -> ChannelProfile {
        PROFILE
    }

    fn check_config(&self, config: &Config) -> Result<()> {
        SlackConfig::of(config).and(Api::of(config)).map(drop)
    }

    fn read_user_id(&self, typed: &str) -> Result<ChatId, &'static str> {
        let id = typed.trim_matches(['<', '@', '>']).to_ascii_uppercase();
        let is_id = id.starts_with(['U', 'W']) && id.len() > 1 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if is_id {
            Ok(ChatId::new(id))
        } else {
            Err("the member id that !whoami shows, such as U012AB3CD, never a name")
        }
    }

    fn is_individual(&self, user: &ChatId) -> bool {
        user.as_str() != "USLACKBOT"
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
impl ChannelAdapter for Slack {
    fn connect(&self, engine: &Arc<Engine>) -> Result<Option<ChannelConnection>> {
        let Some(mut api) = Api::of(&engine.config)? else { return Ok(None) };
        let faults = api.faults.insert(Arc::new(Faults::new(engine, PROFILE, Failure::wait_asked)?)).clone();
        let workspace = Workspace::new(engine, api)?;
        Ok(Some(ChannelConnection {
            receive: Box::pin(receive(workspace.clone(), faults)),
            connector: Arc::new(SlackConnector::new(workspace)),
            webhooks: axum::Router::new(),
        }))
    }

    async fn check(&self, engine: &Engine) -> Result<Vec<Check>> {
        let Some(api) = Api::of(&engine.config)? else {
            let is_half =
                [BOT_TOKEN_VARIABLE, APP_TOKEN_VARIABLE].iter().any(|name| engine.config.secret(name).is_some());
            let found = format!("it is off, since it needs both {BOT_TOKEN_VARIABLE} and {APP_TOKEN_VARIABLE}");
            return Ok(Vec::from_iter(is_half.then(|| bad(Level::Warn, "Slack", found, SET_UP_AGAIN))));
        };
        let failed = match tokio::try_join!(Me::ask(&api), api.socket_address()) {
            Err(error) => bad(Level::Fail, "Slack", error, format!("check the network, or {SET_UP_AGAIN}")),
            Ok((Me { lack: Some(lack), .. }, _)) => bad(Level::Fail, "Slack", lack, "then restart circlet"),
            Ok((me, _)) => {
                let works = good("Slack", format!("@{} in {}", me.name, me.team_name));
                return Ok([works].into_iter().chain(owner::common_checks(engine, PROFILE)?).collect());
            }
        };
        Ok(vec![failed])
    }

    fn setup(&self) -> Option<&dyn Setup> {
        Some(self)
    }
}
