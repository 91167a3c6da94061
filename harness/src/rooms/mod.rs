//! Rooms: who reads them, and what may be seen from them.

mod agents;
mod audience;
mod authors;
mod census;
mod enrolment;
mod error;
mod files;
mod large_groups;
mod membership;
mod names;
mod portal_chat;
mod readership;
mod service;
mod viewers;

pub(crate) use audience::{check_audience, has_widened};
pub(crate) use authors::AuthorCheck;
pub(crate) use enrolment::{Sighting, admit, confirm_enrolment, enrol, find_arrivals};
pub use error::RoomError;
pub use files::file_link;
pub(crate) use files::{exact_file, keep_for, masked_file, read_sent_file, save_in_inbox};
pub(crate) use membership::{
    belongs_now, confirm_membership, note_joining, note_leaving, opening, service_of, set_private,
};
pub(crate) use names::{Listing, Names, group_name};
pub use portal_chat::Presentation;
pub(crate) use readership::readership;
pub use readership::{Place, Readership};
pub use service::{ConversationPage, Group, Rooms};
pub(crate) use viewers::{known_readers, resumed_viewer, viewer, viewer_of};

#[path = "../compat/rooms.rs"]
mod released;
