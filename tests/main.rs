//! The binary, end to end, against stand-in servers on this machine.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod rig;

mod agents;
mod asking;
mod bringing;
mod channels;
mod clients;
mod extensions;
mod faults;
mod formats;
mod guard;
mod helper;
mod later;
mod limits;
mod memory;
mod messengers;
mod models;
mod person;
mod portal;
mod promises;
mod reach;
mod real_models;
mod services;
mod setup;
mod spine;
mod telegram;
mod terminal;
mod together;
mod walk_through;
