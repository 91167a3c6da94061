//! Telegram's numbers as circlet's ids, and back. A direct chat has its person's id; a group's is negative.

use super::config::PROFILE;
use anyhow::{Context, Result};
use circlet_core::address::Address;
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::identity::Identity;
use serde_json::Value;

/// Telegram puts these in `from` for anonymous admins, channels and itself. Many people share each.
const STAND_INS: [i64; 3] = [1_087_968_824, 136_817_688, 777_000];

/// A user or, when the id is negative, a chat in whose name somebody wrote.
pub fn user(id: i64) -> Identity {
    Identity::chat(PROFILE.prefix, id)
}

pub fn user_number(identity: &Identity) -> Option<i64> {
    match identity {
        Identity::Chat { channel, id } if channel == PROFILE.prefix => id.as_str().parse().ok(),
        _ => None,
    }
}

pub fn is_individual(user: &ChatId) -> bool {
    user.as_str().parse().is_ok_and(|id: i64| id > 0 && !STAND_INS.contains(&id))
}

pub fn room(chat: i64, topic: Option<i64>) -> Address {
    let chat =
        if chat > 0 { Address::direct(&user(chat)) } else { Address::group(PROFILE.prefix, chat.unsigned_abs()) };
    chat.in_thread(topic.map(ChatId::new))
}

pub fn group_number(group: &ChatId) -> Result<i64> {
    format!("-{group}").parse().with_context(|| format!("{group} is no group's id"))
}

/// The chat and the topic.
pub fn room_numbers(address: &Address) -> Option<(i64, Option<i64>)> {
    let Address::Chat(room) = address else { return None };
    let chat = if room.is_group { group_number(&room.id).ok()? } else { room.id.as_str().parse().ok()? };
    Some((chat, room.thread.as_ref().and_then(|topic| topic.as_str().parse().ok())))
}

pub fn message(id: &Value) -> Option<MessageId> {
    id.as_i64().filter(|id| *id != 0).map(MessageId::new)
}

pub fn message_number(id: &MessageId) -> Option<i64> {
    id.0.parse().ok()
}
