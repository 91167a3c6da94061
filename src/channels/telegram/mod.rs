//! The Telegram adapter. Telegram's shapes end here.
mod api;
mod channel;
mod config;
mod ids;
mod live;
mod menu;
mod messages;
mod pace;
mod receiving;
mod render;
mod sending;
mod shared;
mod updates;
mod writer;

pub use channel::{Telegram, bot_name};
pub use config::{BOT_TOKEN_VARIABLE, PROFILE};
