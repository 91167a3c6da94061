//! Reads a Telegram message into an input: who really wrote it, and whether it wants an answer.

use circlet_harness::engine::Inbound;
use circlet_harness::input::{Attachment, AttachmentSource, Command, Input, Medium, Quote, Said};
use circlet_harness::phrases::Language;
use circlet_harness::time::{HOUR, Moment};
use circlet_harness::{Address, Identity};
use serde_json::Value;

/// Telegram splits a paste at 4096 characters, or at a line or word shortly before.
const SPLIT_LENGTH: usize = 3900;
const UNSUPPORTED: &[&str] =
    &["sticker", "poll", "location", "venue", "contact", "dice", "game", "story", "checklist", "paid_media", "invoice"];

#[derive(Clone)]
pub struct Me {
    pub id: i64,
    pub username: String,
}

pub struct Read {
    pub inbound: Inbound,
    /// The message that a command replies to.
    pub about: Option<i64>,
    /// It wants an answer, and is of a kind that circlet cannot read.
    pub is_unsupported: bool,
}

pub fn name_of(who: &Value) -> Option<String> {
    let names: Vec<_> = ["first_name", "last_name", "title", "sender_user_name"]
        .iter()
        .filter_map(|field| who[field].as_str())
        .collect();
    (!names.is_empty()).then(|| names.join(" "))
}

/// A chat's name stands for whoever wrote in it; `from` is then a stand-in.
fn sender(message: &Value) -> &Value {
    message.get("sender_chat").unwrap_or(&message["from"])
}

fn forwarded_from(message: &Value) -> Option<String> {
    let origin = ["forward_origin", "via_bot", "forward_date", "is_automatic_forward"]
        .iter()
        .find_map(|field| message.get(field))?;
    let named = ["sender_user", "sender_chat", "chat"].iter().find_map(|field| origin.get(field)).unwrap_or(origin);
    Some(name_of(named).unwrap_or("somebody".into()))
}

/// With the addresses that its links hide. No other entity matters, so an unknown kind loses nothing.
fn text_of(message: &Value) -> String {
    fn texts(value: &Value) -> Vec<&str> {
        match value {
            Value::Array(items) => items.iter().flat_map(texts).collect(),
            Value::Object(fields) => fields
                .iter()
                .filter(|(name, value)| *name == "text" || !value.is_string())
                .flat_map(|(_, value)| texts(value))
                .collect(),
            other => other.as_str().into_iter().collect(),
        }
    }
    let entities = ["entities", "caption_entities"].iter().flat_map(|field| message[field].as_array()).flatten();
    let links = entities.filter(|entity| entity["type"] == "text_link").filter_map(|entity| entity["url"].as_str());
    ["text", "caption", "rich_message"]
        .iter()
        .flat_map(|field| texts(&message[field]))
        .chain(links)
        .collect::<Vec<_>>()
        .join("\n")
}

fn attachment_of(message: &Value) -> Option<Attachment> {
    let kinds = [
        ("photo", "photo.jpg"),
        ("voice", "voice.ogg"),
        ("audio", "audio.mp3"),
        ("document", "document"),
        ("video", "video.mp4"),
        ("video_note", "video.mp4"),
    ];
    let (kind, usual_name) = kinds.into_iter().find(|(kind, _)| message.get(kind).is_some())?;
    let file = message[kind]
        .as_array()
        .map_or(Some(&message[kind]), |sizes| sizes.iter().max_by_key(|size| size["width"].as_u64()))?;
    let medium = match kind {
        "photo" => Medium::Picture,
        "voice" | "audio" => Medium::Voice,
        _ => Medium::Document,
    };
    let name = file["file_name"].as_str().unwrap_or(usual_name).into();
    let source = AttachmentSource::Remote(file["file_id"].as_str()?.into());
    Some(Attachment { medium, name, source, size: file["file_size"].as_u64() })
}

/// The text without its mentions of the bot, if it has any.
fn without_mention(text: &str, me: &Me) -> Option<String> {
    let mention = format!("@{}", me.username.to_ascii_lowercase());
    let is_name_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let lower = text.to_ascii_lowercase();
    let (at, _) = lower.match_indices(&mention).find(|(at, _)| {
        !text[at + mention.len()..].starts_with(is_name_letter) && !text[..*at].ends_with(is_name_letter)
    })?;
    let rest = format!("{}{}", &text[..at], text[at + mention.len()..].trim_start_matches([',', ':', ' ']));
    Some(if rest.trim().is_empty() { text.into() } else { rest.trim().into() })
}

