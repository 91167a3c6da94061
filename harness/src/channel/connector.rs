//! A live connection to a chat service, as the harness uses it.

use crate::progress::Watcher;
use anyhow::{Context, Result};
use circlet_core::address::Address;
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::Post;
use std::time::Duration;

#[async_trait::async_trait]
pub trait Connector: Send + Sync {
    fn readers(&self) -> ReaderLookup<'_>;

    /// Fetches an attachment by the handle that came with its message.
    async fn download(&self, handle: &str) -> Result<Vec<u8>>;

    /// Shows a turn's progress in its room, until the watcher is dropped.
    fn watch(&self, room: &Address, turn: TurnId) -> Watcher;

    /// Sends the next part of a post, which is split into as many messages as the service needs. It sends no more than
    /// that one: the readers are checked again before each.
    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered>;

    /// `None` where circlet cannot make rooms.
    fn room_maker(&self) -> Option<&dyn MakesRooms> {
        None
    }
}

#[async_trait::async_trait]
pub trait MakesRooms: Sync {
    /// Makes a group whose talk no later member can read, and invites those of `welcome` who are in `like`.
    async fn make_closed_room(&self, like: &ChatId, manager: &Identity, welcome: &[Identity]) -> Result<()>;
}

/// How a service lets circlet find out who reads a group.
#[derive(Clone, Copy)]
pub enum ReaderLookup<'a> {
    Listed(&'a dyn ListsMembers),
    Counted(&'a dyn CountsMembers),
    /// Every group has the audience `others`.
    Unknown,
}

#[async_trait::async_trait]
pub trait ListsMembers: Sync {
    /// All who can read the group, without the bot. `None` when they cannot all be named.
    async fn members(&self, group: &ChatId) -> Result<Option<Vec<Identity>>>;

    /// Those of `people` who do not belong to the group.
    async fn absent(&self, group: &ChatId, people: &[Identity]) -> Result<Vec<Identity>> {
        let members = self.members(group).await?.context("it has no list of members")?;
        Ok(people.iter().filter(|who| !members.contains(who)).cloned().collect())
    }

    /// What to change, if people can read the group or get into it without being let in.
    async fn opening(&self, group: &ChatId) -> Result<Option<Phrase>> {
        Ok(self.members(group).await?.is_none().then_some(Phrase::RaisePublic))
    }

    /// A set of people that is no chat but can be enrolled, such as a role, as it is named in `here`. With its title.
    async fn find_set(&self, _here: &ChatId, _name: &str) -> Result<Option<(ChatId, String)>> {
        Ok(None)
    }
}

/// For a service that does not list a group: the people whom circlet knows must add up to its count.
#[async_trait::async_trait]
pub trait CountsMembers: Sync {
    /// Whether people outside the group can read it.
    async fn is_public(&self, group: &ChatId) -> Result<bool>;

    /// Members of the group, without the bot.
    async fn member_count(&self, group: &ChatId) -> Result<usize>;

    async fn is_member(&self, group: &ChatId, person: &Identity) -> Result<bool>;

    /// Whether circlet is sure to be told of everyone who joins or leaves.
    async fn announces_changes(&self, _group: &ChatId) -> Result<bool> {
        Ok(false)
    }
}

pub struct Delivery<'a> {
    pub to: &'a Address,
    pub post: &'a Post,
    /// The same at each try of this part, and for no other part. With it a service can drop a repeat.
    pub key: String,
    /// Its reader's, for what a connector adds to a card.
    pub language: Language,
    /// How many of its parts have been sent.
    pub parts_done: u32,
    /// The earlier message that this one replaces: a request's card by its closing, or a list's by its present state.
    pub card: Option<MessageId>,
    /// To be told the id of the part as soon as it is sent, and whether it was the last.
    pub sent: &'a (dyn Fn(MessageId, bool) + Sync),
}

#[derive(Debug)]
pub enum Undelivered {
    /// With the wait that the service asks for, if it names one.
    Later(String, Option<Duration>),
    Never(String),
    /// The group has this address now.
    Moved(Address),
}
