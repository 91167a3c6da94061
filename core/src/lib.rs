//! Circlet's values and rules: ids, labels, the policy, who sees what, the guard's decision and the stored types.
//!
//! Nothing here does I/O or reads the clock. The time, and all that was looked up, are handed in.

#[macro_use]
mod macros;

#[cfg(any(test, feature = "testing"))]
pub mod testing;

pub mod address;
pub mod allowance;
pub mod authorship;
pub mod chain_head;
pub mod chat_command;
pub mod chat_id;
pub mod checkpoint;
pub mod circle;
pub mod decider;
pub mod extension;
pub mod file_label;
pub mod grant;
pub mod guard;
pub mod identity;
pub mod ids;
pub mod input;
pub mod job;
pub mod labelled;
pub mod labels;
pub mod links;
pub mod list;
pub mod mask;
pub mod message;
pub mod pass;
pub mod person;
pub mod phrases;
pub mod plan;
pub mod policy;
pub mod post;
pub mod quota;
pub mod record;
pub mod relay;
pub mod release;
pub mod request;
pub mod room;
pub mod rule;
pub mod schedule;
pub mod size;
pub mod task;
pub mod text;
pub mod time;
pub mod toml_file;
pub mod turn_log;
pub mod usage;
pub mod visibility;
pub mod web_address;
