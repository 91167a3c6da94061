//! `circlet acp`: the terminal agent for an editor, in version 1 of the Agent Client Protocol.
//!
//! The editor's own files and terminals are never used, since they would bypass the sandbox.

mod agent;
mod permission;
mod requests;
mod rpc;
mod updates;

pub use agent::run;
