//! Inbound webhooks. A signature proves who relayed a delivery, not who wrote it, so its body is an outsider's words.

mod service;
mod signature;

pub use service::{Arrival, WebhookRefusal, Webhooks};
pub use signature::Headers;
