//! Keeps sends under Telegram's rates, each chat on its own.

use crate::channels::shared::pauses::Pauses;
use parking_lot::Mutex;
use std::time::{Duration, Instant};

const DIRECT_GAP: Duration = Duration::from_secs(1);
const GROUP_GAP: Duration = Duration::from_secs(3);
const OVERALL_GAP: Duration = Duration::from_millis(35);

pub struct Pacer {
    /// Whether sends are spaced out. A pause that Telegram asks for is kept even when they are not.
    is_on: bool,
    /// When each chat may next send.
    chats: Pauses,
    /// When the next send to any chat may go.
    overall: Mutex<Instant>,
}

impl Pacer {
    pub fn new(is_on: bool) -> Self {
        Self { is_on, chats: Pauses::default(), overall: Mutex::new(Instant::now()) }
    }

    /// Takes the chat's turn to send, or says how long it is until then.
    pub async fn take(&self, chat: i64) -> Result<(), Duration> {
        if let Some(wait) = self.chats.left(&chat.to_string()) {
            return Err(wait);
        }
        if self.is_on {
            let slot = {
                let mut next = self.overall.lock();
                let slot = Instant::now().max(*next);
                *next = slot + OVERALL_GAP;
                slot
            };
            let gap = if chat < 0 { GROUP_GAP } else { DIRECT_GAP };
            self.hold(chat, slot.saturating_duration_since(Instant::now()) + gap);
            tokio::time::sleep_until(slot.into()).await;
        }
        Ok(())
    }

    pub fn hold(&self, chat: i64, wait: Duration) {
        self.chats.hold(&chat.to_string(), wait);
    }
}
