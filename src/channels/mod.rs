//! The chat services. Each is one folder, and one line in `installed.rs`.

mod adapter;
mod installed;
pub mod telegram;

pub use adapter::{ChannelAdapter, registry};
pub use installed::{installed, open_engine, typed_identity};

pub use adapter::ChannelConnection;
