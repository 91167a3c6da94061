//! Finds a model when none is configured, and asks servers what they can do.

use super::Model;
use super::wire::{items, string};
use crate::config::{Config, ModelConfig, Provider, WebUrl};
use crate::net;
use serde_json::{Value, json};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(3);

/// Ollama reserves memory for all of the context, so a model's own maximum is too much to take unasked.
const OLLAMA_CONTEXT: usize = 16_384;

/// A vendor's key variable, its provider, its address if that is not the provider's own, and a model.
const VENDORS: &[(&str, Provider, Option<&str>, &str)] = &[
    ("ANTHROPIC", Provider::Anthropic, None, "claude-sonnet-4-6"),
    ("OPENAI", Provider::Responses, None, "gpt-5.4"),
    ("OPENROUTER", Provider::OpenAi, Some("https://openrouter.ai/api/v1"), "openrouter/auto"),
];

/// The model to use, and why.
pub async fn default_model(config: &Config) -> (ModelConfig, String) {
    for &(vendor, provider, address, name) in VENDORS {
        let variable = format!("{vendor}_API_KEY");
        if config.secret(&variable).is_some() {
            let given = std::env::var(format!("{vendor}_BASE_URL")).ok().and_then(|url| url.try_into().ok());
            let base_url = given.or(address.map(WebUrl::known));
            let why = format!("{variable} is set");
            return (
                ModelConfig {
                    provider,
                    base_url,
                    name: name.into(),
                    api_key_env: Some(variable),
                    ..ModelConfig::default()
                },
                why,
            );
        }
    }
    let ollama = ModelConfig { provider: Provider::Ollama, base_url: ollama_host(), ..ModelConfig::default() };
    if let Some(name) = ollama_chat_model(&ollama.address()).await {
        return (ModelConfig { name, ..ollama }, "Ollama is running on this machine".into());
    }
    (
        ModelConfig { provider: Provider::Local, ..ModelConfig::default() },
        "no model is configured, no key is set and no Ollama is running".into(),
    )
}

fn ollama_host() -> Option<WebUrl> {
    let host = std::env::var("OLLAMA_HOST").ok().filter(|host| !host.trim().is_empty())?;
    let port = if host.contains(':') { "" } else { ":11434" };
    if host.contains("://") { host } else { format!("http://{host}{port}") }.try_into().ok()
}

async fn ollama_chat_model(address: &WebUrl) -> Option<String> {
    let tags =
        net::json(net::client(address.url()).ok()?.get(address.with("api/tags")), Duration::from_secs(1)).await.ok()?;
    let chats = |model: &&Value| {
        !string(&model["name"]).contains("embed") && !string(&model["details"]["family"]).contains("bert")
    };
    items(&tags["models"]).iter().find(chats)?["name"].as_str().map(String::from)
}

/// What a server says of its model.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub context_length: Option<usize>,
    pub sees: Option<bool>,
    pub calls_tools: Option<bool>,
}

impl Model {
    async fn get(&self, url: url::Url) -> Option<Value> {
        net::json(self.authorise(net::client(&url).ok()?.get(url)), PATIENCE).await.ok()
    }

    /// `None` when the server cannot be reached, so that it is asked again.
    pub(super) async fn ask_abilities(&self) -> Option<Abilities> {
        let (address, name) = (self.config.address(), &self.config.name);
        let number = |value: &Value| value.as_u64().map(|length| length as usize).filter(|length| *length >= 512);
        let root = |path: &str| {
            let mut url = address.url().clone();
            url.set_path(&format!("{}/{path}", address.url().path().trim_end_matches('/').trim_end_matches("/v1")));
            url
        };
        if self.config.provider == Provider::Ollama {
            let request = net::client(address.url()).ok()?.post(address.with("api/show")).json(&json!({"model": name}));
            let shown = net::json(self.authorise(request), PATIENCE).await.ok()?;
            let length = &shown["model_info"]
                [format!("{}.context_length", string(&shown["model_info"]["general.architecture"]))];
            let can = |ability: &str| shown["capabilities"].as_array().map(|listed| listed.contains(&ability.into()));
            let context_length = Some(number(length).map_or(OLLAMA_CONTEXT, |length| length.min(OLLAMA_CONTEXT)));
            return Some(Abilities { context_length, sees: can("vision"), calls_tools: can("tools") });
        }
        let listing = self
            .get(if self.config.provider == Provider::Anthropic { root("v1/models") } else { address.with("models") })
            .await?;
        let entry = items(&listing["data"]).iter().find(|entry| entry["id"] == **name).unwrap_or(&Value::Null);
        let stated = [
            &entry["top_provider"]["context_length"],
            &entry["context_length"],
            &entry["max_model_len"],
            &entry["max_input_tokens"],
        ];
        let context_length = stated.into_iter().find_map(number);
        let sees = entry["architecture"]["input_modalities"].as_array().map(|kinds| kinds.contains(&"image".into()));
        if context_length.is_some() || self.config.base_url.is_none() {
            return Some(Abilities { context_length, sees, calls_tools: None });
        }
        if let Some(llama) = self.get(root("props")).await {
            let sees = llama["modalities"]["vision"].as_bool();
            let calls_tools = llama["chat_template_caps"]["supports_tools"].as_bool();
            return Some(Abilities {
                context_length: number(&llama["default_generation_settings"]["n_ctx"]),
                sees,
                calls_tools,
            });
        }
        let studio = self.get(root("api/v1/models")).await.unwrap_or_default();
        let loaded = items(&studio["models"])
            .iter()
            .filter(|model| model["key"] == **name)
            .flat_map(|model| items(&model["loaded_instances"]));
        Some(Abilities {
            context_length: loaded.filter_map(|instance| number(&instance["config"]["context_length"])).next(),
            ..Abilities::default()
        })
    }
}
