//! Reads Telegram's updates into the harness's events.

use super::ids;
use super::messages::{self, Me};
use circlet_core::address::Address;
use circlet_core::identity::Identity;
use circlet_core::request::Press;
use circlet_core::text;
use circlet_core::time::Moment;
use circlet_harness::channel::{ChatEvent, Update};
use serde_json::Value;

/// The kinds of update to receive. Every request states them, or Telegram would keep the list that another program set.
pub const ALLOWED: [&str; 5] = ["message", "edited_message", "callback_query", "chat_member", "my_chat_member"];

pub fn read_update(update: &Value, me: &Me, now: Moment) -> Update {
    // Telegram restarts its ids after a week without updates, so a duplicate is told by the id and the content.
    let key = format!("update {} {}", update["update_id"], &text::sha256(update.to_string())[..16]);
    let events = if let Some(query) = update.get("callback_query") {
        Vec::from_iter(read_press(query).map(|(by, press)| ChatEvent::Pressed { by, press }))
    } else if let Some(change) = update.get("chat_member") {
        let member = &change["new_chat_member"];
        membership(&change["chat"], &member["user"], messages::is_present(member), me)
    } else if let Some(change) = update.get("my_chat_member") {
        membership(&change["chat"], &Value::Null, false, me)
    } else if let Some(message) = update.get("edited_message") {
        Vec::from_iter(messages::read_edit(message, me, now))
    } else {
        message_events(&update["message"], me, now)
    };
    Update { key, events }
}

pub fn read_press(query: &Value) -> Option<(Identity, Press)> {
    Some((ids::user(query["from"]["id"].as_i64()?), query["data"].as_str()?.parse().ok()?))
}

fn message_events(message: &Value, me: &Me, now: Moment) -> Vec<ChatEvent> {
    let Some(chat) = message["chat"]["id"].as_i64() else { return Vec::new() };
    let moved = |old, new| vec![ChatEvent::Moved { from: ids::room(old, None), to: ids::room(new, None) }];
    match (message["migrate_from_chat_id"].as_i64(), message["migrate_to_chat_id"].as_i64()) {
        (Some(old), _) => return moved(old, chat),
        (_, Some(new)) => return moved(chat, new),
        (None, None) => {}
    }
    let mut events = Vec::new();
    for user in message["new_chat_members"].as_array().into_iter().flatten() {
        events.extend(membership(&message["chat"], user, true, me));
    }
    if let Some(user) = message.get("left_chat_member") {
        events.extend(membership(&message["chat"], user, false, me));
    }
    if let Some(said) = messages::read(message, me, now) {
        events.extend(title(&message["chat"], ids::room(chat, None)));
        events.push(said);
    }
    events
}

fn title(chat: &Value, group: Address) -> Option<ChatEvent> {
    Some(ChatEvent::Titled { group, title: chat["title"].as_str()?.into() })
}

/// The events for `user` joining or leaving a group. `user` is null when the bot's own membership changed.
fn membership(chat: &Value, user: &Value, is_in: bool, me: &Me) -> Vec<ChatEvent> {
    let Some(id) = chat["id"].as_i64().filter(|id| *id < 0 && chat["type"] != "channel") else { return Vec::new() };
    let group = ids::room(id, None);
    let mut events = Vec::from_iter(title(chat, group.clone()));
    events.push(match user["id"].as_i64().map(ids::user) {
        Some(who) if !is_in => ChatEvent::Left { group, who },
        Some(who) if user["is_bot"] != true => ChatEvent::Joined { group, who, name: messages::name_of(user) },
        Some(who) if user["id"] != me.id => ChatEvent::BotJoined { group, who },
        _ => ChatEvent::ReadersChanged { group },
    });
    events
}
