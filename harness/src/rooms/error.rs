//! Why something could not be done in or to a room.

use crate::quotas::NoRoom;
use circlet_core::address::Address;
use circlet_core::input::MAX_UPLOAD_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum RoomError {
    #[error("this circle cannot hand in files")]
    TakesNoFiles,
    #[error("the file is larger than {} MiB", MAX_UPLOAD_BYTES >> 20)]
    FileTooBig,
    #[error(transparent)]
    NoRoom(#[from] NoRoom),
    #[error("there is no such request")]
    NoSuchRequest,
    #[error("only an owner may do this")]
    NotAnOwner,
    #[error("{0} is no group: /whoami in a group shows its id")]
    NotAGroup(Address),
    #[error("a group is enrolled in board or insiders")]
    NoCircleToEnrolIn,
    #[error("{0} is public, so anyone could join it: make it private first")]
    PublicGroup(Address),
    #[error("{0} is not enrolled")]
    NotEnrolled(Address),
    /// Not a refusal: the store or the disk failed.
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}
