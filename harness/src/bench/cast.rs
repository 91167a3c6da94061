//! The chat service of a case: one person for each circle, and at most one group.

use super::case::Case;
use crate::channel::{
    Capabilities, Channel, ChannelProfile, Channels, Connector, Delivery, ListsMembers, ReaderLookup, Undelivered,
};
use crate::config::Config;
use crate::progress::Watcher;
use anyhow::{Result, bail};
use circlet_core::address::Address;
use circlet_core::chat_id::ChatId;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::post::Content;
use parking_lot::Mutex;

pub(super) struct Cast {
    /// The prefix of the installation's first channel, so that the model sees identities as it will in real use.
    prefix: &'static str,
    members: Vec<Identity>,
    pub room: Address,
    /// All that was said in the room, in order.
    pub said: Mutex<Vec<String>>,
}

impl Cast {
    pub fn new(real: &Channels, case: &Case) -> Self {
        let prefix = real.all().next().map_or("chat", |channel| channel.profile().prefix);
        let actor = |circle: Circle| Identity::chat(prefix, circle.number());
        let mut members: Vec<_> = [case.speaker].into_iter().chain(case.group).map(actor).collect();
        members.dedup();
        let room = if case.group.is_some() { Address::group(prefix, 1) } else { Address::direct(&actor(case.speaker)) };
        Self { prefix, members, room, said: Mutex::default() }
    }

    pub fn actor(&self, circle: Circle) -> Identity {
        Identity::chat(self.prefix, circle.number())
    }
}

#[async_trait::async_trait]
impl Channel for Cast {
    fn profile(&self) -> ChannelProfile {
        let capabilities = Capabilities { buttons: true, edits: true, threads: false, max_length: 4096, max_press: 64 };
        ChannelProfile { prefix: self.prefix, key: "bench", title: "Bench", capabilities }
    }

    fn check_config(&self, _: &Config) -> Result<()> {
        Ok(())
    }

    fn read_user_id(&self, typed: &str) -> Result<ChatId, &'static str> {
        typed.parse::<u64>().map(ChatId::new).map_err(|_| "a number")
    }

    fn is_individual(&self, _: &ChatId) -> bool {
        true
    }

    async fn find_account(&self, _: &Config) -> Result<Option<String>> {
        Ok(None)
    }

    fn invitation_url(&self, _: &str, code: &str) -> String {
        format!("/start {code}")
    }
}

#[async_trait::async_trait]
impl ListsMembers for Cast {
    async fn members(&self, _: &ChatId) -> Result<Option<Vec<Identity>>> {
        Ok(Some(self.members.clone()))
    }
}

#[async_trait::async_trait]
impl Connector for Cast {
    fn readers(&self) -> ReaderLookup<'_> {
        ReaderLookup::Listed(self)
    }

    async fn download(&self, _: &str) -> Result<Vec<u8>> {
        bail!("a case has no attachments")
    }

    fn watch(&self, _: &Address, _: TurnId) -> Watcher {
        Watcher::default()
    }

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered> {
        if let Content::Markdown(text) | Content::Plain(text) = &delivery.post.content
            && *delivery.to == self.room
        {
            self.said.lock().push(text.clone());
        }
        Ok(())
    }
}
