//! Rooms: who reads them, and what may be seen from them.

mod agents;
mod audience;
mod authors;
mod files;
mod membership;
mod names;
mod service;
mod viewers;

pub(crate) use audience::check_audience;
pub(crate) use authors::AuthorCheck;
pub use files::file_link;
pub(crate) use files::{exact_file, keep_for, masked_file, save_in_inbox};
pub(crate) use membership::{confirm_membership, note_joining, note_leaving};
pub(crate) use names::{Listing, Names, group_name};
pub use service::{ConversationPage, RoomError, Rooms};
pub(crate) use viewers::{known_readers, resumed_viewer, viewer, viewer_of};

#[path = "../compat/rooms.rs"]
mod released;
