//! One person's words on their way to another room, with the sender's name.

use crate::address::Address;
use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::{BatchId, RecordId, RelayId, RoomId};
use serde::{Deserialize, Serialize};

/// Of one message, reminder, file or poll. An announcement reaches any number.
pub const MAX_RECIPIENTS: usize = 50;

/// A room that words are meant for. Its serde shape is part of the store's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Addressee {
    pub address: Address,
    /// They are not delivered if the room's audience has fallen below this by then.
    pub least: Circle,
}

words! {
    pub enum RelayState {
        Waiting = "waiting",
        Delivered = "delivered",
        Failed = "failed",
    }
}

#[derive(Clone, Debug)]
pub struct Relay {
    pub id: RelayId,
    /// Those that were sent together share it, and are reported together.
    pub batch: BatchId,
    pub sender: Identity,
    pub room: RoomId,
    pub record: Option<RecordId>,
    pub state: RelayState,
    /// A reply to it goes back to its sender.
    pub takes_replies: bool,
    /// Its sender is told that it has arrived, and not only that it has failed.
    pub reports_arrival: bool,
}
