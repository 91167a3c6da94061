//! Circlet's app in one workspace: what receiving and sending share.

use super::api::{Api, lacks_scope};
use super::config::{PROFILE, SCOPES, SlackConfig};
use super::readers::Member;
use crate::channels::shared::http::words;
use crate::channels::shared::roster::Roster;
use anyhow::{Context, Result};
use circlet_harness::channel::{ChannelState, Shelf};
use circlet_harness::engine::Engine;
use parking_lot::Mutex;
use serde_json::json;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::sync::OnceCell;

/// By user: their direct channel with the app.
pub const DIRECT_CHANNELS: Shelf<String> = Shelf::named("direct channels");

pub struct Workspace {
    pub engine: Arc<Engine>,
    pub api: Api,
    pub config: SlackConfig,
    pub people: Roster<Member>,
    channels: Mutex<HashMap<String, ChannelMembers>>,
    is_heard: AtomicBool,
    me: OnceCell<Me>,
}

#[derive(Default)]
struct ChannelMembers {
    /// How many Slack said it had when they were listed.
    count: Option<u64>,
    members: Arc<Roster<()>>,
}

pub struct Me {
    pub user: String,
    pub name: String,
    pub team: String,
    pub team_name: String,
    /// What to tell the owner, if the app lacks a scope.
    pub lack: Option<String>,
}

impl Me {
    pub async fn ask(api: &Api) -> Result<Self> {
        let answer = api.attempt("auth.test", &json!({})).await?;
        let me = answer.json();
        let granted = answer.headers.get("x-oauth-scopes").and_then(|scopes| scopes.to_str().ok());
        let lacks =
            |scope: &&str| granted.is_some_and(|granted| granted.split(',').all(|other| other.trim() != *scope));
        let missing: Vec<_> = SCOPES.into_iter().filter(lacks).collect();
        Ok(Self {
            user: me["user_id"].as_str().context("Slack does not say whose the token is")?.into(),
            name: words(&me["user"]).into(),
            team: words(&me["team_id"]).into(),
            team_name: words(&me["team"]).into(),
            lack: (!missing.is_empty()).then(|| lacks_scope(&missing.join(", "))),
        })
    }
}

impl Workspace {
    pub fn new(engine: &Arc<Engine>, api: Api) -> Result<Arc<Self>> {
        let (config, (people, channels, is_heard, me)) = (SlackConfig::of(&engine.config)?, Default::default());
        Ok(Arc::new(Self { engine: engine.clone(), api, config, people, channels, is_heard, me }))
    }

    pub async fn me(&self) -> Result<&Me> {
        self.me.get_or_try_init(|| Me::ask(&self.api)).await
    }

    pub fn state(&self) -> ChannelState<'_> {
        self.engine.channel_state(PROFILE)
    }

    pub fn is_heard(&self) -> bool {
        self.is_heard.load(Ordering::Relaxed)
    }

    /// Slack does not replay what it could not deliver, so the lists are fetched again after any break.
    pub fn set_heard(&self, is_heard: bool) {
        self.is_heard.store(is_heard, Ordering::Relaxed);
        self.people.forget();
        self.channels.lock().clear();
    }

    /// A count that has changed shows a change that no event has told of yet.
    pub fn members_of(&self, channel: &str, count: Option<u64>) -> Arc<Roster<()>> {
        let mut channels = self.channels.lock();
        let ChannelMembers { count: counted, members } = channels.entry(channel.into()).or_default();
        if std::mem::replace(counted, count) != count {
            members.forget();
        }
        members.clone()
    }

    pub fn change_member(&self, channel: &str, user: &str, is_in: bool) {
        if let Some(ChannelMembers { count, members }) = self.channels.lock().get_mut(channel) {
            *count = count.map(|count| if is_in { count + 1 } else { count.saturating_sub(1) });
            members.change(user, is_in.then_some(()));
        }
    }
}
