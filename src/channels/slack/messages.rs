//! Reads a Slack message into an input: who really wrote it, and whether it wants an answer.

use super::config::{group, identity, room_of};
use super::render::typed;
use super::workspace::{Me, Workspace};
use crate::channels::shared::addressing;
use crate::channels::shared::http::{items, words};
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::input::{Attachment, AttachmentSource, Quote, Said};
use circlet_core::phrases::Language;
use circlet_core::time::Moment;
use circlet_harness::channel::{ChatEvent, Inbound, Update};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// An envelope must be acknowledged within three seconds, so it does without what takes longer than this to ask.
const PATIENCE: Duration = Duration::from_millis(700);
const MAX_DESCRIBED: usize = 10_000;
/// The subtypes that are a person's own message.
const SPOKEN: [&str; 4] = ["", "file_share", "thread_broadcast", "me_message"];

/// A message's `ts`, in microseconds. It is its id too.
pub fn micros(ts: &Value) -> Option<i64> {
    let (seconds, fraction) = words(ts).split_once('.')?;
    i64::from(seconds.parse::<u32>().ok()?)
        .checked_mul(1_000_000)?
        .checked_add(format!("{fraction:0<6}").get(..6)?.parse().ok()?)
}

pub fn spelled(micros: i64) -> String {
    format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000)
}

/// What Slack says of a user or a channel.
#[derive(Clone, Default)]
pub struct Description {
    pub name: Option<String>,
    pub language: Option<Language>,
    pub is_bot: bool,
    pub is_guest: bool,
}

pub struct MessageReader {
    workspace: Arc<Workspace>,
    described: Mutex<HashMap<String, Description>>,
}

fn is_of_an_app(message: &Value) -> bool {
    ["bot_id", "bot_profile"].iter().any(|key| !message[key].is_null()) || message["user"] == "USLACKBOT"
}

fn attachment_of(file: &Value) -> Option<Attachment> {
    let address = file["url_private_download"].as_str().or(file["url_private"].as_str())?;
    Some(Attachment {
        medium: addressing::medium_of(words(&file["mimetype"]), file["subtype"] == "slack_audio"),
        name: file["name"].as_str().unwrap_or("file").into(),
        source: AttachmentSource::Remote(address.into()),
        size: file["size"].as_u64(),
    })
}

/// A message that the sender has passed on, or linked to. Previews of other sites are left out.
fn shared_in(message: &Value) -> Option<Quote> {
    let is_message = |shared: &&Value| shared["is_share"] == true || shared["is_msg_unfurl"] == true;
    let shared: Vec<_> = items(&message["attachments"]).iter().filter(is_message).collect();
    Some(Quote {
        author: shared.first()?["author_name"].as_str().unwrap_or("another chat").into(),
        text: shared.iter().map(|shared| typed(words(&shared["text"]))).collect::<Vec<_>>().join("\n"),
        attachment: shared.iter().flat_map(|shared| items(&shared["files"])).find_map(attachment_of),
        message: None,
        speaker: None,
        is_old_answer: false,
        may_be_hidden: false,
    })
}

