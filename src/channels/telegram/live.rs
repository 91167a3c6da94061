//! Shows a turn's text as a draft in a direct chat, and as an edited message in a group.

use super::api::{Failure, Method};
use super::ids;
use super::render::Html;
use super::writer::MessageWriter;
use crate::channels::shared::live::{Showing, Shown, Stage};
use crate::channels::shared::styled::Styled;
use circlet_core::address::Address;
use circlet_core::chat_id::MessageId;
use circlet_core::ids::TurnId;
use serde_json::json;
use std::time::Duration;

/// Telegram shows "typing" for five seconds.
const TYPING_LIFE: Duration = Duration::from_secs(4);

impl MessageWriter {
    fn pause_after(&self, chat: i64, failure: Failure) -> Option<Duration> {
        let Failure::Flood(wait) = failure else { return None };
        self.pacer.hold(chat, wait);
        Some(wait)
    }
}

#[async_trait::async_trait]
impl Stage for MessageWriter {
    fn typing_life(&self) -> Duration {
        TYPING_LIFE
    }

    async fn show_typing(&self, room: &Address) -> Showing<()> {
        let (chat, topic) = ids::room_numbers(room).ok_or(None)?;
        let params = json!({"chat_id": chat, "message_thread_id": topic, "action": "typing"});
        let outcome = self.api.call_within(TYPING_LIFE, Method::SendChatAction, params).await;
        outcome.map(drop).map_err(|failure| self.pause_after(chat, failure))
    }

    async fn show_text(&self, room: &Address, turn: TurnId, text: &str, earlier: Option<&MessageId>) -> Showing<Shown> {
        let (chat, topic) = ids::room_numbers(room).ok_or(None)?;
        let parts = Styled::markdown(text).parts::<Html>();
        let outcome = match (parts.first(), parts.last()) {
            (_, Some(last)) if chat > 0 => {
                let params = json!({
                    "chat_id": chat,
                    "message_thread_id": topic,
                    "draft_id": turn,
                    "text": last.marked,
                    "parse_mode": "HTML",
                });
                self.api.call_within(TYPING_LIFE, Method::SendMessageDraft, params).await.map(|_| Shown::Draft)
            }
            (Some(first), _) if self.pacer.take(chat).await.is_ok() => {
                let earlier = earlier.and_then(ids::message_number);
                let params = json!({"chat_id": chat, "message_thread_id": topic, "message_id": earlier});
                self.write(params, first).await.map(|message| Shown::Message(MessageId::new(message)))
            }
            _ => Ok(Shown::NotYet),
        };
        outcome.map_err(|failure| self.pause_after(chat, failure))
    }
}
