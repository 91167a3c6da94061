//! The keys of `config.toml`, their defaults and their checks.

use super::actions::ActionConfig;
use super::environment::{Environment, names_a_secret};
use super::mcp::McpConfig;
use super::network::Network;
use super::storage::StorageConfig;
use super::webhook::WebhookConfig;
use crate::disk;
use crate::home::Home;
use anyhow::{Context, Result, bail, ensure};
use chrono::NaiveTime;
use chrono_tz::Tz;
use circlet_core::time::{self, Span};
use circlet_core::web_address::WebUrl;
use circlet_core::{mask, toml_file, words};
use circlet_models::proxy::ProxyConfig;
use circlet_models::{ModelConfig, ModelSettings};
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "zone")]
    pub timezone: Tz,
    currency: Option<String>,
    pub model: Option<ModelConfig>,
    pub models: BTreeMap<String, ModelConfig>,

    pub http: HttpConfig,
    pub proxy: ProxyConfig,
    pub memory: MemoryConfig,
    pub web: WebConfig,
    pub media: MediaConfig,
    pub digest: DigestConfig,
    pub storage: StorageConfig,
    pub mcp: BTreeMap<String, McpConfig>,
    pub actions: BTreeMap<String, ActionConfig>,
    pub webhook: BTreeMap<String, WebhookConfig>,
    pub update: UpdateConfig,
    /// The secrets that `circlet init` saved, by the name of the environment variable that each replaces.
    #[serde(skip)]
    saved_secrets: BTreeMap<String, String>,
    /// Each channel reads its own table.
    #[serde(skip)]
    channel_tables: toml::Table,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpConfig {
    #[serde(deserialize_with = "socket_address")]
    pub listen: SocketAddr,
    pub public_url: Option<WebUrl>,
}

impl Default for HttpConfig {
    fn default() -> Self {
        Self { listen: ([127, 0, 0, 1], 8787).into(), public_url: None }
    }
}

words! {
    pub enum LearnerMode {
        Off = "off",
        Shadow = "shadow",
        On = "on",
    }
}

