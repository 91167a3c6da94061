//! Telegram, the one channel that the released API had built in. This describes it and never calls it.

#![allow(deprecated, reason = "released items name each other")]

use super::{Capabilities, Channel, ChannelProfile, Channels};
use crate::config::{Config, TelegramConfig};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::chat_id::ChatId;
use circlet_core::identity::Identity;
use std::sync::Arc;

pub(crate) struct BuiltInTelegram;

pub(crate) const PREFIX: &str = "tg";

/// Telegram puts these in `from` for anonymous admins, channels and itself. Many people share each.
const STAND_INS: [i64; 3] = [1_087_968_824, 136_817_688, 777_000];

#[async_trait::async_trait]
impl Channel for BuiltInTelegram {
    fn profile(&self) -> ChannelProfile {
        let capabilities = Capabilities { buttons: true, edits: true, threads: true, max_length: 4096, max_press: 64 };
        ChannelProfile { prefix: PREFIX, key: TelegramConfig::KEY, title: "Telegram", capabilities }
    }

    fn check_config(&self, config: &Config) -> Result<()> {
        TelegramConfig::check(config)
    }

    fn read_user_id(&self, typed: &str) -> Result<ChatId, &'static str> {
        typed.parse::<i64>().map(ChatId::new).map_err(|_| "the numeric id that /whoami shows, never a username")
    }

    fn is_individual(&self, user: &ChatId) -> bool {
        user.as_str().parse().is_ok_and(|id: i64| id > 0 && !STAND_INS.contains(&id))
    }

    /// A released adapter stores the name itself, under `engine::BOT_NAME_KEY`.
    async fn find_account(&self, _: &Config) -> Result<Option<String>> {
        Ok(None)
    }

    fn invitation_url(&self, bot: &str, code: &str) -> String {
        format!("https://t.me/{bot}?start={code}")
    }
}

pub(crate) fn channels() -> Channels {
    Channels::new(vec![Arc::new(BuiltInTelegram)]).expect("`tg` is a channel prefix")
}

/// A direct chat has its person's number; a group's is negative.
pub(crate) fn room(chat: i64) -> Address {
    if chat > 0 { Address::direct(&Identity::chat(PREFIX, chat)) } else { Address::group(PREFIX, chat.unsigned_abs()) }
}
