//! Reads a Telegram message into an input: who really wrote it, and whether it wants an answer.

use super::{ids, shared};
use circlet_core::chat_command::ChatCommand;
use circlet_core::input::{Attachment, AttachmentSource, Input, Medium, Quote, Said};
use circlet_core::phrases::Language;
use circlet_core::time::{HOUR, Moment};
use circlet_harness::channel::{ChatEvent, Inbound};
use serde_json::Value;

/// Telegram splits a paste at 4096 characters, or at a line or word shortly before.
const SPLIT_LENGTH: usize = 3900;
const UNSUPPORTED: &[&str] = &["sticker", "game", "story", "paid_media", "invoice"];

/// The bot's own account.
#[derive(Clone)]
pub struct Me {
    pub id: i64,
    pub username: String,
}

pub fn name_of(who: &Value) -> Option<String> {
    let names: Vec<_> = ["first_name", "last_name", "title", "sender_user_name"]
        .iter()
        .filter_map(|field| who[field].as_str())
        .collect();
    (!names.is_empty()).then(|| names.join(" "))
}

/// The user who sent the message, or the chat in whose name it was sent. In that case `from` is a placeholder.
fn sender(message: &Value) -> &Value {
    message.get("sender_chat").unwrap_or(&message["from"])
}

/// The original author's name, if the message was forwarded or sent through an inline bot.
fn forwarded_from(message: &Value) -> Option<String> {
    let origin = ["forward_origin", "via_bot", "forward_date", "is_automatic_forward"]
        .iter()
        .find_map(|field| message.get(field))?;
    let named = ["sender_user", "sender_chat", "chat"].iter().find_map(|field| origin.get(field)).unwrap_or(origin);
    Some(name_of(named).unwrap_or("somebody".into()))
}

/// The message's text or caption, followed by the addresses behind its links. Other entities are ignored.
fn text_of(message: &Value) -> String {
    let entities = ["entities", "caption_entities"].iter().flat_map(|field| message[field].as_array()).flatten();
    let links = entities.filter(|entity| entity["type"] == "text_link").filter_map(|entity| entity["url"].as_str());
    let own = shared::own(message);
    let typed = ["text", "caption"].iter().filter_map(|field| message[field].as_str());
    own.as_deref().into_iter().chain(typed).chain(links).collect::<Vec<_>>().join("\n")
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
    let file = match &message[kind] {
        // A photo comes in several sizes.
        Value::Array(sizes) => sizes.iter().max_by_key(|size| size["width"].as_u64())?,
        file => file,
    };
    let medium = match kind {
        "photo" => Medium::Picture,
        "voice" | "video_note" => Medium::Voice,
        "audio" => Medium::Recording,
        _ if file["mime_type"].as_str().is_some_and(|kind| kind.starts_with("audio/")) => Medium::Recording,
        _ => Medium::Document,
    };
    let name = file["file_name"].as_str().unwrap_or(usual_name).into();
    let source = AttachmentSource::Remote(file["file_id"].as_str()?.into());
    Some(Attachment { medium, name, source, size: file["file_size"].as_u64() })
}

/// The text without its first mention of the bot, or whole if it says nothing else. `None` without a mention.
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

/// The part of another message that the sender selected to quote.
fn selected_quote(message: &Value) -> Option<String> {
    message["quote"]["text"].as_str().map(String::from)
}

fn quote_from_another_chat(message: &Value) -> Option<Quote> {
    let selected = selected_quote(message);
    if selected.is_none() && message.get("external_reply").is_none() {
        return None;
    }
    Some(Quote {
        text: selected.unwrap_or_default(),
        author: "another chat".into(),
        message: None,
        speaker: None,
        is_old_answer: false,
        may_be_hidden: false,
        attachment: None,
    })
}

fn quote_of(message: &Value, me: &Me, now: Moment) -> Option<Quote> {
    let Some(replied) = replied_to(message) else { return quote_from_another_chat(message) };
    let is_mine = replied["from"]["id"] == me.id;
    let card = shared::card(replied);
    let is_senders_own_words = forwarded_from(replied).is_none() && replied["from"]["is_bot"] != true && card.is_none();
    // In a direct chat a file is in the inbox already, but a picture is seen only in its own turn.
    let is_needed = |attachment: &Attachment| !is_mine && (!is_direct(message) || attachment.medium == Medium::Picture);
    let is_old = replied["date"].as_i64().is_some_and(|date| now.since(Moment::from_seconds(date)) > HOUR * 48);
    Some(Quote {
        text: selected_quote(message).or(card).unwrap_or_else(|| text_of(replied)),
        author: if is_mine { "you".into() } else { name_of(sender(replied)).unwrap_or_default() },
        message: ids::message(&replied["message_id"]),
        speaker: if is_senders_own_words { sender(replied)["id"].as_i64().map(ids::user) } else { None },
        attachment: attachment_of(replied).filter(is_needed),
        is_old_answer: is_mine && is_old,
        may_be_hidden: false,
    })
}

/// The message that this one replies to. Telegram marks every message in a topic as a reply to the topic's creation,
/// which does not count.
fn replied_to(message: &Value) -> Option<&Value> {
    message.get("reply_to_message").filter(|replied| replied.get("forum_topic_created").is_none())
}

fn is_direct(message: &Value) -> bool {
    message["chat"]["type"] == "private"
}

