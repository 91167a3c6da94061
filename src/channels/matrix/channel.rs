//! Matrix as a channel.

use super::account::{Account, Me};
use super::api::Api;
use super::config::{MatrixConfig, PROFILE};
use super::receiving::Receiver;
use super::sending::MatrixConnector;
use crate::channels::shared::http::words;
use crate::channels::shared::owner;
use crate::channels::{ChannelAdapter, ChannelConnection, Setup};
use crate::checks::{Check, Level, bad, good};
use anyhow::Result;
use circlet_core::chat_id::ChatId;
use circlet_harness::channel::{Channel, ChannelProfile};
use circlet_harness::config::Config;
use circlet_harness::engine::Engine;
use reqwest::Method;
use ruma::UserId;
use serde_json::json;
use std::sync::Arc;

const SET_UP_AGAIN: &str = "run `circlet init --channel matrix`";

pub struct Matrix;

#[async_trait::async_trait]
impl Channel for Matrix {
    fn profile(&self) -> ChannelProfile {
        PROFILE
    }

    fn check_config(&self, config: &Config) -> Result<()> {
        MatrixConfig::of(config).and(Api::of(config)).map(drop)
    }

    fn read_user_id(&self, typed: &str) -> Result<ChatId, &'static str> {
        let user = UserId::parse(format!("@{}", typed.strip_prefix('@').unwrap_or(typed)));
        user.map(ChatId::new).map_err(|_| "a whole user id such as @anna:example.org, never a display name")
    }

    fn is_individual(&self, _: &ChatId) -> bool {
        true
    }

    async fn find_account(&self, config: &Config) -> Result<Option<String>> {
        let Some(api) = Api::of(config)? else { return Ok(None) };
        Ok(Some(Me::ask(&api).await?.name().into()))
    }

    fn invitation_url(&self, account: &str, code: &str) -> String {
        owner::typed_invitation(&format!("https://matrix.to/#/@{account}"), code)
    }
}

#[async_trait::async_trait]
impl ChannelAdapter for Matrix {
    fn connect(&self, engine: &Arc<Engine>) -> Result<Option<ChannelConnection>> {
        let Some(account) = Account::of(engine)? else { return Ok(None) };
        Ok(Some(ChannelConnection {
            receive: Box::pin(Receiver::new(account.clone())?.run()),
            connector: Arc::new(MatrixConnector::new(account)),
            webhooks: axum::Router::new(),
        }))
    }

    async fn check(&self, engine: &Engine) -> Result<Vec<Check>> {
        let Some(api) = Api::of(&engine.config)? else { return Ok(Vec::new()) };
        let me = match Me::ask(&api).await {
            Ok(me) => me,
            Err(error) => {
                return Ok(vec![bad(Level::Fail, "Matrix", error, format!("check the network, or {SET_UP_AGAIN}"))]);
            }
        };
        let signing = match is_cross_signed(&api, &me).await {
            Ok(true) => good("Matrix keys", format!("the device {} is cross-signed", me.device)),
            Ok(false) => {
                let found = "its device is not cross-signed, so some apps will not give it their keys";
                bad(Level::Warn, "Matrix keys", found, SET_UP_AGAIN)
            }
            Err(error) => bad(Level::Warn, "Matrix keys", error, "try again"),
        };
        Ok([good("Matrix", &me.user), signing].into_iter().chain(owner::common_checks(engine, PROFILE)?).collect())
    }

    fn setup(&self) -> Option<&dyn Setup> {
        Some(self)
    }
}

/// As the server shows the device to others. It opens no keys, which a running server may be using.
pub async fn is_cross_signed(api: &Api, Me { user, device }: &Me) -> Result<bool> {
    let user = user.as_str();
    let keys = api.call(Method::POST, &["keys", "query"], &json!({"device_keys": {user: []}})).await?.json();
    let signer = keys["self_signing_keys"][user]["keys"].as_object().and_then(|keys| keys.keys().next());
    let signatures = &keys["device_keys"][user][device.as_str()]["signatures"][user];
    Ok(signer.is_some_and(|signer| !words(&signatures[signer]).is_empty()))
}
