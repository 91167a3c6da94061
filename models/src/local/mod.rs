//! The demo model, which runs in this process on the CPU.
mod prompt;
mod runner;
mod weights;

pub(crate) use runner::{Local, complete_config};
