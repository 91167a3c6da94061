//! What is kept about messages: those that cannot be read yet, mostly for want of a key, and the encrypted ones that
//! have been read.

use crate::channels::shared::http::words;
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::time::{DAY, Moment};
use circlet_harness::channel::{ChannelState, Shelf, ShelfChange};
use matrix_sdk_crypto::vodozemac::megolm::MegolmMessage;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

/// By event id.
pub const LOCKED: Shelf<LockedEvent> = Shelf::named("locked events");
/// By session: the numbers of its messages.
const READ: Shelf<BTreeSet<u32>> = Shelf::named("read messages");

pub const KEY_PATIENCE: Duration = DAY.saturating_mul(7);
const MAX_LOCKED: usize = 200;
const MAX_LOCKED_OF_ONE_SENDER: usize = 20;
/// An app makes a new session after a hundred messages.
const NUMBERS_KEPT: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct LockedEvent {
    pub room: String,
    /// As it was when the event was sent: a direct room may have become a group since.
    pub address: Address,
    pub event: Value,
    pub since: Moment,
    /// As the room had it then.
    pub hidden_until: Option<Moment>,
}

/// Both shelves, with what has not been saved yet.
#[derive(Default)]
pub struct SealedMessages {
    read: HashMap<String, BTreeSet<u32>>,
    /// The sender of each locked event.
    locked: Option<Vec<String>>,
}

impl SealedMessages {
    /// False for a message that has been read before. A homeserver could send one again under a new id.
    pub fn is_unread(&mut self, state: &ChannelState, content: &Value) -> Result<bool> {
        let Some((session, number)) = place_of(content) else { return Ok(false) };
        if !self.read.contains_key(session) {
            self.read.insert(session.into(), state.item(&READ, session)?.unwrap_or_default());
        }
        let numbers = &self.read[session];
        let is_before_all_kept = numbers.len() >= NUMBERS_KEPT && numbers.first().is_some_and(|first| number < *first);
        Ok(!numbers.contains(&number) && !is_before_all_kept)
    }

    /// For a message that [`Self::is_unread`] has let through.
    pub fn note_read(&mut self, content: &Value) -> Option<ShelfChange> {
        let (session, number) = place_of(content)?;
        let numbers = self.read.get_mut(session)?;
        numbers.insert(number);
        if numbers.len() > NUMBERS_KEPT {
            numbers.pop_first();
        }
        Some(READ.put(session, numbers))
    }

    /// `None` when too many wait already. Half of the places are kept for those in the trust list.
    pub fn keep_locked(
        &mut self,
        state: &ChannelState,
        locked: &LockedEvent,
        is_listed: bool,
    ) -> Result<Option<ShelfChange>> {
        let sender_of = |locked: &LockedEvent| words(&locked.event["sender"]).to_owned();
        let senders = match &mut self.locked {
            Some(senders) => senders,
            unread => unread.insert(state.items(&LOCKED, "")?.iter().map(|(_, other)| sender_of(other)).collect()),
        };
        let theirs = senders.iter().filter(|sender| **sender == sender_of(locked)).count();
        if senders.len() >= if is_listed { MAX_LOCKED } else { MAX_LOCKED / 2 } || theirs >= MAX_LOCKED_OF_ONE_SENDER {
            return Ok(None);
        }
        senders.push(sender_of(locked));
        Ok(Some(LOCKED.put(words(&locked.event["event_id"]), locked)))
    }
}

/// An encrypted message's session, and its number in that.
fn place_of(content: &Value) -> Option<(&str, u32)> {
    let message = MegolmMessage::from_base64(words(&content["ciphertext"])).ok()?;
    Some((words(&content["session_id"]), message.message_index()))
}
