//! `config.toml`: what this installation connects to. What anyone may do is the policy's business.

mod actions;
mod environment;
mod file;
mod mcp;
mod network;
mod storage;
mod webhook;

pub use actions::{ActionConfig, Parameter, ParameterKind};
pub use environment::{Environment, names_a_secret};
pub use file::{
    Config, DigestConfig, EmbeddingApi, HttpConfig, LearnerMode, MediaConfig, MemoryConfig, TranscriptionConfig,
    UpdateConfig, WebConfig,
};
pub use mcp::McpConfig;
pub use network::Network;
pub use storage::StorageConfig;
pub use webhook::{WebhookConfig, WebhookScheme};

#[path = "../compat/config.rs"]
mod released;
pub use released::*;
