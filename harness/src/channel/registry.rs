//! The channels of one installation, and the connectors of those that are running.

use super::connector::Connector;
use super::profile::{Capabilities, Channel, ChannelProfile};
use anyhow::{Result, ensure};
use circlet_core::address::{Address, ChatRoom};
use circlet_core::chat_id::ChatId;
use circlet_core::identity::{Identity, is_channel_prefix};
use circlet_core::text::BadValue;
use parking_lot::RwLock;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

#[derive(Default)]
pub struct Channels {
    known: Vec<Arc<dyn Channel>>,
    /// By prefix.
    connected: RwLock<HashMap<String, Arc<dyn Connector>>>,
}

impl Channels {
    pub fn new(known: Vec<Arc<dyn Channel>>) -> Result<Self> {
        let mut prefixes = HashSet::new();
        for ChannelProfile { prefix, title, .. } in known.iter().map(|channel| channel.profile()) {
            ensure!(is_channel_prefix(prefix) && prefixes.insert(prefix), "{title} cannot have the prefix {prefix:?}");
        }
        Ok(Self { known, connected: RwLock::default() })
    }

    pub fn all(&self) -> impl Iterator<Item = &dyn Channel> {
        self.known.iter().map(Arc::as_ref)
    }

    pub fn find(&self, prefix: &str) -> Option<&dyn Channel> {
        self.all().find(|channel| channel.profile().prefix == prefix)
    }

    /// `None` for a room that is in no chat service.
    pub fn capabilities(&self, room: &Address) -> Option<Capabilities> {
        Some(self.find(room.channel()?)?.profile().capabilities)
    }

    /// Posts to a channel wait in the outbox until it has a connector.
    pub fn connect(&self, prefix: &str, connector: Arc<dyn Connector>) {
        self.connected.write().insert(prefix.into(), connector);
    }

    pub(crate) fn connector(&self, room: &Address) -> Option<Arc<dyn Connector>> {
        self.connected.read().get(room.channel()?).cloned()
    }

    /// Whether this is one person or program, who can therefore be trusted or written to.
    pub fn is_individual(&self, identity: &Identity) -> bool {
        match identity {
            Identity::Chat { channel, id } => self.find(channel).is_some_and(|channel| channel.is_individual(id)),
            Identity::Agent(_) | Identity::Portal(_) | Identity::Terminal => true,
        }
    }

    /// Reads an identity that a person or a model has typed.
    pub fn read_identity(&self, text: &str) -> Result<Identity, BadValue> {
        let (prefix, rest) = text.split_once(':').unwrap_or((text, ""));
        let prefix = prefix.trim().to_lowercase();
        if let Some(channel) = self.find(&prefix) {
            let typed = ChatId::from_spelling(rest.trim());
            return match channel.read_user_id(typed.as_ref().map_or("", ChatId::as_str)) {
                Ok(id) => Ok(Identity::Chat { channel: prefix, id }),
                Err(expected) => Err(BadValue::new(text, format!("an identity: {prefix}: takes {expected}"))),
            };
        }
        if matches!(prefix.as_str(), "agent" | "portal" | "cli") {
            return text.parse();
        }
        let chats: String = self.all().map(|channel| format!("{}:USER_ID, ", channel.profile().prefix)).collect();
        Err(BadValue::new(text, format!("an identity: use {chats}agent:NAME, portal:NAME or cli")))
    }

    /// Reads a typed address. `None` when it names no room that could exist here.
    pub fn read_address(&self, text: &str) -> Option<Address> {
        match text.parse().ok()? {
            Address::Chat(chat) if chat.is_group => self.find(&chat.channel).map(|_| Address::Chat(chat)),
            Address::Chat(chat) => {
                let id = self.find(&chat.channel)?.read_user_id(chat.id.as_str()).ok()?;
                Some(Address::Chat(ChatRoom { id, ..chat }))
            }
            other => Some(other),
        }
    }
}