/// Whether the message is in a group, or in its author's own direct chat with the bot.
fn is_in_ordinary_chat(message: &Value, chat: i64, author: i64) -> bool {
    // With any of these fields, the chat's id may be that of an unrelated chat.
    let special_fields = ["guest_query_id", "business_connection_id", "ephemeral_message_id"];
    if special_fields.iter().any(|field| message.get(field).is_some()) || message["chat"]["type"] == "channel" {
        return false;
    }
    if is_direct(message) { chat > 0 && author == chat } else { chat <= 0 }
}

/// False for a bot's message, and for a channel's post that Telegram copied into the channel's group.
fn is_from_person(message: &Value) -> bool {
    if message["is_automatic_forward"] == true {
        return false;
    }
    message.get("sender_chat").is_some() || message["from"]["is_bot"] != true
}

/// Whether the message replies to the bot, or mentions it by a link to its account.
fn points_at_me(message: &Value, me: &Me) -> bool {
    let mut entities = message["entities"].as_array().into_iter().flatten();
    entities.any(|entity| entity["user"]["id"] == me.id)
        || replied_to(message).is_some_and(|replied| replied["from"]["id"] == me.id)
}

/// How a message's text calls on the bot.
#[derive(Default)]
struct Addressing {
    command: Option<ChatCommand>,
    /// It begins with `/anything@this_bot`, which need not be a known command.
    has_command_suffix: bool,
    /// `None` when the text does not mention the bot.
    without_mention: Option<String>,
}

impl Addressing {
    fn of(text: &str, me: &Me) -> Self {
        let mut addressing = Self { without_mention: without_mention(text, me), ..Self::default() };
        let (first_word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        if !first_word.starts_with('/') {
            return addressing;
        }
        match first_word.split_once('@') {
            None => addressing.command = ChatCommand::parse(&format!("{first_word} {rest}")),
            Some((name, bot)) if bot.eq_ignore_ascii_case(&me.username) => {
                addressing.command = ChatCommand::parse(&format!("{name} {rest}"));
                addressing.has_command_suffix = true;
            }
            // The command is for another bot.
            Some(_) => {}
        }
        addressing
    }

    fn calls_on_me(&self) -> bool {
        self.command.is_some() || self.has_command_suffix || self.without_mention.is_some()
    }
}

/// `None` for what is neither talk nor a request, such as a service message.
pub fn read(message: &Value, me: &Me, now: Moment) -> Option<ChatEvent> {
    let chat = message["chat"]["id"].as_i64()?;
    let author = sender(message)["id"].as_i64()?;
    if author == me.id || !is_in_ordinary_chat(message, chat, author) {
        return None;
    }
    let text = text_of(message);
    let (attachment, card) = (attachment_of(message), shared::card(message));
    let has_unsupported_media = UNSUPPORTED.iter().any(|kind| message.get(kind).is_some());
    if text.trim().is_empty() && attachment.is_none() && card.is_none() && !has_unsupported_media {
        return None;
    }

    let forwarded_from = forwarded_from(message);
    // A command or a mention in a forwarded text is not the sender's.
    let addressing = if forwarded_from.is_some() { Addressing::default() } else { Addressing::of(&text, me) };
    let is_addressed = is_direct(message) || addressing.calls_on_me() || points_at_me(message, me);
    let wants_answer = is_addressed && is_from_person(message);
    let is_unreadable = has_unsupported_media && text.is_empty();
    // Only readable messages in groups are kept as chatter.
    if !wants_answer && (is_unreadable || is_direct(message)) {
        return None;
    }

    let topic = if message["is_topic_message"] == true { message["message_thread_id"].as_i64() } else { None };
    let room = ids::room(chat, topic);
    let identity = ids::user(author);
    let language = sender(message)["language_code"].as_str().map(Language::of_tag);
    if is_unreadable {
        return Some(ChatEvent::Unreadable { room, from: identity, language: language.unwrap_or_default() });
    }

    let said = Said {
        may_continue: message.get("media_group_id").is_some() || text.encode_utf16().count() >= SPLIT_LENGTH,
        message: ids::message(&message["message_id"]),
        quote: quote_of(message, me, now),
        attachments: attachment.into_iter().collect(),
        text: addressing.without_mention.unwrap_or(text),
        forwarded_from,
        card,
        ..Said::default()
    };
    let input = if !wants_answer {
        Input::Chatter(said)
    } else if let Some(command) = addressing.command {
        Input::Command(command)
    } else {
        Input::Request(said)
    };
    let sent = message["date"].as_i64().map(Moment::from_seconds);
    let inbound = Inbound { room, identity, name: name_of(sender(message)), language, sent, input };
    let replies_to = replied_to(message).and_then(|replied| ids::message(&replied["message_id"]));
    Some(ChatEvent::Message { inbound: Box::new(inbound), replies_to })
}

/// An edit is only ever context: it starts no turn, and runs no command.
pub fn read_edit(message: &Value, me: &Me, now: Moment) -> Option<ChatEvent> {
    let ChatEvent::Message { mut inbound, .. } = read(message, me, now)? else { return None };
    let (Input::Request(said) | Input::Chatter(said)) = inbound.input else { return None };
    // A live location is edited every few seconds.
    if said.text.trim().is_empty() || message.get("location").is_some() {
        return None;
    }
    let Said { text, message: id, forwarded_from, .. } = said;
    inbound.input = Input::Chatter(Said { text, message: id, forwarded_from, is_edit: true, ..Said::default() });
    inbound.sent = message["edit_date"].as_i64().map(Moment::from_seconds);
    Some(ChatEvent::Message { inbound, replies_to: None })
}

/// Whether a `ChatMember` is in the chat now.
pub fn is_present(member: &Value) -> bool {
    matches!(member["status"].as_str(), Some("creator" | "administrator" | "member")) || member["is_member"] == true
}
