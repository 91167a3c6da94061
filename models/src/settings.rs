//! The settings of one model.

use anyhow::{Result, ensure};
use circlet_core::message::Usage;
use circlet_core::time::Span;
use circlet_core::web_address::WebUrl;
use circlet_core::words;
use secrecy::SecretString;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::Duration;

words! {
    pub enum Provider {
        OpenAi = "openai",
        Responses = "responses",
        Anthropic = "anthropic",
        Ollama = "ollama",
        Local = "local",
    }
}

words! {
    pub enum Effort {
        Off = "off",
        Low = "low",
        High = "high",
        Max = "max",
    }
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    pub provider: Provider,
    pub base_url: Option<WebUrl>,
    pub name: String,
    pub api_key_env: Option<String>,
    pub context_length: Option<usize>,
    pub max_tokens: Option<u32>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub effort: Option<Effort>,
    pub vision: Option<bool>,
    /// Shortens the list of tools that the model is offered. It grants nothing.
    pub tools: Option<Vec<String>>,
    pub fallback: Option<String>,
    /// How many calls may be under way, besides the one kept for the owner.
    pub concurrency: Option<usize>,
    /// How long the service may be silent.
    pub timeout: Span,
    pub auto_compact: bool,
    pub nudge_to_read: bool,
    pub mend_script: bool,
    pub prices: Prices,
}

/// The price of a million tokens, in the owner's currency.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    /// For input that is read from the provider's cache, and written to it. Unless given, they are 0.1 and 1.25 times
    /// `input` for Anthropic's models, and the same as `input` for others.
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Default for ModelConfig {
    fn default() -> Self {
        Self {
            provider: Provider::OpenAi,
            base_url: None,
            name: String::new(),
            api_key_env: None,
            context_length: None,
            max_tokens: None,
            temperature: None,
            top_p: None,
            effort: None,
            vision: None,
            tools: None,
            fallback: None,
            concurrency: None,
            timeout: Span(Duration::from_secs(180)),
            auto_compact: true,
            nudge_to_read: false,
            mend_script: false,
            prices: Prices::default(),
        }
    }
}

impl ModelConfig {
    pub fn check(&self, key: &str) -> Result<()> {
        ensure!(self.provider == Provider::Local || !self.name.trim().is_empty(), "{key}.name is missing");
        if let Some(length) = self.context_length {
            ensure!(length >= 1024, "{key}.context_length = {length}: expected 1024 tokens or more");
        }
        ensure!(self.concurrency != Some(0), "{key}.concurrency = 0: expected 1 or more");
        ensure!(!self.timeout.0.is_zero(), "{key}.timeout = 0: expected some time");
        let Prices { input, output, cached, cache_write } = self.prices;
        for price in [input, output].into_iter().chain(cached).chain(cache_write) {
            ensure!(price >= 0.0 && price.is_finite(), "{key}.prices has {price}: expected 0 or more");
        }
        Ok(())
    }

    pub fn address(&self) -> WebUrl {
        self.base_url.clone().unwrap_or_else(|| {
            WebUrl::known(match self.provider {
                Provider::OpenAi | Provider::Responses => "https://api.openai.com/v1",
                Provider::Anthropic => "https://api.anthropic.com",
                Provider::Ollama | Provider::Local => "http://127.0.0.1:11434",
            })
        })
    }

    /// The environment variable that holds the key. A vendor's usual one, such as `OPENAI_API_KEY`, is used only
    /// without a `base_url`, so that the vendor's key never goes to another server.
    pub fn key_variable(&self) -> Option<&str> {
        if let Some(variable) = &self.api_key_env {
            return Some(variable);
        }
        if self.base_url.is_some() {
            return None;
        }
        match self.provider {
            Provider::OpenAi | Provider::Responses => Some("OPENAI_API_KEY"),
            Provider::Anthropic => Some("ANTHROPIC_API_KEY"),
            Provider::Ollama | Provider::Local => None,
        }
    }

    /// Anthropic's models cache only what a request marks, also behind a router that names them so.
    pub(crate) fn has_marked_cache(&self) -> bool {
        self.provider == Provider::Anthropic || self.provider == Provider::OpenAi && self.name.starts_with("anthropic/")
    }

    pub(crate) fn cost(&self, usage: Usage) -> f64 {
        let Prices { input, output, cached, cache_write } = self.prices;
        let (read_share, write_share) = if self.has_marked_cache() { (0.1, 1.25) } else { (1.0, 1.0) };
        let read = usage.cached.min(usage.input);
        let written = usage.newly_cached.min(usage.input - read);
        let parts = [
            (usage.input - read - written, input),
            (read, cached.unwrap_or(input * read_share)),
            (written, cache_write.unwrap_or(input * write_share)),
            (usage.output, output),
        ];
        parts.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }

    /// Whether pictures can be sent. The vendors' own current models all see; others must say so.
    pub fn sees(&self) -> bool {
        self.vision.unwrap_or(self.base_url.is_none() && !matches!(self.provider, Provider::Ollama | Provider::Local))
    }
}

/// What the models need of an installation's config.
pub trait ModelSettings: Sync {
    fn default_model(&self) -> Option<&ModelConfig>;
    fn named_models(&self) -> &BTreeMap<String, ModelConfig>;
    /// The key that is kept under a variable's name.
    fn secret(&self, variable: &str) -> Option<SecretString>;
}