fn quote_of(message: &Value, replied: Option<&Value>, me: &Me, now: Moment) -> Option<Quote> {
    let chosen = message["quote"]["text"].as_str().map(String::from);
    let Some(replied) = replied else {
        let is_outside = chosen.is_some() || message.get("external_reply").is_some();
        return is_outside.then(|| Quote {
            text: chosen.unwrap_or_default(),
            author: "another chat".into(),
            message: None,
            speaker: None,
            is_old_answer: false,
            attachment: None,
        });
    };
    let is_mine = replied["from"]["id"] == me.id;
    let is_own_words = forwarded_from(replied).is_none() && replied["from"]["is_bot"] != true;
    Some(Quote {
        text: chosen.unwrap_or_else(|| text_of(replied)),
        author: if is_mine { "you".into() } else { name_of(sender(replied)).unwrap_or_default() },
        message: replied["message_id"].as_i64(),
        speaker: sender(replied)["id"].as_i64().filter(|_| is_own_words).map(Identity::Telegram),
        attachment: attachment_of(replied).filter(|_| !is_mine && message["chat"]["type"] != "private"),
        is_old_answer: is_mine
            && replied["date"].as_i64().is_some_and(|date| now.since(Moment::from_seconds(date)) > HOUR * 48),
    })
}

/// `None` for what is neither talk nor a request, such as a service message.
pub fn read(message: &Value, me: &Me, now: Moment) -> Option<Read> {
    let chat = message["chat"]["id"].as_i64()?;
    let author = sender(message)["id"].as_i64()?;
    let is_direct = message["chat"]["type"] == "private";
    // In these, a chat's id may be that of an unrelated chat.
    let is_elsewhere = ["guest_query_id", "business_connection_id", "ephemeral_message_id"]
        .iter()
        .any(|field| message.get(field).is_some());
    if is_elsewhere
        || author == me.id
        || is_direct != (chat > 0)
        || is_direct && author != chat
        || message["chat"]["type"] == "channel"
    {
        return None;
    }
    let text = text_of(message);
    let forwarded_from = forwarded_from(message);
    let attachment = attachment_of(message);
    let is_unreadable = UNSUPPORTED.iter().any(|kind| message.get(kind).is_some());
    if text.trim().is_empty() && attachment.is_none() && !is_unreadable {
        return None;
    }
    // Every message in a topic "replies" to the topic's creation.
    let replied = message.get("reply_to_message").filter(|replied| replied.get("forum_topic_created").is_none());
    let (first, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    let (name, addressee) = first.split_once('@').map_or((first, None), |(name, bot)| (name, Some(bot)));
    let is_for_me = first.starts_with('/')
        && forwarded_from.is_none()
        && addressee.is_none_or(|bot| bot.eq_ignore_ascii_case(&me.username));
    let command = Command::parse(&format!("{name} {rest}")).filter(|_| is_for_me);
    let unmentioned = without_mention(&text, me).filter(|_| forwarded_from.is_none());
    let is_named = message["entities"].as_array().into_iter().flatten().any(|entity| entity["user"]["id"] == me.id);
    let is_replied_to = replied.is_some_and(|replied| replied["from"]["id"] == me.id);
    let is_addressed = is_direct
        || command.is_some()
        || is_for_me && addressee.is_some()
        || unmentioned.is_some()
        || is_named
        || is_replied_to;
    let is_person = (message.get("sender_chat").is_some() || message["from"]["is_bot"] != true)
        && message["is_automatic_forward"] != true;
    let said = Said {
        may_continue: message.get("media_group_id").is_some() || text.encode_utf16().count() >= SPLIT_LENGTH,
        message: message["message_id"].as_i64().filter(|id| *id != 0),
        quote: quote_of(message, replied, me, now),
        attachments: attachment.into_iter().collect(),
        text: unmentioned.unwrap_or(text),
        forwarded_from,
        ..Said::default()
    };
    let is_unsupported = is_unreadable && said.text.is_empty();
    let input = match command {
        _ if !(is_addressed && is_person) => Input::Chatter(Some(said).filter(|_| !is_unsupported && !is_direct)?),
        Some(command) => Input::Command(command),
        None => Input::Request(said),
    };
    let inbound = Inbound {
        room: Address::Telegram {
            chat,
            topic: message["message_thread_id"].as_i64().filter(|_| message["is_topic_message"] == true),
        },
        identity: Identity::Telegram(author),
        name: name_of(sender(message)),
        language: sender(message)["language_code"].as_str().map(Language::of_tag),
        sent: message["date"].as_i64().map(Moment::from_seconds),
        input,
    };
    Some(Read { inbound, about: replied.and_then(|replied| replied["message_id"].as_i64()), is_unsupported })
}
