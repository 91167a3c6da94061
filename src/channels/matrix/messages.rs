//! Reads a Matrix message into an input: what its sender wrote themselves, and whether it wants an answer.

use super::account::Account;
use super::config::identity;
use super::files::attachment_of;
use super::keys::Opened;
use crate::channels::shared::addressing;
use crate::channels::shared::http::{items, unless_refused, words};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::input::{Medium, Quote, Said};
use circlet_core::time::{HOUR, Moment};
use circlet_harness::channel::{ChatEvent, Inbound};
use parking_lot::Mutex;
use serde_json::Value;
use std::collections::HashMap;

const MAX_NAMES: usize = 5000;

/// People's display names, by room and user. They are only ever shown.
#[derive(Default)]
pub struct Names(Mutex<HashMap<(String, String), Option<String>>>);

impl Names {
    pub fn forget(&self, room: &str, user: &str) {
        self.0.lock().remove(&(room.into(), user.into()));
    }

    async fn of(&self, account: &Account, room: &str, user: &str) -> Option<String> {
        let key = (room.to_owned(), user.to_owned());
        if let Some(name) = self.0.lock().get(&key) {
            return name.clone();
        }
        let member =
            unless_refused(account.api.get(&["rooms", room, "state", "m.room.member", user], &[]).await).ok()?;
        let name =
            member.and_then(|member| Some(circlet_core::text::excerpt(member.json()["displayname"].as_str()?, 128)));
        let mut names = self.0.lock();
        if names.len() >= MAX_NAMES {
            names.clear();
        }
        names.insert(key, name.clone());
        name
    }
}

pub struct MessageReader<'a> {
    pub account: &'a Account,
    pub names: &'a Names,
    pub room: &'a str,
    pub address: &'a Address,
    pub is_encrypted: bool,
    pub hidden_until: Option<Moment>,
    /// It does without a message that is replied to, if the server fails to give it.
    pub is_impatient: bool,
}

/// A file's body is its name, unless it has a `filename` too.
fn text_of(content: &Value) -> String {
    let body = words(&content["body"]);
    match words(&content["msgtype"]) {
        "m.location" => format!("{body}\n{}", words(&content["geo_uri"])),
        "m.text" | "m.emote" | "m.notice" => without_quotation(content, body).into(),
        _ if content["filename"].as_str().is_some_and(|name| name != body) => body.into(),
        _ => String::new(),
    }
}

/// Older apps begin a reply with the words that it answers, which are not its sender's.
fn without_quotation<'a>(content: &Value, body: &'a str) -> &'a str {
    let mut rest = body;
    if content["m.relates_to"]["m.in_reply_to"].is_object() && (body.starts_with("> <") || body.starts_with("> * <")) {
        while rest.starts_with('>') {
            rest = rest.split_once('\n').map_or("", |(_, rest)| rest);
        }
    }
    rest.trim_start_matches('\n')
}

fn time_of(event: &Value) -> Option<Moment> {
    event["origin_server_ts"].as_i64().map(|millis| Moment(millis.clamp(0, 1 << 45)))
}

