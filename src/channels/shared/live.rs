//! Shows a turn at work: typing, then its text as a draft or as a slowly edited message.

use circlet_core::address::Address;
use circlet_core::chat_id::MessageId;
use circlet_core::ids::TurnId;
use circlet_harness::channel::{Delivery, Undelivered};
use circlet_harness::progress::{Progress, Watcher};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};

/// How long a turn runs before "typing" is shown, and then its text. A quicker answer is simply sent.
const TYPING_AFTER: Duration = Duration::from_millis(60);
const TEXT_AFTER: Duration = Duration::from_millis(600);
const DRAFT_GAP: Duration = Duration::from_millis(800);
const EDIT_GAP: Duration = Duration::from_secs(3);
const AFTER_FAILURE: Duration = Duration::from_secs(4);
/// A service shows a draft for thirty seconds.
const DRAFT_LIFE: Duration = Duration::from_secs(20);

/// After a failure, the pause that the service asks for, if it names one.
pub type Showing<T> = Result<T, Option<Duration>>;

pub enum Shown {
    /// It vanishes by itself.
    Draft,
    /// The answer is to replace it.
    Message(MessageId),
    /// The chat has had too many messages just now.
    NotYet,
}

/// Where a turn is shown.
#[async_trait::async_trait]
pub trait Stage: Send + Sync {
    /// A little less than the service shows it for.
    fn typing_life(&self) -> Duration;

    async fn show_typing(&self, room: &Address) -> Showing<()>;

    /// For a service in which a message does not end it.
    async fn end_typing(&self, _room: &Address) {}

    async fn show_text(&self, room: &Address, turn: TurnId, text: &str, earlier: Option<&MessageId>) -> Showing<Shown>;
}

/// One turn's preview. It is locked during each call to the service, so that no preview arrives after the answer.
#[derive(Default)]
struct Preview {
    is_closed: bool,
    message: Option<MessageId>,
}

/// The turns that are being shown.
pub struct LiveAnswers {
    stage: Arc<dyn Stage>,
    streams: bool,
    live: parking_lot::Mutex<HashMap<TurnId, Arc<Mutex<Preview>>>>,
}

impl LiveAnswers {
    pub fn new(stage: Arc<dyn Stage>, streams: bool) -> Arc<Self> {
        Arc::new(Self { stage, streams, live: Default::default() })
    }

    /// Stops showing the turn that a post ends, and has `send` send it in place of the preview, if there is one.
    pub async fn replace<F: Future<Output = Result<(), Undelivered>>>(
        &self,
        delivery: &Delivery<'_>,
        send: impl FnOnce(Option<MessageId>) -> F,
    ) -> Result<(), Undelivered> {
        let Some(turn) = delivery.post.ends else { return send(None).await };
        let (live, mut preview) = (self.live.lock().get(&turn).cloned(), None);
        if let Some(live) = live {
            let mut live = live.lock().await;
            live.is_closed = true;
            preview = live.message.clone();
        }
        let outcome = send(preview).await;
        if !matches!(outcome, Err(Undelivered::Later(..))) {
            self.live.lock().remove(&turn);
        }
        outcome
    }

    pub fn show(self: Arc<Self>, room: &Address, turn: TurnId) -> Watcher {
        let (sender, receiver) = watch::channel(String::new());
        let live = Arc::new(Mutex::new(Preview::default()));
        self.live.lock().insert(turn, live.clone());
        let (streams, room) = (self.streams, room.clone());
        tokio::spawn(async move {
            if self.keep_showing(&room, turn, receiver, &live).await {
                self.stage.end_typing(&room).await;
            }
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

    /// Returns whether typing was shown.
    async fn keep_showing(
        &self,
        room: &Address,
        turn: TurnId,
        mut text: watch::Receiver<String>,
        live: &Mutex<Preview>,
    ) -> bool {
        let mut pause = TYPING_AFTER;
        let mut shown = (String::new(), Instant::now());
        let mut typed = None::<Instant>;
        // The wait ends early only when the turn does.
        while timeout(pause, async { while text.changed().await.is_ok() {} }).await.is_err() {
            let mut live = live.lock().await;
            let latest = text.borrow().clone();
            if live.is_closed {
                break;
            }
            let has_news = latest != shown.0 || live.message.is_none() && shown.1.elapsed() > DRAFT_LIFE;
            let mut outcome = Ok(());
            if typed.is_none_or(|typed| typed.elapsed() >= self.stage.typing_life()) {
                typed = Some(Instant::now());
                outcome = self.stage.show_typing(room).await;
            } else if has_news && !latest.is_empty() {
                let outcome_of_text = self.stage.show_text(room, turn, &latest, live.message.as_ref()).await;
                if !matches!(outcome_of_text, Ok(Shown::NotYet)) {
                    shown = (latest, Instant::now());
                }
                if let Ok(Shown::Message(message)) = &outcome_of_text {
                    live.message = Some(message.clone());
                }
                outcome = outcome_of_text.map(drop);
            }
            pause = match outcome {
                Err(asked) => asked.unwrap_or(AFTER_FAILURE),
                Ok(()) if live.message.is_some() => EDIT_GAP,
                Ok(()) if !shown.0.is_empty() => DRAFT_GAP,
                Ok(()) => TEXT_AFTER,
            };
        }
        typed.is_some()
    }
}
