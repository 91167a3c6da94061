//! Reads a Discord message into an input: who really wrote it, and whether it wants an answer.

use super::bot::Place;
use super::config::{Snowflake, identity, number};
use crate::channels::shared::addressing;
use crate::channels::shared::http::{items, words};
use circlet_core::chat_id::MessageId;
use circlet_core::input::{Attachment, AttachmentSource, Medium, Quote, Said};
use circlet_core::phrases::Language;
use circlet_core::time::{HOUR, Moment};
use circlet_harness::channel::{ChatEvent, Inbound, Update};
use serde_json::Value;

/// The types of message that a person writes: a plain one, and a reply.
const SPOKEN: [u64; 2] = [0, 19];
/// A message's flag.
const VOICE: u64 = 1 << 13;

pub fn name_of(user: &Value, member: &Value) -> Option<String> {
    [&member["nick"], &user["global_name"], &user["username"]].into_iter().find_map(Value::as_str).map(String::from)
}

/// A webhook makes its author up.
pub fn is_a_persons(message: &Value) -> bool {
    message["webhook_id"].is_null() && message["author"]["bot"] != true && message["author"]["system"] != true
}

fn time_of(spelled: &Value) -> Option<Moment> {
    chrono::DateTime::parse_from_rfc3339(words(spelled)).ok().map(|time| Moment(time.timestamp_millis()))
}

fn attachments_of(message: &Value) -> impl Iterator<Item = Attachment> {
    let is_spoken = message["flags"].as_u64().is_some_and(|flags| flags & VOICE != 0);
    items(&message["attachments"]).iter().filter_map(move |file| {
        Some(Attachment {
            medium: addressing::medium_of(words(&file["content_type"]), is_spoken),
            name: file["filename"].as_str().unwrap_or("file").into(),
            source: AttachmentSource::Remote(file["url"].as_str()?.into()),
            size: file["size"].as_u64(),
        })
    })
}

/// A message, and those that it forwards.
fn with_forwards(message: &Value) -> impl Iterator<Item = &Value> {
    [message].into_iter().chain(items(&message["message_snapshots"]).iter().map(|forward| &forward["message"]))
}

fn text_of(message: &Value) -> String {
    let texts = with_forwards(message).map(|message| words(&message["content"]));
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

fn is_forward(message: &Value) -> bool {
    !items(&message["message_snapshots"]).is_empty()
}

fn quote_of(replied: &Value, me: Snowflake, is_direct: bool, now: Moment) -> Quote {
    let author = number(&replied["author"]["id"]);
    let is_mine = author == Some(me) && replied["webhook_id"].is_null();
    // In a direct chat a file is in the inbox already, but a picture is seen only in its own turn.
    let is_needed = |attachment: &Attachment| !is_mine && (!is_direct || attachment.medium == Medium::Picture);
    Quote {
        text: text_of(replied),
        author: if is_mine { "you".into() } else { name_of(&replied["author"], &Value::Null).unwrap_or_default() },
        message: number(&replied["id"]).map(MessageId::new),
        speaker: author.filter(|_| is_a_persons(replied) && !is_forward(replied)).map(identity),
        is_old_answer: is_mine && time_of(&replied["timestamp"]).is_some_and(|time| now.since(time) > HOUR * 48),
        may_be_hidden: false,
        attachment: attachments_of(replied).find(is_needed),
    }
}

/// `None` for what is neither talk nor a request.
pub fn read(message: &Value, place: &Place, is_edit: bool, me: Snowflake, now: Moment) -> Option<Update> {
    let (id, author) = number(&message["id"]).zip(number(&message["author"]["id"]))?;
    let is_spoken = SPOKEN.contains(&message["type"].as_u64().unwrap_or(0))
        && (!is_edit || message["edited_timestamp"].is_string());
    if !is_spoken || !is_a_persons(message) || author == me {
        return None;
    }
    let (room, is_direct) = (place.room(author), matches!(place, Place::Direct));
    let replied = Some(&message["referenced_message"]).filter(|replied| replied.is_object());
    // A mention in a forwarded text is not the sender's.
    let mention = [format!("<@{me}>"), format!("<@!{me}>")]
        .into_iter()
        .find(|mention| words(&message["content"]).contains(mention));
    let is_addressed =
        is_direct || mention.is_some() || replied.is_some_and(|replied| number(&replied["author"]["id"]) == Some(me));
    let text = text_of(message);
    let said = Said {
        message: Some(MessageId::new(id)),
        attachments: with_forwards(message).flat_map(attachments_of).collect(),
        forwarded_from: is_forward(message).then(|| "another chat".into()),
        quote: replied.map(|replied| quote_of(replied, me, is_direct, now)),
        ..Said::text(mention.map_or_else(|| text.clone(), |mention| addressing::without(&mention, &text)))
    };
    let key = format!("{id} {}", if is_edit { words(&message["edited_timestamp"]) } else { "" });
    if said.text.trim().is_empty() && said.attachments.is_empty() {
        let unreadable = ChatEvent::Unreadable { room, from: identity(author), language: Language::default() };
        return (is_addressed && !is_edit).then(|| Update { key, events: vec![unreadable] });
    }
    let replies_to = said.quote.as_ref().and_then(|quote| quote.message.clone()).filter(|_| !is_edit);
    let title = match place {
        Place::Guild { title: Some(title), .. } => {
            Some(ChatEvent::Titled { group: room.clone(), title: title.clone() })
        }
        _ => None,
    };
    let inbound = Box::new(Inbound {
        room,
        identity: identity(author),
        name: name_of(&message["author"], &message["member"]),
        language: None,
        sent: time_of(&message[if is_edit { "edited_timestamp" } else { "timestamp" }]),
        input: if is_edit { addressing::edit_of(said) } else { addressing::input_of(said, is_addressed) },
    });
    Some(Update { key, events: title.into_iter().chain([ChatEvent::Message { inbound, replies_to }]).collect() })
}
