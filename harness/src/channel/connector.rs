//! A live connection to a chat service, as the harness uses it.

use crate::progress::Watcher;
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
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
    /// The members of the group, without the bot. `None` when people outside it can read it too.
    async fn members(&self, group: &ChatId) -> Result<Option<Vec<Identity>>>;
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