impl MessageReader {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self { workspace, described: Mutex::default() }
    }

    async fn ask(&self, method: &str, params: Value) -> Option<Value> {
        tokio::time::timeout(PATIENCE, self.workspace.api.call_under(method, Duration::ZERO, method, &params))
            .await
            .ok()?
            .ok()
    }

    pub fn forget(&self, id: &str) {
        self.described.lock().remove(id);
    }

    async fn describe(&self, id: &str, find: impl Future<Output = Option<Description>>) -> Description {
        if let Some(known) = self.described.lock().get(id) {
            return known.clone();
        }
        let Some(found) = find.await else { return Description::default() };
        let mut described = self.described.lock();
        if described.len() >= MAX_DESCRIBED {
            described.clear();
        }
        described.entry(id.into()).or_insert(found).clone()
    }

    pub async fn user(&self, id: &str) -> Description {
        let find = async {
            let user = &self.ask("users.info", json!({"user": id, "include_locale": true})).await?["user"];
            let names = [&user["profile"]["display_name"], &user["real_name"], &user["name"]].map(words);
            Some(Description {
                name: names.into_iter().find(|name| !name.is_empty()).map(String::from),
                language: user["locale"].as_str().map(Language::of_tag),
                is_bot: user["is_bot"] == true,
                is_guest: user["is_restricted"] == true || user["is_ultra_restricted"] == true,
            })
        };
        self.describe(id, find).await
    }

    async fn title(&self, channel: &str) -> Option<ChatEvent> {
        let find = async {
            let about = self.ask("conversations.info", json!({"channel": channel})).await?;
            Some(Description {
                name: about["channel"]["name"].as_str().map(|name| format!("#{name}")),
                ..Description::default()
            })
        };
        let title = if channel.starts_with('D') { None } else { self.describe(channel, find).await.name };
        Some(ChatEvent::Titled { group: group(channel), title: title? })
    }

    /// `None` for what is no person's message.
    pub async fn read(&self, channel: &str, event: &Value, me: &Me) -> Option<Update> {
        let is_edit = event["subtype"] == "message_changed";
        let message = if is_edit { &event["message"] } else { event };
        let (Some(user), Some(sent)) = (message["user"].as_str(), micros(&message["ts"])) else { return None };
        let is_spoken = SPOKEN.contains(&words(&message["subtype"])) && (!is_edit || message["edited"].is_object());
        if !is_spoken || is_of_an_app(message) || user == me.user || channel.is_empty() {
            return None;
        }
        let (Description { name, language, is_bot, .. }, title) = tokio::join!(self.user(user), self.title(channel));
        let thread = message["thread_ts"].as_str().filter(|root| message["ts"] != *root);
        let (room, mention) = (room_of(channel, user).in_thread(thread.map(ChatId::new)), format!("<@{}>", me.user));
        let mut said = Said {
            message: Some(MessageId::new(words(&message["ts"]))),
            attachments: items(&message["files"]).iter().filter_map(attachment_of).collect(),
            quote: shared_in(message),
            ..Said::text(typed(&addressing::without(&mention, words(&message["text"]))))
        };
        if is_bot || said.text.trim().is_empty() && said.attachments.is_empty() && said.quote.is_none() {
            return None;
        }
        let is_addressed = room.person().is_some()
            || words(&message["text"]).contains(&mention)
            || message["parent_user_id"] == *me.user;
        // A thread is a conversation of its own, so a request in it needs the message that it hangs from.
        if let Some(root) = thread.filter(|_| is_addressed && !is_edit && said.quote.is_none()) {
            said.quote = self.root_of(channel, root, me).await;
        }
        let input = if is_edit { addressing::edit_of(said) } else { addressing::input_of(said, is_addressed) };
        let inbound = Box::new(Inbound {
            room,
            identity: identity(user),
            name,
            language,
            sent: Some(Moment(sent / 1000)),
            input,
        });
        let said = ChatEvent::Message { inbound, replies_to: thread.filter(|_| !is_edit).map(MessageId::new) };
        // A mention comes as two events, and again when history is read.
        let key = format!("{channel} {sent} {}", if is_edit { words(&message["edited"]["ts"]) } else { "" });
        Some(Update { key, events: title.into_iter().chain([said]).collect() })
    }

    async fn root_of(&self, channel: &str, root: &str, me: &Me) -> Option<Quote> {
        let thread = self.ask("conversations.replies", json!({"channel": channel, "ts": root, "limit": 1})).await?;
        let message = items(&thread["messages"]).first().filter(|message| message["ts"] == root)?;
        let (user, is_mine) = (words(&message["user"]), message["user"] == *me.user);
        let is_a_persons = !is_mine && !is_of_an_app(message) && !user.is_empty();
        let name = if is_a_persons { self.user(user).await.name } else { None };
        Some(Quote {
            text: typed(words(&message["text"])),
            author: if is_mine { "you".into() } else { name.unwrap_or("somebody".into()) },
            message: Some(MessageId::new(root)),
            speaker: is_a_persons.then(|| identity(user)),
            is_old_answer: false,
            may_be_hidden: false,
            attachment: items(&message["files"]).iter().find_map(attachment_of).filter(|_| !is_mine),
        })
    }
}
