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
    /// `None` for a message that has been read before. A homeserver could send one again under a new id.
    pub fn note_read(&mut self, state: &ChannelState, content: &Value) -> Result<Option<ShelfChange>> {
        let session = words(&content["session_id"]);
        let Ok(message) = MegolmMessage::from_base64(words(&content["ciphertext"])) else { return Ok(None) };
        if !self.read.contains_key(session) {
            self.read.insert(session.into(), state.item(&READ, session)?.unwrap_or_default());
        }
        let numbers = self.read.entry(session.into()).or_default();
        let is_new = numbers.insert(message.message_index());
        let dropped = if numbers.len() > NUMBERS_KEPT { numbers.pop_first() } else { None };
        Ok((is_new && dropped != Some(message.message_index())).then(|| READ.put(session, numbers)))
    }

    /// For a message that could not be read after all, and will be tried again.
    pub fn note_unread(&mut self, content: &Value) {
        if let Some(numbers) = self.read.get_mut(words(&content["session_id"]))
            && let Ok(message) = MegolmMessage::from_base64(words(&content["ciphertext"]))
        {
            numbers.remove(&message.message_index());
        }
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
