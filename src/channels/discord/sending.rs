//! Sends what is in the outbox, and shows an answer while it is written.

use super::bot::{Bot, DIRECT_CHANNELS, LAST};
use super::config::{Snowflake, number};
use super::render::Markdown;
use crate::channels::shared::http::{self, Failure, undelivered, unless_refused, words};
use crate::channels::shared::live::{LiveAnswers, Showing, Shown, Stage};
use crate::channels::shared::outgoing::{self, Piece, TextPiece};
use crate::channels::shared::pauses::LOOKUP_PATIENCE;
use anyhow::{Context, Result, bail};
use axum::body::Bytes;
use circlet_core::address::Address;
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::ids::TurnId;
use circlet_core::post::Button;
use circlet_core::text;
use circlet_harness::channel::{Connector, Delivery, ReaderLookup, Undelivered};
use circlet_harness::progress::Watcher;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

/// A message's flag.
const NO_EMBEDS: u32 = 1 << 2;
const BUTTONS_IN_A_ROW: usize = 5;
const MAX_ROWS: usize = 5;
const MAX_LABEL: usize = 39;
const NONCE_LENGTH: usize = 25;

pub struct DiscordConnector {
    bot: Arc<Bot>,
    live: Arc<LiveAnswers>,
}

impl DiscordConnector {
    pub fn new(bot: Arc<Bot>, streams: bool) -> Self {
        Self { live: LiveAnswers::new(bot.clone(), streams), bot }
    }
}

#[async_trait::async_trait]
impl Connector for DiscordConnector {
    fn readers(&self) -> ReaderLookup<'_> {
        ReaderLookup::Listed(&*self.bot)
    }

    /// The address is signed, so it needs no token.
    async fn download(&self, handle: &str) -> Result<Vec<u8>> {
        let address = self.bot.api.own_address(handle)?;
        http::download(http::client(&address)?.get(address)).await
    }

    fn watch(&self, room: &Address, turn: TurnId) -> Watcher {
        self.live.clone().show(room, turn)
    }

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered> {
        let (delivery, bot) = (&delivery, &self.bot);
        let send = |preview| async move {
            let Some(piece) = outgoing::next_piece::<Markdown>(delivery, preview).await? else { return Ok(()) };
            let is_last = piece.is_last();
            let sent = match piece {
                Piece::Text(text) => bot.write(delivery.to, &text, Some(&delivery.key)).await,
                Piece::File { name, bytes } => bot.send_file(delivery.to, name, bytes.into(), &delivery.key).await,
            };
            (delivery.sent)(sent.map_err(undelivered)?, is_last);
            Ok(())
        };
        self.live.replace(delivery, send).await
    }
}

/// A message that pings nobody and shows no preview of its links.
pub fn quiet(content: &str) -> Value {
    json!({"content": content, "allowed_mentions": {"parse": []}, "flags": NO_EMBEDS})
}

/// For a few minutes, Discord answers a repeat with the message that it has already.
fn only_once(message: &mut Value, key: &str) {
    message["nonce"] = json!(text::sha256(key)[..NONCE_LENGTH]);
    message["enforce_nonce"] = json!(true);
}

fn rows(buttons: &[Button]) -> Value {
    let button = |Button { label, press }: &Button| json!({"type": 2, "style": 2, "label": text::excerpt(label, MAX_LABEL), "custom_id": press});
    let row = |row: &[Button]| json!({"type": 1, "components": row.iter().map(button).collect::<Value>()});
    buttons.chunks(BUTTONS_IN_A_ROW).take(MAX_ROWS).map(row).collect()
}

impl Bot {
    async fn channel_of(&self, room: &Address) -> Result<Snowflake> {
        let Address::Chat(chat) = room else { bail!(Failure::refused("", "it is no Discord channel")) };
        let read = |id: &ChatId| {
            id.as_str().parse::<Snowflake>().map_err(|_| Failure::refused("", "it is no Discord channel"))
        };
        if chat.is_group {
            return Ok(read(chat.thread.as_ref().unwrap_or(&chat.id))?);
        }
        let (user, state) = (read(&chat.id)?.to_string(), self.state());
        if let Some(channel) = state.item(&DIRECT_CHANNELS, &user)? {
            return Ok(channel);
        }
        let body = json!({"recipient_id": user});
        let opened =
            self.api.call(Method::POST, "users/@me/channels", LOOKUP_PATIENCE, |request| request.json(&body)).await?;
        let channel = number(&opened["id"]).context("Discord opens no direct channel")?;
        // Only a known channel is read after a gap, and they may answer here.
        let known = state.item(&LAST, "")?.map(|overall| LAST.put(channel, &overall));
        state
            .save(&known.into_iter().chain([DIRECT_CHANNELS.put(user, &channel)]).collect::<Vec<_>>())
            .map(|()| channel)
    }

    async fn write(&self, room: &Address, text: &TextPiece<'_>, key: Option<&str>) -> Result<MessageId> {
        let (path, mut message) =
            (format!("channels/{}/messages", self.channel_of(room).await?), quiet(&text.part.marked));
        message["components"] = rows(text.buttons);
        if let Some(earlier) = text.replaces.as_ref().and_then(|earlier| earlier.0.parse::<Snowflake>().ok())
            && unless_refused(self.api.send_now(Method::PATCH, &format!("{path}/{earlier}"), &message).await)?.is_some()
        {
            return Ok(MessageId::new(earlier));
        }
        if let Some(key) = key {
            only_once(&mut message, key);
        }
        // A reply takes the right to read history, which a channel may withhold.
        if let Some(replied) = text.reply_to {
            let mut reply = message.clone();
            reply["message_reference"] = json!({"message_id": replied, "fail_if_not_exists": false});
            if let Some(sent) = unless_refused(self.api.send_now(Method::POST, &path, &reply).await)? {
                return Ok(MessageId::new(words(&sent["id"])));
            }
        }
        Ok(MessageId::new(words(&self.api.send_now(Method::POST, &path, &message).await?["id"])))
    }

    async fn send_file(&self, room: &Address, name: &str, bytes: Bytes, key: &str) -> Result<MessageId> {
        let (path, mut message) = (format!("channels/{}/messages", self.channel_of(room).await?), quiet(""));
        message["attachments"] = json!([{"id": "0", "filename": name}]);
        only_once(&mut message, key);
        let form = || {
            let file = Part::stream_with_length(bytes.clone(), bytes.len() as u64).file_name(name.to_owned());
            Form::new().text("payload_json", message.to_string()).part("files[0]", file)
        };
        let sent = self.api.call(Method::POST, &path, Duration::ZERO, |request| request.multipart(form())).await?;
        Ok(MessageId::new(words(&sent["id"])))
    }
}

#[async_trait::async_trait]
impl Stage for Bot {
    fn typing_life(&self) -> Duration {
        Duration::from_secs(9)
    }

    async fn show_typing(&self, room: &Address) -> Showing<()> {
        let path = format!("channels/{}/typing", self.channel_of(room).await.map_err(|_| None)?);
        let typing = tokio::time::timeout(self.typing_life(), self.api.send_now(Method::POST, &path, &json!({}))).await;
        typing.map_err(|_| None)?.map(drop).map_err(|failure| Failure::wait_asked(&failure.into()))
    }

    async fn show_text(&self, room: &Address, _: TurnId, text: &str, earlier: Option<&MessageId>) -> Showing<Shown> {
        let Some(piece) = TextPiece::preview::<Markdown>(text, earlier) else { return Ok(Shown::NotYet) };
        self.write(room, &piece, None).await.map(Shown::Message).map_err(|error| Failure::wait_asked(&error))
    }
}
