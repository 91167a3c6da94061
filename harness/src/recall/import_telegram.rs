//! Reads a Telegram Desktop export.

use super::import::{Form, Item, Voice, string_or_number};
use anyhow::{Context, Result};
use chrono_tz::Tz;
use circlet_core::identity::Identity;
use circlet_core::time::Moment;
use serde_json::Value;

/// An export is one chat, or a whole account with lists of chats.
pub(super) fn read(export: &Value, zone: Tz) -> Result<Vec<Item>> {
    let listed =
        ["chats", "left_chats"].into_iter().flat_map(|key| export[key]["list"].as_array().into_iter().flatten());
    let mut items = Vec::new();
    for chat in listed.chain([export]) {
        for message in chat["messages"].as_array().into_iter().flatten() {
            if message["type"] == "message" {
                items.push(item_of(chat, message, zone)?);
            }
        }
    }
    Ok(items)
}

fn item_of(chat: &Value, message: &Value, zone: Tz) -> Result<Item> {
    let time = match string_or_number(&message["date_unixtime"]).or(string_or_number(&message["date"])) {
        Some(time) => Some(Moment::parse(&time, zone).with_context(|| format!("message {}", message["id"]))?),
        None => None,
    };
    Ok(Item {
        thread: format!("telegram-{}", chat["id"]),
        source_id: string_or_number(&message["id"]),
        time,
        author: string_or_number(&message["from"]).or(string_or_number(&message["from_id"])).unwrap_or_default(),
        text: [text_of(message)].into_iter().chain(extras_of(message)).collect::<Vec<_>>().join("\n").trim().into(),
        voice: voice_of(message),
        form: Form::Message,
    })
}

/// The message's text, with each link's address in brackets after it.
fn text_of(message: &Value) -> String {
    let text_of = |piece: &Value| {
        let text = piece.as_str().or(piece["text"].as_str()).unwrap_or_default();
        match piece["href"].as_str() {
            Some(href) => format!("{text} ({href})"),
            None => text.to_owned(),
        }
    };
    match (&message["text_entities"], &message["text"]) {
        (Value::Array(pieces), _) if !pieces.is_empty() => pieces.iter().map(text_of).collect(),
        (_, Value::Array(pieces)) => pieces.iter().map(text_of).collect(),
        (_, whole) => text_of(whole),
    }
}

/// What a message shares besides its text.
fn extras_of(message: &Value) -> impl Iterator<Item = String> {
    let joined = |object: &Value, fields: &[&str]| {
        let values =
            fields.iter().filter_map(|field| string_or_number(&object[field])).filter(|value| !value.is_empty());
        values.collect::<Vec<_>>().join(" ")
    };
    let listed = |object: &Value, title: &str, line: &dyn Fn(&Value) -> String| {
        let lines = object["answers"].as_array().into_iter().flatten().map(line);
        object[title].as_str().into_iter().map(String::from).chain(lines).collect::<Vec<_>>().join("; ")
    };
    let place = format!(
        "{} {}",
        joined(message, &["place_name", "address"]),
        joined(&message["location_information"], &["latitude", "longitude"])
    );
    let extras = [
        (
            "Poll",
            listed(&message["poll"], "question", &|answer| {
                format!("{} ({} votes)", joined(answer, &["text"]), answer["voters"])
            }),
        ),
        ("Checklist", listed(&message["todo_list"], "title", &|task| joined(task, &["text"]))),
        ("Contact", joined(&message["contact_information"], &["first_name", "last_name", "phone_number"])),
        ("Place", place),
        ("File", if message.get("sticker_emoji").is_some() { String::new() } else { joined(message, &["file_name"]) }),
    ];
    extras
        .into_iter()
        .filter(|(_, words)| !words.trim().is_empty())
        .map(|(kind, words)| format!("[{kind}: {}]", words.trim()))
}

fn voice_of(message: &Value) -> Voice {
    // The sender did not write what they forwarded or sent through a bot, nor a contact's or a place's name.
    if ["forwarded_from", "via_bot", "contact_information", "place_name"]
        .iter()
        .any(|field| message.get(field).is_some())
    {
        return Voice::Unknown;
    }
    match message["from_id"].as_str().and_then(|id| id.strip_prefix("user")?.parse::<i64>().ok()) {
        Some(id) => Voice::Person(Identity::chat("tg", id)),
        None => Voice::Unknown,
    }
}
