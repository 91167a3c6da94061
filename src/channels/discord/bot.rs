//! Circlet's bot in Discord: what receiving and sending share.

use super::api::Api;
use super::config::{PROFILE, Snowflake, identity, number};
use super::readers::Member;
use crate::channels::shared::http::{Failure, words};
use crate::channels::shared::roster::Roster;
use anyhow::{Context, Result};
use circlet_core::address::Address;
use circlet_core::chat_id::ChatId;
use circlet_harness::channel::{ChannelState, Shelf};
use circlet_harness::engine::Engine;
use parking_lot::Mutex;
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use tokio::sync::OnceCell;

/// By user: their direct channel with the bot.
pub const DIRECT_CHANNELS: Shelf<Snowflake> = Shelf::named("direct channels");
/// The last stored message: by channel or thread, and under `""` of all.
pub const LAST: Shelf<Snowflake> = Shelf::named("last messages");

const MAX_PLACES: usize = 10_000;

// Types of channel.
pub const DIRECT: u64 = 1;
pub const ANNOUNCEMENTS: u64 = 5;
pub const ANNOUNCEMENT_THREAD: u64 = 10;
pub const PUBLIC_THREAD: u64 = 11;
pub const PRIVATE_THREAD: u64 = 12;

pub struct Bot {
    pub engine: Arc<Engine>,
    pub api: Api,
    /// Events are being received, and none has been missed.
    pub is_heard: AtomicBool,
    guilds: Mutex<HashMap<Snowflake, Arc<Roster<Member>>>>,
    places: Mutex<HashMap<Snowflake, Place>>,
    me: OnceCell<Me>,
}

pub struct Me {
    pub id: Snowflake,
    pub name: String,
}

impl Me {
    pub async fn ask(api: &Api) -> Result<Self> {
        let me = api.get("users/@me", &[]).await?;
        Ok(Self {
            id: number(&me["id"]).context("Discord does not say whose the token is")?,
            name: words(&me["username"]).into(),
        })
    }
}

/// Where in circlet a channel's talk belongs.
#[derive(Clone)]
pub enum Place {
    Direct,
    Guild { guild: Option<Snowflake>, room: Address, title: Option<String> },
}

impl Place {
    /// A public thread has its channel's readers. A private one has fewer, so it is a group of its own.
    fn of(id: Snowflake, channel: &Value) -> Self {
        let (guild, kind) = (number(&channel["guild_id"]), channel["type"].as_u64());
        match (kind, number(&channel["parent_id"])) {
            (Some(DIRECT), _) => Self::Direct,
            (Some(PUBLIC_THREAD | ANNOUNCEMENT_THREAD), Some(parent)) => Self::Guild {
                guild,
                room: Address::group(PROFILE.prefix, parent).in_thread(Some(ChatId::new(id))),
                title: None,
            },
            _ => Self::Guild {
                guild,
                room: Address::group(PROFILE.prefix, id),
                title: channel["name"].as_str().map(|name| format!("#{name}")),
            },
        }
    }

    pub fn room(&self, user: Snowflake) -> Address {
        match self {
            Self::Direct => Address::direct(&identity(user)),
            Self::Guild { room, .. } => room.clone(),
        }
    }
}

impl Bot {
    pub fn new(engine: &Arc<Engine>, api: Api) -> Arc<Self> {
        let (is_heard, guilds, places, me) = Default::default();
        Arc::new(Self { engine: engine.clone(), api, is_heard, guilds, places, me })
    }

    pub async fn me(&self) -> Result<&Me> {
        self.me.get_or_try_init(|| Me::ask(&self.api)).await
    }

    pub fn state(&self) -> ChannelState<'_> {
        self.engine.channel_state(PROFILE)
    }

    pub fn members_of(&self, guild: Snowflake) -> Arc<Roster<Member>> {
        self.guilds.lock().entry(guild).or_default().clone()
    }

    /// After a gap in the events.
    pub fn forget_members(&self) {
        self.guilds.lock().clear();
    }

    pub async fn place(&self, channel: Snowflake) -> Result<Place, Failure> {
        if let Some(place) = self.places.lock().get(&channel) {
            return Ok(place.clone());
        }
        let place = Place::of(channel, &self.api.get(&format!("channels/{channel}"), &[]).await?);
        let mut places = self.places.lock();
        if places.len() >= MAX_PLACES {
            places.clear();
        }
        Ok(places.entry(channel).or_insert(place).clone())
    }

    /// Returns where it was, if anything has been said there.
    pub fn forget_place(&self, channel: Snowflake) -> Option<Place> {
        self.places.lock().remove(&channel)
    }

    /// The groups of a guild in which something has been said.
    pub fn groups_in(&self, wanted: Snowflake) -> Vec<Address> {
        let group = |place: &Place| match place {
            Place::Guild { guild, room, .. } if *guild == Some(wanted) => Some(room.clone().in_thread(None)),
            _ => None,
        };
        self.places.lock().values().filter_map(group).collect::<HashSet<_>>().into_iter().collect()
    }
}