words! {
    pub enum EmbeddingApi {
        OpenAi = "openai",
        Ollama = "ollama",
    }
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryConfig {
    pub enabled: bool,
    /// `none`, `default`, a model's name or a folder.
    pub embedder: String,
    /// When set, `embedder` names a model of this service.
    pub base_url: Option<WebUrl>,
    pub provider: EmbeddingApi,
    pub api_key_env: Option<String>,
    pub unload_after: Span,
    pub learner: LearnerMode,
}

impl Default for MemoryConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            embedder: "default".into(),
            base_url: None,
            provider: EmbeddingApi::OpenAi,
            api_key_env: None,
            unload_after: Span(Duration::from_secs(600)),
            learner: LearnerMode::Shadow,
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebConfig {
    pub allow_private: Vec<Network>,
    pub searxng_url: Option<WebUrl>,
    pub brave_api_key_env: Option<String>,
    pub brave_url: WebUrl,
    pub osv_url: WebUrl,
    /// A room's browser is closed once it has been unused for this long.
    pub browser_idle: Span,
}

impl Default for WebConfig {
    fn default() -> Self {
        Self {
            allow_private: Vec::new(),
            searxng_url: None,
            brave_api_key_env: None,
            brave_url: WebUrl::known("https://api.search.brave.com"),
            osv_url: WebUrl::known("https://api.osv.dev"),
            browser_idle: Span(Duration::from_secs(600)),
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MediaConfig {
    /// The model under `[models]` that reads text from pictures.
    pub reader: Option<String>,
    pub transcription: Option<TranscriptionConfig>,
    /// What listens when no service does: a model's name, a folder, or `none`.
    pub whisper: Option<String>,
}

impl MediaConfig {
    pub(crate) fn local_whisper(&self) -> Option<&str> {
        Some(self.whisper.as_deref().unwrap_or(circlet_models::whisper::DEFAULT)).filter(|name| *name != "none")
    }
}

fn usual_transcriber() -> String {
    "gpt-transcribe".into()
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TranscriptionConfig {
    pub base_url: WebUrl,
    #[serde(default = "usual_transcriber")]
    pub name: String,
    pub api_key_env: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DigestConfig {
    pub enabled: bool,
    /// When the daily digest is written and sent to the owners. Without it, it is written at midnight and not sent.
    pub send_at: Option<NaiveTime>,
}

impl Default for DigestConfig {
    fn default() -> Self {
        Self { enabled: true, send_at: None }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UpdateConfig {
    /// The base64 line of minisign's public key.
    pub public_key: Option<String>,
    /// The archive's address or path, when `update` is given none.
    pub from: Option<String>,
}

impl Config {
    /// `channel_keys` name the tables that belong to channels.
    pub fn read(home: &Home, channel_keys: &[&str]) -> Result<Self> {
        let path = home.config();
        let mut table = disk::read_toml(&path)?;
        let channel_tables =
            channel_keys.iter().filter_map(|key| Some((key.to_string(), table.remove(*key)?))).collect();
        let settings: Self = toml_file::decode(table, &path)?;
        let mut config = Self { channel_tables, path, ..settings };
        config.check().and_then(|()| config.proxy.adopt()).with_context(|| home.config().display().to_string())?;
        config.saved_secrets = toml_file::decode(disk::read_toml(&home.secrets())?, &home.secrets())?;
        for secret in config.saved_secrets.values() {
            mask::remember(secret);
        }
        let models = config.model.iter().chain(config.models.values()).filter_map(ModelConfig::key_variable);
        let others = [&config.memory.api_key_env, &config.web.brave_api_key_env].into_iter();
        let others = others.chain(config.media.transcription.iter().map(|service| &service.api_key_env));
        // Looking a secret up registers it for masking, so each is looked up now.
        for name in models
            .chain(others.flatten().map(String::as_str))
            .chain(config.mcp.values().flat_map(McpConfig::note_secrets))
            .chain(config.webhook.values().map(|hook| hook.secret_env.as_str()))
        {
            config.secret(name);
        }
        Ok(config)
    }

    /// What the models' prices are in. It is only shown, never converted.
    pub fn currency(&self) -> &str {
        self.currency.as_deref().unwrap_or("USD")
    }

    /// A channel's table, or its defaults when the config has none.
    pub fn channel<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T> {
        let Some(own) = self.channel_tables.get(key) else { return Ok(T::default()) };
        // Decoded under its key, so that an error names the whole path to the value.
        let mut tables: BTreeMap<String, T> =
            toml_file::decode(toml::Table::from_iter([(key.into(), own.clone())]), &self.path)?;
        Ok(tables.remove(key).unwrap_or_default())
    }

    fn check(&self) -> Result<()> {
        let named = self.models.iter().map(|(name, model)| (format!("models.{name}"), model));
        for (key, model) in named.chain(self.model.iter().map(|model| ("model".into(), model))) {
            model.check(&key)?;
            self.check_model_name(&format!("{key}.fallback"), model.fallback.as_deref())?;
        }
        self.check_model_name("media.reader", self.media.reader.as_deref())?;
        for (name, server) in &self.mcp {
            check_tool_name("mcp", name)?;
            server.check(name)?;
        }
        for (name, action) in &self.actions {
            check_tool_name("actions", name)?;
            action.check(name)?;
        }
        for (name, hook) in &self.webhook {
            check_tool_name("webhook", name)?;
            hook.check(name)?;
        }
        Ok(())
    }

    pub fn check_model_name(&self, key: &str, name: Option<&str>) -> Result<()> {
        match name {
            Some(name) if name != "default" && !self.models.contains_key(name) => {
                bail!("{key} = {name:?}: the config has no [models.{name}]")
            }
            _ => Ok(()),
        }
    }

    /// The variable's value, else what `circlet init` saved under its name.
    pub fn secret(&self, variable: &str) -> Option<SecretString> {
        let set = std::env::var(variable).ok().filter(|value| !value.trim().is_empty());
        let value = set.or_else(|| self.saved_secrets.get(variable).cloned())?;
        mask::remember(value.trim());
        Some(value.trim().into())
    }

    /// `PATH`, `HOME` and `LANG`, and what `environment` names.
    pub fn variables(&self, environment: &Environment) -> BTreeMap<String, String> {
        let inherited = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?));
        let mut variables: BTreeMap<_, _> = ["PATH", "HOME", "LANG"].into_iter().filter_map(inherited).collect();
        match environment {
            Environment::Given(values) => variables.extend(values.clone()),
            Environment::Passed(names) => variables.extend(names.iter().filter_map(|name| {
                inherited(name).or_else(|| Some((name.clone(), self.saved_secrets.get(name)?.clone())))
            })),
        }
        for (_, value) in variables.iter().filter(|(name, _)| names_a_secret(name)) {
            mask::remember(value);
        }
        variables
    }
}

fn check_tool_name(table: &str, name: &str) -> Result<()> {
    let plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
    ensure!(
        plain && (1..=32).contains(&name.len()) && !name.contains("__"),
        "{table}.{name}: a name is up to 32 Latin letters, digits, - and single _"
    );
    Ok(())
}

fn zone<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Tz, D::Error> {
    time::parse_zone(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

fn socket_address<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<SocketAddr, D::Error> {
    let found = String::deserialize(deserializer)?.trim().to_socket_addrs().ok().and_then(|mut found| found.next());
    found.ok_or_else(|| serde::de::Error::custom("expected an address and a port, such as \"127.0.0.1:8787\""))
}

impl ModelSettings for Config {
    fn default_model(&self) -> Option<&ModelConfig> {
        self.model.as_ref()
    }

    fn named_models(&self) -> &BTreeMap<String, ModelConfig> {
        &self.models
    }

    fn secret(&self, variable: &str) -> Option<SecretString> {
        Config::secret(self, variable)
    }
}
