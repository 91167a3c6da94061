//! Sends what is in the outbox, and shows an answer while it is written.

use super::render::{Mrkdwn, escape};
use super::workspace::{DIRECT_CHANNELS, Workspace};
use crate::channels::shared::http::{Failure, undelivered, unless_refused, words};
use crate::channels::shared::live::{LiveAnswers, Showing, Shown, Stage};
use crate::channels::shared::outgoing::{self, Piece, TextPiece};
use anyhow::{Context, Result, bail};
use circlet_core::address::Address;
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::ids::TurnId;
use circlet_core::post::Button;
use circlet_core::text;
use circlet_harness::channel::{Connector, Delivery, ReaderLookup, Undelivered};
use circlet_harness::progress::Watcher;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

const POST_GAP: Duration = Duration::from_secs(1);
const BUTTONS_IN_A_BLOCK: usize = 25;
const MAX_LABEL: usize = 36;

pub struct SlackConnector {
    workspace: Arc<Workspace>,
    live: Arc<LiveAnswers>,
}

impl SlackConnector {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self { live: LiveAnswers::new(workspace.clone(), workspace.config.stream), workspace }
    }
}

#[async_trait::async_trait]
impl Connector for SlackConnector {
    fn readers(&self) -> ReaderLookup<'_> {
        ReaderLookup::Listed(&*self.workspace)
    }

    async fn download(&self, handle: &str) -> Result<Vec<u8>> {
        self.workspace.api.download(handle).await
    }

    fn watch(&self, room: &Address, turn: TurnId) -> Watcher {
        self.live.clone().show(room, turn)
    }

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered> {
        let (delivery, workspace) = (&delivery, &self.workspace);
        let send = |preview| async move {
            let Some(piece) = outgoing::next_piece::<Mrkdwn>(delivery, preview).await? else { return Ok(()) };
            let is_last = piece.is_last();
            let sent = match piece {
                Piece::Text(text) => workspace.write(delivery.to, &text).await,
                Piece::File { name, bytes } => workspace.send_file(delivery.to, name, bytes).await,
            };
            (delivery.sent)(sent.map_err(undelivered)?, is_last);
            Ok(())
        };
        self.live.replace(delivery, send).await
    }
}

/// A section of plain text is the only way to have an edit shown as it is.
fn blocks(text: &str, buttons: &[Button]) -> Value {
    let plain = |text: &str| json!({"type": "plain_text", "text": text, "emoji": false});
    let button = |(index, Button { label, press }): (usize, &Button)| json!({"type": "button", "text": plain(&text::excerpt(label, MAX_LABEL)), "action_id": format!("press-{index}"), "value": press});
    let buttons: Vec<_> = buttons.iter().enumerate().map(button).collect();
    let rows = buttons.chunks(BUTTONS_IN_A_BLOCK).map(|row| json!({"type": "actions", "elements": row}));
    [json!({"type": "section", "text": plain(text)})].into_iter().chain(rows).collect()
}

impl Workspace {
    /// The channel and the thread.
    async fn place_of<'a>(&self, room: &'a Address) -> Result<(String, Option<&'a str>)> {
        let Address::Chat(chat) = room else { bail!(Failure::refused("channel_not_found", "")) };
        let (id, thread) = (chat.id.as_str(), chat.thread.as_ref().map(ChatId::as_str));
        if chat.is_group {
            return Ok((id.into(), thread));
        }
        if let Some(channel) = self.state().item(&DIRECT_CHANNELS, id)? {
            return Ok((channel, thread));
        }
        // With a comma, Slack would open a conversation of several.
        anyhow::ensure!(!id.contains(','), Failure::refused("user_not_found", ""));
        let opened = self.api.call("conversations.open", &json!({"users": id})).await?;
        let channel = opened["channel"]["id"].as_str().context("Slack opens no direct channel")?.to_owned();
        self.state().save(&[DIRECT_CHANNELS.put(id, &channel)]).map(|()| (channel, thread))
    }

    /// A wait goes back to the courier, which checks the readers again after it.
    async fn post_now(&self, method: &str, channel: &str, params: &Value) -> Result<Value, Failure> {
        let limit = format!("post {channel}");
        let posted = self.api.call_under(&limit, Duration::ZERO, method, params).await?;
        if self.config.pace {
            self.api.pauses.hold(&limit, POST_GAP);
        }
        Ok(posted)
    }

    async fn write(&self, room: &Address, text: &TextPiece<'_>) -> Result<MessageId> {
        let (channel, thread) = self.place_of(room).await?;
        let shown = if text.is_literal { escape(&text.part.plain) } else { text.part.marked.clone() };
        let needs_blocks = text.is_literal && (text.replaces.is_some() || !text.buttons.is_empty());
        let blocks = needs_blocks.then(|| blocks(&shown, text.buttons));
        let mut params =
            json!({"channel": channel, "text": shown, "blocks": blocks, "parse": "none", "link_names": false});
        if let Some(earlier) = &text.replaces {
            let mut edit = params.clone();
            edit["ts"] = json!(earlier);
            if unless_refused(self.api.call_under("chat.update", Duration::ZERO, "chat.update", &edit).await)?.is_some()
            {
                return Ok(earlier.clone());
            }
        }
        // Slack makes previews only of a new message's links.
        params["unfurl_links"] = json!(false);
        params["unfurl_media"] = json!(false);
        params["thread_ts"] = json!(thread);
        params["mrkdwn"] = json!(!text.is_literal);
        Ok(MessageId::new(words(&self.post_now("chat.postMessage", &channel, &params).await?["ts"])))
    }

    /// Slack does not say which message holds it, so the file's id stands for that.
    async fn send_file(&self, room: &Address, name: &str, bytes: Vec<u8>) -> Result<MessageId> {
        let (channel, thread) = self.place_of(room).await?;
        if let Some(wait) = self.api.pauses.left(&format!("post {channel}")) {
            bail!(Failure::Flood(wait));
        }
        let (method, params) = ("files.getUploadURLExternal", json!({"filename": name, "length": bytes.len()}));
        let slot = self.api.call_under(method, Duration::ZERO, method, &params).await?;
        self.api.upload(words(&slot["upload_url"]), bytes).await?;
        let params =
            json!({"files": [{"id": slot["file_id"], "title": name}], "channel_id": channel, "thread_ts": thread});
        self.post_now("files.completeUploadExternal", &channel, &params).await?;
        Ok(MessageId::new(words(&slot["file_id"])))
    }
}

#[async_trait::async_trait]
impl Stage for Workspace {
    /// Slack lets no app show that it is typing.
    fn typing_life(&self) -> Duration {
        Duration::MAX
    }

    async fn show_typing(&self, _: &Address) -> Showing<()> {
        Ok(())
    }

    async fn show_text(&self, room: &Address, _: TurnId, text: &str, earlier: Option<&MessageId>) -> Showing<Shown> {
        let Some(piece) = TextPiece::preview::<Mrkdwn>(text, earlier) else { return Ok(Shown::NotYet) };
        self.write(room, &piece).await.map(Shown::Message).map_err(|error| Failure::wait_asked(&error))
    }
}
