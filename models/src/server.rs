//! The server behind a configured model: how a request to it is authorised, and what it says the model can do.

use crate::settings::{ModelConfig, Provider};
use crate::wire::{items, string};
use crate::{anthropic, net};
use reqwest::RequestBuilder;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use std::time::Duration;
use url::Url;

const QUESTION_TIMEOUT: Duration = Duration::from_secs(3);

/// Ollama reserves memory for the whole context, so no more than this is used unless the config asks for it.
const OLLAMA_CONTEXT: usize = 16_384;

/// What a server says of its model. `None` where it does not say.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub context_length: Option<usize>,
    pub sees: Option<bool>,
    pub calls_tools: Option<bool>,
}

pub(crate) struct ModelServer<'a> {
    pub config: &'a ModelConfig,
    pub key: Option<&'a SecretString>,
}

impl ModelServer<'_> {
    pub fn authorise(&self, request: RequestBuilder) -> RequestBuilder {
        if self.config.provider != Provider::Anthropic {
            return net::with_key(request, self.key);
        }
        let key = self.key.map_or("", ExposeSecret::expose_secret);
        request.header("anthropic-version", anthropic::VERSION).header("x-api-key", key)
    }

    /// `None` when the server gives no usable answer.
    pub async fn ask_abilities(&self) -> Option<Abilities> {
        if self.config.provider == Provider::Ollama {
            return self.ask_ollama().await;
        }
        let listed = self.ask_listing().await?;
        let is_vendors_own = self.config.base_url.is_none();
        if listed.context_length.is_some() || is_vendors_own {
            return Some(listed);
        }
        if let Some(abilities) = self.ask_llama_cpp().await {
            return Some(abilities);
        }
        Some(Abilities { context_length: self.ask_lm_studio().await, ..Abilities::default() })
    }

    async fn ask_ollama(&self) -> Option<Abilities> {
        let url = self.config.address().with("api/show");
        let request = net::client(&url).ok()?.post(url).json(&json!({"model": self.config.name}));
        let shown = net::json(self.authorise(request), QUESTION_TIMEOUT).await.ok()?;
        let architecture = string(&shown["model_info"]["general.architecture"]);
        let longest = context_length(&shown["model_info"][format!("{architecture}.context_length")]);
        Some(Abilities {
            context_length: Some(longest.unwrap_or(OLLAMA_CONTEXT).min(OLLAMA_CONTEXT)),
            sees: lists(&shown["capabilities"], "vision"),
            calls_tools: lists(&shown["capabilities"], "tools"),
        })
    }

    /// Reads the model's entry in the list of models. Services differ in what they call the context length.
    async fn ask_listing(&self) -> Option<Abilities> {
        let is_anthropic = self.config.provider == Provider::Anthropic;
        let url = if is_anthropic { self.outside_v1("v1/models") } else { self.config.address().with("models") };
        let listing = self.get(url).await?;
        let Some(entry) = items(&listing["data"]).iter().find(|entry| entry["id"] == self.config.name) else {
            return Some(Abilities::default());
        };
        let stated = [
            &entry["top_provider"]["context_length"],
            &entry["context_length"],
            &entry["max_model_len"],
            &entry["max_input_tokens"],
        ];
        Some(Abilities {
            context_length: stated.into_iter().find_map(context_length),
            sees: lists(&entry["architecture"]["input_modalities"], "image"),
            calls_tools: None,
        })
    }

    async fn ask_llama_cpp(&self) -> Option<Abilities> {
        let properties = self.get(self.outside_v1("props")).await?;
        Some(Abilities {
            context_length: context_length(&properties["default_generation_settings"]["n_ctx"]),
            sees: properties["modalities"]["vision"].as_bool(),
            calls_tools: properties["chat_template_caps"]["supports_tools"].as_bool(),
        })
    }

    /// The context length that LM Studio has loaded the model with.
    async fn ask_lm_studio(&self) -> Option<usize> {
        let listing = self.get(self.outside_v1("api/v1/models")).await?;
        let entries = items(&listing["models"]).iter().filter(|entry| entry["key"] == self.config.name);
        let mut instances = entries.flat_map(|entry| items(&entry["loaded_instances"]));
        instances.find_map(|instance| context_length(&instance["config"]["context_length"]))
    }

    /// `path` under the base URL, without the `/v1` that the base URL may end in.
    fn outside_v1(&self, path: &str) -> Url {
        let mut url = self.config.address().url().clone();
        let root = url.path().trim_end_matches('/').trim_end_matches("/v1");
        url.set_path(&format!("{root}/{path}"));
        url
    }

    async fn get(&self, url: Url) -> Option<Value> {
        let request = net::client(&url).ok()?.get(url);
        net::json(self.authorise(request), QUESTION_TIMEOUT).await.ok()
    }
}

/// A stated context length, unless it is too small to be true.
pub(crate) fn context_length(stated: &Value) -> Option<usize> {
    let length = stated.as_u64()? as usize;
    (length >= 512).then_some(length)
}

/// Whether `list` holds `word`. `None` when it is not a list.
fn lists(list: &Value, word: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == word))
}
