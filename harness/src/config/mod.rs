//! `config.toml`: what this installation connects to. What anyone may do is the policy's business.

mod actions;
mod model;
pub mod toml_file;

pub use actions::{ActionConfig, Parameter, ParameterKind};
pub use model::{Effort, ModelConfig, Prices, Provider};
pub use toml_file::Span;

use crate::{Home, mask};
use anyhow::{Context, Result, bail, ensure};
use chrono::NaiveTime;
use chrono_tz::Tz;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;
use url::Url;

pub const BOT_TOKEN_VARIABLE: &str = "TELEGRAM_BOT_TOKEN";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "zone")]
    pub timezone: Tz,
    pub model: Option<ModelConfig>,
    pub models: BTreeMap<String, ModelConfig>,
    pub telegram: TelegramConfig,
    pub http: HttpConfig,
    pub memory: MemoryConfig,
    pub web: WebConfig,
    pub media: MediaConfig,
    pub digest: DigestConfig,
    pub mcp: BTreeMap<String, McpConfig>,
    pub actions: BTreeMap<String, ActionConfig>,
    /// What `circlet init` saved, by the name of the variable that it stands in for.
    #[serde(skip)]
    saved_secrets: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TelegramConfig {
    pub api_url: WebUrl,
    pub pace: bool,
    pub stream: bool,
    pub poll_timeout: Span,
    /// Telegram posts updates here instead of being polled; it must lead to `/telegram` on `http.listen`.
    pub webhook_url: Option<WebUrl>,
}

impl Default for TelegramConfig {
    fn default() -> Self {
        let api_url = WebUrl::known("https://api.telegram.org");
        Self { api_url, pace: true, stream: true, poll_timeout: Span(Duration::from_secs(30)), webhook_url: None }
    }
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
}

impl Default for WebConfig {
    fn default() -> Self {
        Self {
            allow_private: Vec::new(),
            searxng_url: None,
            brave_api_key_env: None,
            brave_url: WebUrl::known("https://api.search.brave.com"),
            osv_url: WebUrl::known("https://api.osv.dev"),
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MediaConfig {
    /// The model under `[models]` that reads text from pictures.
    pub reader: Option<String>,
    pub transcription: Option<TranscriptionConfig>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TranscriptionConfig {
    pub base_url: WebUrl,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpConfig {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: Environment,
    pub url: Option<WebUrl>,
    pub token_env: Option<String>,
    pub trusted: bool,
    pub read_only: Vec<String>,
    pub timeout: Span,
}

impl Default for McpConfig {
    fn default() -> Self {
        Self {
            command: None,
            args: Vec::new(),
            env: Environment::default(),
            url: None,
            token_env: None,
            trusted: false,
            read_only: Vec::new(),
            timeout: Span(Duration::from_secs(60)),
        }
    }
}

/// The variables that a program of the owner's gets: names to pass on, or a table of values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a list of variable names, or a table of values")]
pub enum Environment {
    Passed(Vec<String>),
    Given(BTreeMap<String, String>),
}

impl Default for Environment {
    fn default() -> Self {
        Self::Passed(Vec::new())
    }
}

impl Config {
    pub fn load(home: &Home) -> Result<Self> {
        let mut config: Self = toml_file::decode(toml_file::read(&home.config())?, &home.config())?;
        config.check().with_context(|| home.config().display().to_string())?;
        config.saved_secrets = toml_file::decode(toml_file::read(&home.secrets())?, &home.secrets())?;
        for secret in config.saved_secrets.values() {
            mask::remember(secret);
        }
        let models = config.model.iter().chain(config.models.values()).filter_map(ModelConfig::key_variable);
        let others = [&config.memory.api_key_env, &config.web.brave_api_key_env].into_iter();
        let others = others.chain(config.mcp.values().map(|server| &server.token_env));
        let others = others.chain(config.media.transcription.iter().map(|service| &service.api_key_env));
        // Looking a secret up is what has it masked.
        for name in models.chain(others.flatten().map(String::as_str)).chain([BOT_TOKEN_VARIABLE]) {
            config.secret(name);
        }
        Ok(config)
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
            ensure!(server.command.is_some() != server.url.is_some(), "mcp.{name} needs either `command` or `url`");
        }
        for (name, action) in &self.actions {
            check_tool_name("actions", name)?;
            action.check(name)?;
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

pub fn names_a_secret(variable: &str) -> bool {
    let secret = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "APIKEY", "CREDENTIALS", "AUTH", "AUTHTOKEN"];
    variable.to_uppercase().split('_').any(|part| secret.contains(&part))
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
    crate::time::parse_zone(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

fn socket_address<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<SocketAddr, D::Error> {
    let found = String::deserialize(deserializer)?.trim().to_socket_addrs().ok().and_then(|mut found| found.next());
    found.ok_or_else(|| serde::de::Error::custom("expected an address and a port, such as \"127.0.0.1:8787\""))
}

/// An http or https address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct WebUrl(Url);

impl WebUrl {
    pub fn known(address: &'static str) -> Self {
        Self::try_from(address.to_owned()).expect("a built-in address is valid")
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    /// This address with `path` added to its own path.
    pub fn with(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/{path}", self.0.path().trim_end_matches('/')));
        url
    }
}

impl TryFrom<String> for WebUrl {
    type Error = crate::text::BadValue;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or_else(|| Self::Error::new(&text, "an address that begins with http:// or https://"))
    }
}

/// An IP address or a CIDR range.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(pub ipnet::IpNet);

impl TryFrom<String> for Network {
    type Error = crate::text::BadValue;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let network = text.trim().parse().or_else(|_| text.trim().parse::<std::net::IpAddr>().map(Into::into));
        network.map(Self).map_err(|_| Self::Error::new(&text, "an IP address or a range such as 192.168.1.0/24"))
    }
}
