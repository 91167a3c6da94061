//! What a chat service must provide to be a channel. The harness knows no service by name.

mod connector;
mod profile;
mod registry;
mod shelves;
mod state;
mod update;

pub use connector::{Connector, CountsMembers, Delivery, ListsMembers, MakesRooms, ReaderLookup, Undelivered};
pub use profile::{Capabilities, Channel, ChannelProfile};
pub use registry::Channels;
pub(crate) use shelves::save;
pub use shelves::{Shelf, ShelfChange};
pub(crate) use state::status;
pub use state::{ChannelState, ChannelStatus};
pub use update::{ChatEvent, Inbound, Receipt, Update};

#[path = "../compat/channel.rs"]
pub(crate) mod released;
