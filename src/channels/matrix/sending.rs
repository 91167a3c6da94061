//! Sends what is in the outbox.

use super::account::Account;
use super::cards::{self, CARDS, NUMBERS, card_key};
use super::files;
use super::render::Html;
use super::rooms::{DIRECT_ROOMS, RoomNow};
use crate::channels::shared::http::{CALL_TIMEOUT, Failure, undelivered, unless_a_step_is_refused};
use crate::channels::shared::live::{LiveAnswers, Showing, Shown, Stage};
use crate::channels::shared::outgoing::{self, Piece, TextPiece};
use anyhow::{Result, bail};
use circlet_core::address::{Address, ChatRoom};
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::ids::TurnId;
use circlet_core::post::{Button, Content, Post};
use circlet_harness::channel::{Connector, Delivery, MakesRooms, ReaderLookup, Undelivered};
use circlet_harness::progress::Watcher;
use reqwest::Method;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

const TYPING_LIFE: Duration = Duration::from_secs(20);
/// Each reaction counts against the server's limit on messages, which is usually ten at once.
const MAX_OFFERED_REACTIONS: usize = 4;

pub struct MatrixConnector {
    account: Arc<Account>,
    live: Arc<LiveAnswers>,
}

/// The room that a post goes to.
struct Target {
    id: String,
    now: RoomNow,
}

#[async_trait::async_trait]
impl Connector for MatrixConnector {
    fn readers(&self) -> ReaderLookup<'_> {
        ReaderLookup::Listed(&*self.account)
    }

    fn room_maker(&self) -> Option<&dyn MakesRooms> {
        Some(&*self.account)
    }

    async fn download(&self, handle: &str) -> Result<Vec<u8>> {
        files::download(&self.account.api, handle).await
    }

    fn watch(&self, room: &Address, turn: TurnId) -> Watcher {
        self.live.clone().show(room, turn)
    }

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered> {
        let Address::Chat(chat) = delivery.to else { return Err(Undelivered::Never("it is no Matrix room".into())) };
        let target = self.target(chat).await.map_err(undelivered)?;
        let content = with_answers(&delivery, !target.now.settings.is_encrypted);
        let delivery = Delivery { post: &Post { content, ..delivery.post.clone() }, ..delivery };
        let Some(piece) = outgoing::next_piece::<Html>(&delivery, None).await? else { return Ok(()) };
        let is_last = piece.is_last();
        let message = self.send(&target, chat.thread.as_ref(), &delivery.key, piece).await.map_err(undelivered)?;
        (delivery.sent)(message, is_last);
        Ok(())
    }
}

/// A call ends its card, so that nothing in it can pass for one of code's lines. A list reads better above its answers.
fn with_answers(delivery: &Delivery, takes_reactions: bool) -> Content {
    let mut content = delivery.post.content.clone();
    if let Content::Card { text, buttons, .. } = &mut content
        && !buttons.is_empty()
    {
        let answers = cards::answers(buttons, takes_reactions, delivery.language);
        *text =
            if delivery.post.list.is_some() { format!("{text}\n\n{answers}") } else { format!("{answers}\n\n{text}") };
    }
    content
}

fn text_content(TextPiece { part, is_literal, .. }: &TextPiece) -> Value {
    let mut content = json!({"msgtype": "m.text", "body": part.plain});
    if !is_literal && part.marked != part.plain {
        content["format"] = json!("org.matrix.custom.html");
        content["formatted_body"] = json!(part.marked);
    }
    content
}

/// It pings nobody, and asks apps to fetch no preview of its links.
fn quiet(mut content: Value) -> Value {
    content["m.mentions"] = json!({});
    content["com.beeper.linkpreviews"] = json!([]);
    content
}

fn relation(thread: Option<&ChatId>, reply_to: Option<&MessageId>) -> Option<Value> {
    let Some(root) = thread.map(ChatId::as_str) else {
        return reply_to.map(|message| json!({"m.in_reply_to": {"event_id": message}}));
    };
    let shown_under = json!({"event_id": reply_to.map_or(root, |message| &message.0)});
    Some(
        json!({"rel_type": "m.thread", "event_id": root, "is_falling_back": reply_to.is_none(), "m.in_reply_to": shown_under}),
    )
}

impl MatrixConnector {
    /// Edits count against a server's limit on messages, so an answer is sent whole.
    pub fn new(account: Arc<Account>) -> Self {
        Self { live: LiveAnswers::new(account.clone(), false), account }
    }

    async fn target(&self, chat: &ChatRoom) -> Result<Target> {
        let id = chat.id.as_str();
        if !chat.is_group {
            if self.account.keys().await?.has_changed(id).await? {
                bail!("their encryption key has changed, and no owner has accepted it");
            }
            return self.account.direct_room(id).await.map(|(id, now)| Target { id, now });
        }
        let now = RoomNow::ask_unless_public(&self.account, id).await?;
        if self.account.config.encrypted_only && !now.settings.is_encrypted {
            bail!(Failure::refused("encrypted_only", "is set, and the room is not encrypted"));
        }
        Ok(Target { id: id.into(), now })
    }

