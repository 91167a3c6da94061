//! Chat models: one request type, five providers, retries and the limit on calls. Nothing here knows of rights.

mod anthropic;
mod discover;
mod fault;
mod gate;
pub mod hub;
pub mod hygiene;
mod local;
pub mod net;
mod ollama;
mod openai;
mod pins;
mod request;
mod responses;
mod retry;
mod server;
mod settings;
mod wire;

pub use fault::{Fault, FaultKind};
pub use gate::Caller;
pub use request::{ModelRequest, TextListener, ToolDefinition};
pub use server::Abilities;
pub use settings::{Effort, ModelConfig, ModelSettings, Prices, Provider};
