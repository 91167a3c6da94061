//! What the engine needs of a messenger.

use crate::store::{Post, TurnId};
use crate::turn::Watcher;
use crate::{Address, Identity};
use anyhow::Result;
use std::time::Duration;

#[async_trait::async_trait]
pub trait Channel: Send + Sync {
    /// Whether people outside the group can read it.
    async fn is_public(&self, group: i64) -> Result<bool>;

    /// Not counting circlet itself.
    async fn member_count(&self, group: i64) -> Result<usize>;

    async fn is_member(&self, group: i64, person: &Identity) -> Result<bool>;

    async fn download(&self, handle: &str) -> Result<Vec<u8>>;

    /// Shows a turn's progress in its room, until the watcher is dropped.
    fn watch(&self, room: &Address, turn: TurnId) -> Watcher;

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered>;
}

pub struct Delivery<'a> {
    pub to: &'a Address,
    pub post: &'a Post,
    /// How many of its parts an earlier try has sent.
    pub parts_done: u32,
    /// The message of the card that a closing is for.
    pub card: Option<i64>,
    /// To be told the id of each part as soon as it is sent, and whether it was the last.
    pub sent: &'a (dyn Fn(i64, bool) + Sync),
}

#[derive(Debug)]
pub enum Undelivered {
    /// With the wait that the service asks for, if it names one.
    Later(String, Option<Duration>),
    Never(String),
    /// The group has this id now.
    Moved(i64),
}
