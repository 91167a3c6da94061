//! Lists and polls: who sees and changes them, and the messages that show them.

mod access;
mod editing;
mod error;
mod export;
mod in_person;
mod messages;
mod polls;
mod removal;
mod rendering;
mod service;
mod tally;

pub(crate) use access::{confirm_groups, find, find_to_change, is_within_reach, near, readers};
pub(crate) use editing::{Writer, add, clear, create, keep_as_private_as, reword, tick};
pub use error::ListError;
pub(crate) use export::csv;
pub use in_person::{ListChange, ListView, PollOption};
pub(crate) use messages::{show, show_once};
pub(crate) use polls::{NewPoll, ask, close, close_due, vote};
pub(crate) use removal::{erase_person, forget_turn, remove, undo};
pub(crate) use rendering::render;
pub use service::{Lists, NamedEntry};
pub(crate) use tally::Tally;
