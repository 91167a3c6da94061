//! The engine: wires an installation's parts together, takes inputs in, and does a server's background work.

mod activity;
mod admission;
mod batch;
mod commands;
mod courier;
mod digests;
mod giving_up;
mod group_commands;
mod jobs;
mod lanes;
mod leaving_commands;
mod list_commands;
mod message_commands;
mod request_commands;
mod room_worker;
mod sessions;
mod state;
#[cfg(test)]
mod tests;
mod timer;
mod updates;
mod upkeep;
#[cfg(test)]
mod worlds;

pub use activity::Screen;
pub use admission::{Admission, Intake, Unadmitted};
pub use digests::Digests;
pub use sessions::TerminalTurns;
pub use state::Engine;

#[path = "../compat/engine.rs"]
mod released;
pub use released::*;
