//! Chat models: one request type, five providers, retries and the limit on calls. Nothing here knows of rights.

mod fault;
mod gate;
pub mod hub;
mod local;
pub mod net;
mod pins;
mod request;
mod retry;
mod settings;

pub use fault::{Fault, FaultKind};
pub use gate::Caller;
pub use request::{ModelRequest, TextListener, ToolDefinition};
pub use settings::{Effort, ModelConfig, ModelSettings, Prices, Provider};
