//! The `circlet` program: channel adapters, the portal and the command line. How a decision is made is the harness's.

#[macro_use]
mod output;

mod acp;
pub mod channels;
pub mod checks;
pub mod cli;
mod http;
mod links;
mod node;
mod outside_servers;
mod portal;
pub mod serve;
mod terminal;
