//! The Discord adapter. Discord's shapes end here.

mod api;
mod bot;
mod channel;
mod config;
mod dispatches;
mod gateway;
mod identifies;
mod interactions;
mod messages;
mod permissions;
mod readers;
mod render;
mod sending;
mod setup;

pub use channel::Discord;
