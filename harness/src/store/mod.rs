//! The SQLite store: the only source of truth, and all that a server and the command line share.
//!
//! A commit survives a kill. [`Store::sync`] makes all commits so far survive a power cut, so many can share one.

#[macro_use]
mod column;

pub mod chains;
pub mod changes;
mod db;
pub mod decisions;
pub mod departures;
pub mod enrolments;
pub mod entries;
pub mod extensions;
pub mod file_labels;
pub mod grants;
pub mod inbox;
pub mod jobs;
pub mod links;
pub mod lists;
pub(crate) mod logins;
pub mod meta;
pub mod movements;
pub mod mutes;
pub(crate) mod nodes;
pub mod notes;
mod opening;
pub mod outbox;
pub mod passes;
pub mod people;
pub(crate) mod portal_posts;
pub(crate) mod quotas;
pub mod records;
pub mod relays;
pub mod requests;
pub mod rooms;
pub(crate) mod roster;
#[cfg(test)]
mod shapes;
pub mod shown;
pub mod tasks;
pub mod tool_pins;
pub mod turns;
mod unopened;
pub mod usage;
mod wake;

pub(crate) use db::is_passing;
pub use db::{Db, Store, is_fault};
pub use inbox::QueuedInput;
pub use outbox::Outgoing;
pub(crate) use unopened::{format_of, records_since};
pub use wake::Wake;

pub(crate) mod channel_items;
pub(crate) mod known_keys;
#[path = "../compat/store.rs"]
mod released;
pub use released::*;
