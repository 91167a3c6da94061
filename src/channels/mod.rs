//! The chat services. Each is one folder, and one line in `installed.rs`.

mod adapter;
mod discord;
mod installed;
mod matrix;
mod setup;
mod shared;
mod slack;
pub mod telegram;

pub use adapter::{ChannelAdapter, ChannelConnection, registry};
pub use installed::{installed, open_engine, typed_identity, typed_prefix};
pub use setup::{Answers, Question, Settings, Setup};
pub(crate) use shared::owner::how_to_use;
