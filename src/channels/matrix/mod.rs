//! The Matrix adapter, with end-to-end encryption. Matrix's shapes end here.

mod account;
mod api;
mod cards;
mod channel;
mod config;
mod copies;
mod files;
mod invitations;
mod key_requests;
mod key_store;
mod keys;
mod messages;
mod readers;
mod receiving;
mod render;
mod rooms;
mod sealed;
mod sending;
mod setup;
mod timeline;
mod vetting;

pub use channel::Matrix;
