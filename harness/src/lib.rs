//! Circlet's decisions and their keeping: trust, policy, the store, ticks, turns, the guard, tools and model clients.
//!
//! It knows nothing of Telegram's API, HTTP routes, HTML or the terminal. Channels hand [`Engine`] an
//! [`input::Input`], and get back what to deliver.

#[macro_use]
mod macros;

mod address;
pub mod audit;
pub mod backup;
pub mod bench;
pub mod chain;
mod circle;
pub mod config;
pub mod cues;
pub mod engagement;
pub mod engine;
pub mod guard;
pub mod heap;
pub mod home;
pub mod hub;
mod identity;
pub mod input;
pub mod mask;
pub mod model;
pub mod net;
pub mod phrases;
pub mod plugins;
pub mod policy;
pub mod recall;
pub mod sandbox;
pub mod schedule;
pub mod shell;
pub mod skills;
pub mod store;
#[cfg(test)]
mod testing;
pub mod text;
pub mod time;
pub mod tools;
pub mod trust;
pub mod turn;
pub mod visibility;

mod package;

pub use address::Address;
pub use circle::{Circle, Labels};
pub use engine::Engine;
pub use home::Home;
pub use identity::Identity;

/// Runs work that may take a while but borrows too much to be sent away, and lets other tasks go on meanwhile.
fn aside<T>(work: impl FnOnce() -> T) -> T {
    use tokio::runtime::{Handle, RuntimeFlavor};
    let can_hand_over =
        Handle::try_current().is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread);
    if can_hand_over { tokio::task::block_in_place(work) } else { work() }
}