impl MessageReader<'_> {
    /// `None` for what is neither talk nor a request. A notice is a bot's, and is neither.
    pub async fn read(&self, event: &Value) -> Result<Option<ChatEvent>> {
        let (content, sender) = (&event["content"], words(&event["sender"]));
        let (relation, is_direct) = (&content["m.relates_to"], self.address.person().is_some());
        let related = relation["event_id"].as_str().filter(|id| id.starts_with('$') && id.len() <= 255);
        let thread = related.filter(|_| relation["rel_type"] == "m.thread");
        let (room, from) = (self.address.clone().in_thread(thread.map(ChatId::new)), identity(sender));
        if content["msgtype"] == "m.notice" {
            return Ok(None);
        }
        let name = self.names.of(self.account, self.room, sender).await;
        let inbound = |input| {
            Box::new(Inbound {
                room: room.clone(),
                identity: from.clone(),
                name,
                language: None,
                sent: time_of(event),
                input,
            })
        };
        if relation["rel_type"] == "m.replace" {
            let said = Said { message: related.map(MessageId::new), ..Said::text(text_of(&content["m.new_content"])) };
            let is_empty = said.text.trim().is_empty();
            return Ok((!is_empty)
                .then(|| ChatEvent::Message { inbound: inbound(addressing::edit_of(said)), replies_to: None }));
        }
        let (text, attachment) = (text_of(content), attachment_of(content));
        if text.trim().is_empty() && attachment.is_none() {
            let is_unreadable = is_direct && content["body"].is_string();
            let language = self.account.engine.people.get(&from)?.language();
            return Ok(is_unreadable.then_some(ChatEvent::Unreadable { room, from, language }));
        }

        // In a thread, a reply that only stands in for apps without threads is none.
        let replied = relation["m.in_reply_to"]["event_id"].as_str().filter(|_| relation["is_falling_back"] != true);
        let quoted = self
            .fetch(replied.or(thread))
            .await
            .or_else(|error| if self.is_impatient { Ok(None) } else { Err(error) })?;
        let me = self.account.my_user().await?;
        let is_mentioned = match content.get("m.mentions") {
            Some(mentions) => items(&mentions["user_ids"]).iter().any(|user| user == me),
            None => text.contains(me) || words(&content["formatted_body"]).contains(&format!("matrix.to/#/{me}")),
        };
        let is_addressed = is_direct || is_mentioned || quoted.as_ref().is_some_and(|quoted| quoted["sender"] == me);
        // A thread is a conversation of its own, so its first request needs the message that it hangs from.
        let needs_quote = replied.is_some() || is_addressed && !self.account.engine.rooms.exists(&room)?;
        let quote = match quoted.filter(|_| needs_quote) {
            Some(quoted) => Some(self.quote_of(&quoted, me).await?),
            None => None,
        };
        let said = Said {
            text: if is_mentioned { self.without_mention(text, me).await? } else { text },
            message: event["event_id"].as_str().map(MessageId::new),
            attachments: Vec::from_iter(attachment),
            quote,
            ..Said::default()
        };
        let inbound = inbound(addressing::input_of(said, is_addressed));
        Ok(Some(ChatEvent::Message { inbound, replies_to: replied.or(thread).map(MessageId::new) }))
    }

    /// A mention stands in the text as the user's id, or as their name.
    async fn without_mention(&self, text: String, me: &str) -> Result<String> {
        let name = self.names.of(self.account, self.room, me).await;
        Ok(match name.filter(|name| text.starts_with(name) && !text.contains(me)) {
            Some(name) => addressing::without(&name, &text),
            None => addressing::without(me, &text),
        })
    }

    /// An earlier event of this room, unless it cannot be read or is not surely its sender's.
    async fn fetch(&self, id: Option<&str>) -> Result<Option<Value>> {
        let Some(id) = id.filter(|id| id.starts_with('$') && id.len() <= 255) else { return Ok(None) };
        let answer = unless_refused(self.account.api.get(&["rooms", self.room, "event", id], &[]).await)?;
        let Some(event) = answer.map(|answer| answer.json()) else { return Ok(None) };
        if event["type"] != "m.room.encrypted" {
            return Ok(Some(event).filter(|event| !self.is_encrypted && event["sender"].is_string()));
        }
        match Box::pin(self.account.keys().await?.decrypt(self.room, &event)).await? {
            Opened::Event(event) => Ok(Some(event)),
            Opened::Locked | Opened::Untrusted(_) | Opened::Malformed => Ok(None),
        }
    }

    async fn quote_of(&self, quoted: &Value, me: &str) -> Result<Quote> {
        let (content, sender) = (&quoted["content"], words(&quoted["sender"]));
        let is_mine = sender == me;
        // In a direct chat a file is in the inbox already, but a picture is seen only in its own turn.
        let is_needed = |medium| !is_mine && (self.address.person().is_none() || medium == Medium::Picture);
        let name = self.names.of(self.account, self.room, sender).await;
        Ok(Quote {
            text: text_of(content),
            author: if is_mine { "you".into() } else { name.unwrap_or(sender.into()) },
            message: quoted["event_id"].as_str().map(MessageId::new),
            speaker: (!is_mine && content["msgtype"] != "m.notice").then(|| identity(sender)),
            is_old_answer: is_mine
                && time_of(quoted).is_some_and(|time| self.account.engine.clock.now().since(time) > HOUR * 48),
            may_be_hidden: self.hidden_until.is_some_and(|until| time_of(quoted).is_none_or(|time| time <= until)),
            attachment: attachment_of(content).filter(|attachment| is_needed(attachment.medium)),
        })
    }
}
