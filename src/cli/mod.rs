//! The command line: what it accepts, and which module answers.
mod bench;
mod bridge;
mod claude;
mod commands;
mod doctor;
mod engage;
mod extensions;
mod init;
mod later;
mod lists;
mod memory;
mod oversight;
mod people;
mod progress;
mod requests;
mod times;
pub use commands::{parse, run};
