//! The engine's channel: sends what is in the outbox, and answers questions about groups.

use super::Telegram;
use super::api::{Failure, Method};
use super::render::{Part, Styled};
use anyhow::{Context, Result};
use circlet_harness::engine::{Channel, Delivery, Undelivered};
use circlet_harness::store::{Button, Parcel, TurnId};
use circlet_harness::turn::Watcher;
use circlet_harness::{Address, Identity};
use serde_json::{Value, json};
use std::sync::Arc;

pub struct Sender(pub Arc<Telegram>);

#[async_trait::async_trait]
impl Channel for Sender {
    /// A channel's subscribers can read its discussion group, and a community's members can come and go.
    async fn is_public(&self, group: i64) -> Result<bool> {
        let chat = self.0.api.call(Method::GetChat, json!({"chat_id": group})).await?;
        let has = |field: &&str| !chat[*field].is_null() && chat[*field] != json!([]);
        Ok(["username", "active_usernames", "location", "linked_chat_id"].iter().any(has))
    }

    async fn member_count(&self, group: i64) -> Result<usize> {
        let count = self.0.api.call(Method::GetChatMemberCount, json!({"chat_id": group})).await?;
        Ok(count.as_u64().and_then(|count| count.checked_sub(1)).context("the member count is not a number")? as usize)
    }

    async fn is_member(&self, group: i64, person: &Identity) -> Result<bool> {
        let Identity::Telegram(user) = person else { return Ok(false) };
        match self.0.api.call(Method::GetChatMember, json!({"chat_id": group, "user_id": user})).await {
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

    async fn download(&self, handle: &str) -> Result<Vec<u8>> {
        self.0.api.download(handle).await
    }

    fn watch(&self, room: &Address, turn: TurnId) -> Watcher {
        if let Address::Telegram { chat, topic } = *room {
            self.0.clone().show(chat, topic, turn)
        } else {
            Watcher::default()
        }
    }

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered> {
        let Address::Telegram { chat, topic } = *delivery.to else {
            return Err(Undelivered::Never("it is not a Telegram chat".into()));
        };
        let outcome = self.0.deliver(chat, topic, &delivery).await;
        if let Some(turn) = delivery.post.ends.filter(|_| !matches!(outcome, Err(Undelivered::Later(..)))) {
            self.0.live.lock().remove(&turn);
        }
        outcome
    }
}

pub fn is_present(member: &Value) -> bool {
    matches!(member["status"].as_str(), Some("creator" | "administrator" | "member")) || member["is_member"] == true
}

fn keyboard(buttons: &[Button]) -> Value {
    let row: Vec<_> =
        buttons.iter().map(|button| json!({"text": button.label, "callback_data": button.press})).collect();
    json!({"inline_keyboard": row.chunks(if row.len() > 3 { 2 } else { 3 }).collect::<Vec<_>>()})
}

impl Telegram {
    /// A wait goes back to the courier, which checks the audience again after it.
    async fn turn_to_send(&self, chat: i64) -> Result<(), Undelivered> {
        self.pacer.take(chat).await.map_err(|wait| Undelivered::Later("pacing".into(), Some(wait)))
    }

    async fn deliver(&self, chat: i64, topic: Option<i64>, delivery: &Delivery<'_>) -> Result<(), Undelivered> {
        let post = delivery.post;
        let done = delivery.parts_done as usize;
        let (mut replaces, mut markup) = (None, None);
        if let Some(live) = post.ends.and_then(|turn| self.live.lock().get(&turn).cloned()) {
            let mut live = live.lock().await;
            (live.is_closed, replaces) = (true, live.message);
        }
        let styled = match &post.parcel {
            Parcel::Markdown(text) => Styled::markdown(text),
            Parcel::Plain(text) => Styled::plain(text),
            Parcel::Card { text, buttons, .. } => {
                markup = Some(keyboard(buttons));
                Styled::plain(text)
            }
            Parcel::Closing { .. } if delivery.card.is_none() => return Ok(()),
            Parcel::Closing { text, .. } => {
                replaces = delivery.card;
                Styled::plain(text)
            }
            Parcel::File { copy, name } => {
                self.turn_to_send(chat).await?;
                let bytes = tokio::fs::read(copy).await.map_err(|error| Undelivered::Never(error.to_string()))?;
                let message = match self.api.send_document(chat, topic, name, bytes.clone()).await {
                    Err(failure) if failure.says("thread not found") => {
                        self.api.send_document(chat, None, name, bytes).await?
                    }
                    outcome => outcome?,
                };
                (delivery.sent)(message, true);
                return Ok(());
            }
        };
        let parts = styled.parts();
        for (index, part) in parts.iter().enumerate().skip(done) {
            self.turn_to_send(chat).await?;
            let reply = post
                .reply_to
                .filter(|_| index == 0)
                .map(|message| json!({"message_id": message, "allow_sending_without_reply": true}));
            let params = json!({
                "chat_id": chat,
                "message_thread_id": topic,
                "message_id": replaces.filter(|_| index == 0),
                "reply_parameters": reply,
                "reply_markup": markup.as_ref().filter(|_| index + 1 == parts.len()),
            });
            (delivery.sent)(self.write(params, part).await?, index + 1 == parts.len());
        }
        Ok(())
    }

    /// Sends a part, or edits `message_id` if there is one, and mends what Telegram objects to. Returns its id.
    pub(super) async fn write(&self, mut params: Value, part: &Part) -> Result<i64, Failure> {
        params["link_preview_options"] = json!({"is_disabled": true});
        let mut is_html = part.html != part.plain;
        loop {
            (params["text"], params["parse_mode"]) =
                if is_html { (json!(part.html), json!("HTML")) } else { (json!(part.plain), Value::Null) };
            let edited = params["message_id"].as_i64();
            let mut sent = params.clone();
            if edited.is_some() {
                (sent["message_thread_id"], sent["reply_parameters"]) = (Value::Null, Value::Null);
            }
            match (
                self.api.call(if edited.is_some() { Method::EditMessageText } else { Method::SendMessage }, sent).await,
                edited,
            ) {
                (Ok(message), _) => return Ok(message["message_id"].as_i64().or(edited).unwrap_or_default()),
                (Err(failure), Some(id)) if failure.says("not modified") => return Ok(id),
                (Err(failure), _) if is_html && ["entit", "url", "empty"].iter().any(|words| failure.says(words)) => {
                    is_html = false
                }
                (Err(failure), Some(_)) if failure.says("bad request") => params["message_id"] = Value::Null,
                // The topic is gone, but its readers are the group's.
                (Err(failure), _) if failure.says("thread not found") && !params["message_thread_id"].is_null() => {
                    params["message_thread_id"] = Value::Null
                }
                (Err(failure), _) => return Err(failure),
            }
        }
    }
}
