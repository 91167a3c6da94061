//! Shows a turn at work: typing, then its text as a draft in a direct chat or as a slowly edited message in a group.

use super::api::{Failure, Method};
use super::render::Styled;
use super::writer::MessageWriter;
use anyhow::Result;
use circlet_core::ids::TurnId;
use circlet_harness::progress::{Progress, Watcher};
use serde_json::json;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};

/// How long a turn runs before "typing" is shown, and then its text. A quicker answer is simply sent.
const TYPING_AFTER: Duration = Duration::from_millis(60);
const TEXT_AFTER: Duration = Duration::from_millis(600);
const DRAFT_GAP: Duration = Duration::from_millis(800);
const GROUP_EDIT_GAP: Duration = Duration::from_secs(3);
/// Telegram shows "typing" for five seconds, and a draft for thirty.
const TYPING_LIFE: Duration = Duration::from_secs(4);
const DRAFT_LIFE: Duration = Duration::from_secs(20);

/// One turn's preview. It is locked during each call to Telegram, so that no preview arrives after the answer.
#[derive(Default)]
struct Preview {
    is_closed: bool,
    /// The group message that the answer is to replace.
    message: Option<i64>,
}

/// The turns that are being shown.
pub struct LiveAnswers {
    writer: Arc<MessageWriter>,
    streams: bool,
    live: parking_lot::Mutex<HashMap<TurnId, Arc<Mutex<Preview>>>>,
}

impl LiveAnswers {
    pub fn new(writer: Arc<MessageWriter>, streams: bool) -> Self {
        Self { writer, streams, live: Default::default() }
    }

    /// Stops showing a turn, and returns the group message that its answer is to replace.
    pub async fn close(&self, turn: TurnId) -> Option<i64> {
        let live = self.live.lock().get(&turn).cloned()?;
        let mut live = live.lock().await;
        live.is_closed = true;
        live.message
    }

    pub fn forget(&self, turn: TurnId) {
        self.live.lock().remove(&turn);
    }

    pub(super) fn show(self: Arc<Self>, chat: i64, topic: Option<i64>, turn: TurnId) -> Watcher {
        let (sender, receiver) = watch::channel(String::new());
        let live = Arc::new(Mutex::new(Preview::default()));
        self.live.lock().insert(turn, live.clone());
        let streams = self.streams;
        tokio::spawn(async move {
            self.keep_showing(chat, topic, turn, receiver, &live).await;
            if live.lock().await.message.is_none() {
                self.live.lock().retain(|_, other| !Arc::ptr_eq(other, &live));
            }
        });
        let watcher = Watcher::new(move |progress| match progress {
            Progress::Text(text) => drop(sender.send_replace(text)),
            // Only the tool's name: in a group, its arguments are not for everyone.
            Progress::Tool { tool, .. } => drop(sender.send_replace(format!("⚙️ `{tool}`"))),
            _ => {}
        });
        if streams { watcher } else { watcher.muted() }
    }

    async fn keep_showing(
        &self,
        chat: i64,
        topic: Option<i64>,
        turn: TurnId,
        mut text: watch::Receiver<String>,
        live: &Mutex<Preview>,
    ) {
        let mut pause = TYPING_AFTER;
        let mut shown = (String::new(), Instant::now());
        let mut typed = None::<Instant>;
        // The wait ends early only when the turn does.
        while timeout(pause, async { while text.changed().await.is_ok() {} }).await.is_err() {
            let mut live = live.lock().await;
            let latest = text.borrow().clone();
            if live.is_closed {
                return;
            }
            let has_news = latest != shown.0 || chat > 0 && shown.1.elapsed() > DRAFT_LIFE;
            let mut outcome = Ok(());
            if typed.is_none_or(|typed| typed.elapsed() >= TYPING_LIFE) {
                typed = Some(Instant::now());
                let params = json!({"chat_id": chat, "message_thread_id": topic, "action": "typing"});
                outcome = self.writer.api.call_within(TYPING_LIFE, Method::SendChatAction, params).await.map(drop);
            } else if has_news && !latest.is_empty() && (chat > 0 || self.writer.pacer.take(chat).await.is_ok()) {
                outcome = self.show_text(chat, topic, turn, &latest, &mut live).await;
                shown = (latest, Instant::now());
            }
            pause = match outcome {
                Err(Failure::Flood(wait)) => {
                    self.writer.pacer.hold(chat, wait);
                    wait
                }
                Err(_) => TYPING_LIFE,
                Ok(()) if live.message.is_some() => GROUP_EDIT_GAP,
                Ok(()) if !shown.0.is_empty() => DRAFT_GAP,
                Ok(()) => TEXT_AFTER,
            };
        }
    }

    async fn show_text(
        &self,
        chat: i64,
        topic: Option<i64>,
        turn: TurnId,
        text: &str,
        live: &mut Preview,
    ) -> Result<(), Failure> {
        let mut parts = Styled::markdown(text).parts().into_iter();
        if chat < 0 {
            let Some(first) = parts.next() else { return Ok(()) };
            live.message = Some(
                self.writer
                    .write(json!({"chat_id": chat, "message_thread_id": topic, "message_id": live.message}), &first)
                    .await?,
            );
        } else if let Some(last) = parts.last() {
            let params = json!({
                "chat_id": chat,
                "message_thread_id": topic,
                "draft_id": turn,
                "text": last.html,
                "parse_mode": "HTML",
            });
            self.writer.api.call_within(TYPING_LIFE, Method::SendMessageDraft, params).await?;
        }
        Ok(())
    }
}
