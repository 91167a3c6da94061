//! The Slack adapter, in Socket Mode. Slack's shapes end here.

mod api;
mod catch_up;
mod channel;
mod config;
mod envelopes;
mod messages;
mod readers;
mod receiving;
mod render;
mod sending;
mod setup;
mod workspace;

pub use channel::Slack;
