//! What a model is asked.

use crate::settings::{Effort, Provider};
use circlet_core::message::{Message, estimate_tokens};
use serde_json::Value;
use serde_json::value::RawValue;
use std::sync::{Arc, OnceLock};

pub struct ModelRequest<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [Arc<ToolDefinition>],
    /// Overrides the effort in the config.
    pub effort: Option<Effort>,
}

impl ModelRequest<'_> {
    pub fn tokens(&self) -> usize {
        let tools = self.tools.iter().map(|spec| spec.tokens).sum::<usize>();
        estimate_tokens(self.system) + tools + self.messages.iter().map(Message::tokens).sum::<usize>()
    }
}

/// Called with the answer's whole raw text so far, each time that it grows.
pub type TextListener<'a> = &'a (dyn Fn(&str) + Sync);

/// What a model is told of a tool.
#[derive(Debug)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// The estimated tokens that it adds to a request.
    pub tokens: usize,
    /// Its JSON for each provider, written once: the tools are most of every request.
    pub(crate) encoded: [OnceLock<Box<RawValue>>; Provider::ALL.len()],
}

impl ToolDefinition {
    pub fn new(name: String, description: String, schema: Value) -> Arc<Self> {
        let tokens = 24 + estimate_tokens(&format!("{name}{description}{schema}"));
        Arc::new(Self { name, description, schema, tokens, encoded: Default::default() })
    }
}
