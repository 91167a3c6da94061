//! Work that a commit has left for the server.

use circlet_core::ids::RoomId;
use circlet_core::input::Lane;

/// Work that a commit has left for the server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Wake {
    Inbox(RoomId, Lane),
    Outbox(RoomId),
    Jobs(String),
    Timer,
    Digests,
    Chains,
    Records,
    Upkeep,
    /// Something that a portal page shows has changed in this room, or among the approvals.
    Screen(Option<RoomId>),
    /// Another process has written.
    Everything,
}
