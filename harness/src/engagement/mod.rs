//! Engagements hold commands against an agreed scope. They read text, resolve no names, and are no sandbox.

mod clients;
mod rules;
mod scope;
mod service;
mod targets;

pub use rules::Engagement;
pub use scope::ScopeEntry;
pub use service::Engagements;
pub(crate) use service::{active, log_command};

#[path = "../compat/engagement.rs"]
mod released;
pub use released::*;
