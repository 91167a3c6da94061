//! Chat models: one request type, five providers, retries and the limit on calls. Nothing here knows of rights.

mod anthropic;
mod cache;
mod client;
mod discover;
mod effort;
mod encode;
mod fault;
mod gate;
pub mod hub;
pub mod hygiene;
mod local;
mod meter;
pub mod net;
mod ollama;
mod openai;
mod pins;
pub mod proxy;
mod request;
mod responses;
mod retry;
mod schema;
mod server;
mod settings;
#[cfg(test)]
mod tests;
mod turns;
pub mod whisper;
mod wire;
mod written_calls;

pub use client::{Model, Models};
pub use fault::{Fault, FaultKind};
pub use gate::Caller;
pub use meter::Meter;
pub use request::{ModelRequest, TextListener, ToolDefinition};
pub use server::Abilities;
pub use settings::{Effort, ModelConfig, ModelSettings, Prices, Provider};
