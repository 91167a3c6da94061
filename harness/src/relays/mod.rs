//! What one person sends to others: messages, replies, reminders, files, polls and announcements.

mod batch;
mod directory;
mod replies;
mod reports;

pub(crate) use batch::{Batch, Heading, Words, announce, ensure_within_rate, is_welcome};
pub(crate) use directory::{Directory, is_called};
pub(crate) use replies::{relay_for, replied_to, reply};
pub(crate) use reports::settle;
