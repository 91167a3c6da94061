//! Sends what is in the outbox, and answers questions about groups.

use super::api::{Api, Method};
use super::config::TelegramConfig;
use super::ids;
use super::messages::is_present;
use super::pace::Pacer;
use super::render::Html;
use super::writer::MessageWriter;
use crate::channels::shared::live::LiveAnswers;
use crate::channels::shared::outgoing::{self, Piece};
use anyhow::{Context, Result};
use circlet_core::address::Address;
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::post::Button;
use circlet_harness::channel::{Connector, CountsMembers, Delivery, ReaderLookup, Undelivered};
use circlet_harness::progress::Watcher;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct TelegramConnector {
    writer: Arc<MessageWriter>,
    live: Arc<LiveAnswers>,
    home: PathBuf,
}

#[async_trait::async_trait]
impl CountsMembers for TelegramConnector {
    /// A channel's subscribers can read its discussion group, and a community's members can come and go.
    async fn is_public(&self, group: &ChatId) -> Result<bool> {
        let chat = self.writer.api.call(Method::GetChat, json!({"chat_id": ids::group_number(group)?})).await?;
        let has = |field: &&str| !chat[*field].is_null() && chat[*field] != json!([]);
        Ok(["username", "active_usernames", "location", "linked_chat_id"].iter().any(has))
    }

    async fn member_count(&self, group: &ChatId) -> Result<usize> {
        let count =
            self.writer.api.call(Method::GetChatMemberCount, json!({"chat_id": ids::group_number(group)?})).await?;
        Ok(count.as_u64().and_then(|count| count.checked_sub(1)).context("the member count is not a number")? as usize)
    }

    async fn is_member(&self, group: &ChatId, person: &Identity) -> Result<bool> {
        let Some(user) = ids::user_number(person) else { return Ok(false) };
        match self
            .writer
            .api
            .call(Method::GetChatMember, json!({"chat_id": ids::group_number(group)?, "user_id": user}))
            .await
        {
            Ok(member) => Ok(is_present(&member)),
            // Telegram has never seen them. Were they there after all, the count would not add up.
            Err(failure)
                if ["user not found", "member not found", "participant_id_invalid", "user_id_invalid"]
                    .iter()
                    .any(|words| failure.says(words)) =>
            {
                Ok(false)
            }
            Err(failure) => Err(failure.into()),
        }
    }

    /// Only an administrator gets `chat_member` updates.
    async fn announces_changes(&self, group: &ChatId) -> Result<bool> {
        let params = json!({"chat_id": ids::group_number(group)?, "user_id": self.writer.api.bot_id()});
        Ok(self.writer.api.call(Method::GetChatMember, params).await?["status"] == "administrator")
    }
}

#[async_trait::async_trait]
impl Connector for TelegramConnector {
    fn readers(&self) -> ReaderLookup<'_> {
        ReaderLookup::Counted(self)
    }

    async fn download(&self, handle: &str) -> Result<Vec<u8>> {
        self.writer.api.download(handle, &self.home).await
    }

    fn watch(&self, room: &Address, turn: TurnId) -> Watcher {
        self.live.clone().show(room, turn)
    }

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered> {
        let Some((chat, topic)) = ids::room_numbers(delivery.to) else {
            return Err(Undelivered::Never("it is not a Telegram chat".into()));
        };
        self.live.replace(&delivery, |preview| self.send(chat, topic, &delivery, preview)).await
    }
}

fn keyboard(buttons: &[Button]) -> Value {
    let row: Vec<_> =
        buttons.iter().map(|button| json!({"text": button.label, "callback_data": button.press})).collect();
    json!({"inline_keyboard": row.chunks(if row.len() > 3 { 2 } else { 3 }).collect::<Vec<_>>()})
}

impl TelegramConnector {
    pub fn new(api: Api, config: &TelegramConfig, home: &Path) -> Self {
        let writer = Arc::new(MessageWriter { api, pacer: Pacer::new(config.pace) });
        Self { live: LiveAnswers::new(writer.clone(), config.stream), writer, home: home.into() }
    }

    /// A wait goes back to the courier, which checks the audience again after it.
    async fn turn_to_send(&self, chat: i64) -> Result<(), Undelivered> {
        self.writer.pacer.take(chat).await.map_err(|wait| Undelivered::Later("pacing".into(), Some(wait)))
    }

    async fn send(
        &self,
        chat: i64,
        topic: Option<i64>,
        delivery: &Delivery<'_>,
        preview: Option<MessageId>,
    ) -> Result<(), Undelivered> {
        let Some(piece) = outgoing::next_piece::<Html>(delivery, preview).await? else { return Ok(()) };
        self.turn_to_send(chat).await?;
        let is_last = piece.is_last();
        let message = match piece {
            Piece::File { name, bytes } => {
                match self.writer.api.send_document(chat, topic, name, bytes.clone()).await {
                    Err(failure) if failure.says("thread not found") => {
                        self.writer.api.send_document(chat, None, name, bytes).await?
                    }
                    outcome => outcome?,
                }
            }
            Piece::Text(text) => {
                let reply = text.reply_to.and_then(ids::message_number);
                let params = json!({
                    "chat_id": chat,
                    "message_thread_id": topic,
                    "message_id": text.replaces.as_ref().and_then(ids::message_number),
                    "reply_parameters": reply.map(|message| json!({"message_id": message, "allow_sending_without_reply": true})),
                    "reply_markup": (!text.buttons.is_empty()).then(|| keyboard(text.buttons)),
                });
                self.writer.write(params, &text.part).await?
            }
        };
        (delivery.sent)(MessageId::new(message), is_last);
        Ok(())
    }
}
