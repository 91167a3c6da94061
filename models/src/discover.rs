//! Finds a model when none is configured.

use crate::net;
use crate::settings::{ModelConfig, ModelSettings, Provider};
use crate::wire::{items, string};
use circlet_core::web_address::WebUrl;
use serde_json::{Value, json};
use std::time::Duration;

/// For each vendor: the prefix of its environment variables, its provider, its address if that is not the provider's
/// usual one, and the model to use.
const VENDORS: &[(&str, Provider, Option<&str>, &str)] = &[
    ("ANTHROPIC", Provider::Anthropic, None, "claude-sonnet-4-6"),
    ("OPENAI", Provider::Responses, None, "gpt-5.4"),
    ("OPENROUTER", Provider::OpenAi, Some("https://openrouter.ai/api/v1"), "openrouter/auto"),
];

/// The model to use, and why.
pub async fn default_model(config: &dyn ModelSettings) -> (ModelConfig, String) {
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
        "no model is configured, no key is set and no Ollama here has a local model with tools".into(),
    )
}

fn ollama_host() -> Option<WebUrl> {
    let host = std::env::var("OLLAMA_HOST").ok()?;
    if host.trim().is_empty() {
        return None;
    }
    let address = if host.contains("://") {
        host
    } else if host.contains(':') {
        format!("http://{host}")
    } else {
        format!("http://{host}:11434")
    };
    address.try_into().ok()
}

/// The first installed model that runs on Ollama's own machine and calls tools; else one of which Ollama does not say.
async fn ollama_chat_model(address: &WebUrl) -> Option<String> {
    let client = net::client(address.url()).ok()?;
    let installed = net::json(client.get(address.with("api/tags")), Duration::from_secs(1)).await.ok()?;
    let mut unknown = None;
    for model in items(&installed["models"]) {
        let name = string(&model["name"]);
        let is_embedder = name.contains("embed") || string(&model["details"]["family"]).contains("bert");
        if name.is_empty() || is_embedder || is_in_the_cloud(name, model) {
            continue;
        }
        let request = client.post(address.with("api/show")).json(&json!({"model": name}));
        let shown = net::json(request, Duration::from_secs(3)).await.unwrap_or_default();
        match shown["capabilities"].as_array().or(model["capabilities"].as_array()) {
            _ if is_in_the_cloud(name, &shown) => {}
            Some(abilities) if abilities.contains(&"tools".into()) => return Some(name.into()),
            Some(_) => {}
            None => unknown = unknown.or(Some(name.into())),
        }
    }
    unknown
}

/// Ollama lists such a model like any other, and passes its chats on to another host.
fn is_in_the_cloud(name: &str, entry: &Value) -> bool {
    let is_stated = ["remote_host", "remote_model"].iter().any(|field| !string(&entry[field]).is_empty());
    is_stated || name.ends_with(":cloud") || name.ends_with("-cloud")
}