    async fn send(&self, target: &Target, thread: Option<&ChatId>, key: &str, piece: Piece<'_>) -> Result<MessageId> {
        let text = match piece {
            Piece::Text(text) => text,
            Piece::File { name, bytes } => {
                let content = files::upload(&self.account.api, name, bytes, target.now.settings.is_encrypted).await?;
                return self.send_related(target, key, quiet(content), relation(thread, None)).await;
            }
        };
        let content = quiet(text_content(&text));
        if let Some(earlier) = &text.replaces {
            let mut edit = content.clone();
            edit["m.new_content"] = content.clone();
            edit["m.relates_to"] = json!({"rel_type": "m.replace", "event_id": earlier});
            if self.send_unless_refused(target, key, &edit).await?.is_some() {
                self.note_answers(target, earlier, text.buttons)?;
                return Ok(earlier.clone());
            }
        }
        let message = self.send_related(target, key, content, relation(thread, text.reply_to)).await?;
        if !text.buttons.is_empty() {
            self.note_answers(target, &message, text.buttons)?;
            self.offer_reactions(target, key, &message, text.buttons.len());
        }
        Ok(message)
    }

    /// A relation is refused if it leads into another room, as after an upgrade. The room has its threads' readers.
    async fn send_related(
        &self,
        target: &Target,
        key: &str,
        content: Value,
        relation: Option<Value>,
    ) -> Result<MessageId> {
        if let Some(relation) = relation {
            let mut related = content.clone();
            related["m.relates_to"] = relation;
            if let Some(message) = self.send_unless_refused(target, key, &related).await? {
                return Ok(message);
            }
        }
        self.send_content(target, key, &content).await
    }

    async fn send_unless_refused(&self, target: &Target, key: &str, content: &Value) -> Result<Option<MessageId>> {
        unless_a_step_is_refused(self.send_content(target, key, content).await)
    }

    async fn send_content(&self, Target { id, now }: &Target, key: &str, content: &Value) -> Result<MessageId> {
        let api = &self.account.api;
        if !now.settings.is_encrypted {
            return Ok(MessageId(api.send_event(id, "m.room.message", key, content).await?));
        }
        let sealed = Box::pin(self.account.keys().await?.encrypt(id, now, "m.room.message", content)).await?;
        Ok(MessageId(api.send_event(id, "m.room.encrypted", key, &sealed).await?))
    }

    fn note_answers(&self, target: &Target, card: &MessageId, buttons: &[Button]) -> Result<()> {
        let key = card_key(&target.id, &card.0);
        let presses: Vec<_> = buttons.iter().take(NUMBERS.len()).map(|button| button.press.clone()).collect();
        let takes_none = presses.is_empty() || target.now.settings.is_encrypted;
        self.account.state().save(&[if takes_none { CARDS.remove(key) } else { CARDS.put(key, &presses) }])
    }

    /// So that an answer is one tap. People can add a missing one themselves.
    fn offer_reactions(&self, target: &Target, key: &str, card: &MessageId, count: usize) {
        if target.now.settings.is_encrypted || count > MAX_OFFERED_REACTIONS {
            return;
        }
        let (api, room, key, card) = (self.account.api.clone(), target.id.clone(), key.to_owned(), card.clone());
        self.account.engine.spawn(async move {
            for (index, number) in NUMBERS.iter().take(count).enumerate() {
                let content = json!({"m.relates_to": {"rel_type": "m.annotation", "event_id": card, "key": number}});
                if api.send_event(&room, "m.reaction", &format!("{key}-{index}"), &content).await.is_err() {
                    break;
                }
            }
        });
    }
}

impl Account {
    async fn set_typing(&self, room: &Address, is_typing: bool) -> Result<()> {
        let Address::Chat(ChatRoom { id, is_group, .. }) = room else { return Ok(()) };
        let room = if *is_group { Some(id.as_str().into()) } else { self.state().item(&DIRECT_ROOMS, id.as_str())? };
        let (Some(room), me) = (room, self.my_user().await?) else { return Ok(()) };
        let body = json!({"typing": is_typing, "timeout": (TYPING_LIFE.as_secs() + 5) * 1000});
        let request = || Ok(self.api.client_request(Method::PUT, &["rooms", &room, "typing", me])?.json(&body));
        Ok(self.api.send("typing", Duration::ZERO, CALL_TIMEOUT, request).await.map(drop)?)
    }
}

#[async_trait::async_trait]
impl Stage for Account {
    fn typing_life(&self) -> Duration {
        TYPING_LIFE
    }

    async fn show_typing(&self, room: &Address) -> Showing<()> {
        self.set_typing(room, true).await.map_err(|error| Failure::wait_asked(&error))
    }

    async fn end_typing(&self, room: &Address) {
        // It ends by itself a little later.
        let _ = self.set_typing(room, false).await;
    }

    async fn show_text(&self, _: &Address, _: TurnId, _: &str, _: Option<&MessageId>) -> Showing<Shown> {
        Ok(Shown::NotYet)
    }
}
