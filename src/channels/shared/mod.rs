//! What more than one connector needs.

pub mod addressing;
pub mod faults;
pub mod html;
pub mod http;
pub mod live;
pub mod outgoing;
pub mod owner;
pub mod pauses;
pub mod roster;
pub mod socket;
pub mod styled;
pub mod symbols;
