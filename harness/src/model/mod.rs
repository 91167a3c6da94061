//! Chat models: one request type, five providers, retries and the limit on calls. Nothing here knows of rights.

mod anthropic;
mod discover;
mod fault;
mod gate;
pub mod hygiene;
mod local;
mod message;
mod ollama;
mod openai;
mod responses;
#[cfg(test)]
mod tests;
mod wire;

pub use discover::Abilities;
pub use fault::{Fault, FaultKind};
pub use gate::Caller;
pub use message::{Answer, Call, Message, Opaque, Picture, Usage, bytes_for, estimate_tokens};

use crate::config::{Config, Effort, ModelConfig, Provider};
use crate::tools::Spec;
use crate::{net, text};
use gate::Gate;
use secrecy::{ExposeSecret, SecretString};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use tokio::sync::OnceCell;

const USUAL_CONCURRENCY: usize = 16;
/// When neither the config nor the server says.
const USUAL_CONTEXT: usize = 128_000;
const RETRY_WAITS: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2)];
/// A longer `Retry-After` is a lasting fault.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [Arc<Spec>],
    /// Overrides the config's.
    pub effort: Option<Effort>,
}

impl Request<'_> {
    pub fn tokens(&self) -> usize {
        let tools = self.tools.iter().map(|spec| spec.tokens).sum::<usize>();
        estimate_tokens(self.system) + tools + self.messages.iter().map(Message::tokens).sum::<usize>()
    }
}

/// Hears the raw text so far, each time that it grows.
pub type Listener<'a> = &'a (dyn Fn(&str) + Sync);

pub struct Model {
    pub config: ModelConfig,
    /// How it came to be chosen, when the config did not name it.
    pub found_because: Option<String>,
    key: Option<SecretString>,
    gate: Gate,
    abilities: tokio::sync::Mutex<Option<Abilities>>,
    /// A context length that an overflow has shown, or `usize::MAX`.
    learnt_context: AtomicUsize,
    /// How many tokens the server last counted for each hundred that were estimated.
    tokens_per_hundred: AtomicUsize,
    /// Its chat template opens the reasoning itself, so its text is no answer until that is closed.
    starts_in_thought: AtomicBool,
    local: local::Local,
}

impl Model {
    pub fn new(mut settings: ModelConfig, config: &Config) -> Self {
        if settings.provider == Provider::Local {
            local::complete_config(&mut settings);
        }
        Self {
            key: settings.key_variable().and_then(|variable| config.secret(variable)),
            gate: Gate::new(settings.concurrency.unwrap_or(USUAL_CONCURRENCY)),
            config: settings,
            found_because: None,
            abilities: Default::default(),
            tokens_per_hundred: AtomicUsize::new(100),
            starts_in_thought: AtomicBool::new(false),
            learnt_context: AtomicUsize::new(usize::MAX),
            local: local::Local::default(),
        }
    }

    pub fn describe(&self) -> String {
        match self.config.provider {
            Provider::Local => format!("{} (local: a small demo, slow and often wrong)", self.config.name),
            provider => format!("{} ({provider})", self.config.name),
        }
    }

    pub async fn abilities(&self) -> Abilities {
        if self.config.provider == Provider::Local {
            return Abilities::default();
        }
        let mut known = self.abilities.lock().await;
        if known.is_none() {
            // An OpenAI-style server that has no listing would otherwise be asked before every call.
            *known = self.ask_abilities().await.or((self.config.provider != Provider::Ollama).then(Abilities::default));
        }
        known.unwrap_or_default()
    }

    pub async fn context_length(&self) -> usize {
        let usual = if self.config.provider == Provider::Ollama { 8192 } else { USUAL_CONTEXT };
        let stated = match self.config.context_length {
            Some(length) => length,
            None => self.abilities().await.context_length.unwrap_or(usual),
        };
        stated.min(self.learnt_context.load(Ordering::Relaxed))
    }

    /// The context in estimated tokens, which are fewer for text that the model's tokenizer handles badly.
    pub async fn usable_context(&self) -> usize {
        self.context_length().await * 100 / self.tokens_per_hundred.load(Ordering::Relaxed)
    }

    pub async fn sees(&self) -> bool {
        self.config.sees() || self.config.vision.is_none() && self.abilities().await.sees == Some(true)
    }

    pub fn is_offered(&self, tool: &str) -> bool {
        self.config.tools.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| text::fits(pattern, tool)))
    }

    pub fn cost(&self, usage: Usage) -> f64 {
        let prices = self.config.prices;
        let cached = usage.cached.min(usage.input);
        let input =
            (usage.input - cached) as f64 * prices.input + cached as f64 * prices.cached.unwrap_or(prices.input);
        (input + usage.output as f64 * prices.output) / 1e6
    }

    async fn attempt_until_it_works(
        &self,
        caller: &Caller,
        request: &Request<'_>,
        listener: Listener<'_>,
    ) -> Result<Answer, Fault> {
        let mut waits = RETRY_WAITS.into_iter();
        let mut was_away = false;
        let outcome = loop {
            let slot = self.gate.enter(caller).await;
            let fault = match self.attempt(request, listener).await {
                Ok(answer) => break Ok(answer),
                Err(fault) => fault,
            };
            drop(slot);
            was_away |= matches!(fault.kind, FaultKind::Passing | FaultKind::Timeout);
            let usual_wait = match fault.kind {
                FaultKind::Passing | FaultKind::RateLimit => waits.next(),
                // It has taken long enough already: once more, and no more.
                FaultKind::Timeout => waits.by_ref().last(),
                FaultKind::Overflow(Some(length)) => {
                    self.learnt_context.fetch_min(length, Ordering::Relaxed);
                    None
                }
                FaultKind::Account | FaultKind::Overflow(None) | FaultKind::Refused => None,
            };
            match usual_wait.map(|usual| fault.retry_after.unwrap_or(usual)).filter(|wait| *wait <= LONGEST_WAIT) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => break Err(fault),
            }
        };
        // It may have been away when it was asked about itself too, or may come back with other settings.
        if was_away {
            *self.abilities.lock().await = None;
        }
        outcome
    }

    /// Retries passing faults. Usage is estimated where the service gives none, so that budgets hold.
    pub async fn call(&self, caller: &Caller, request: &Request<'_>, listener: Listener<'_>) -> Result<Answer, Fault> {
        let context_length = self.context_length().await;
        let starts_in_thought = self.starts_in_thought.load(Ordering::Relaxed);
        let listener = |text: &str| {
            if !starts_in_thought || hygiene::has_unopened_reasoning(text) {
                listener(text);
            }
        };
        let mut answer = self.attempt_until_it_works(caller, request, &listener).await?;
        if hygiene::has_unopened_reasoning(&answer.text) {
            self.starts_in_thought.store(true, Ordering::Relaxed);
        }
        // In a small request, the provider's own framing outweighs the text.
        if let Some(counted) = usize::try_from(answer.usage.input).ok().filter(|counted| counted * 4 > context_length) {
            let ratio = counted * 100 / request.tokens().max(1);
            self.tokens_per_hundred.store(ratio.clamp(100, 200), Ordering::Relaxed);
        }
        if answer.calls.is_empty() && !request.tools.is_empty() {
            answer.calls = hygiene::written_calls(&answer.text);
        }
        if answer.usage.input == 0 {
            let written = estimate_tokens(&answer.text)
                + answer.calls.iter().map(|call| estimate_tokens(&call.arguments)).sum::<usize>();
            answer.usage = Usage { input: request.tokens() as i64, cached: 0, output: written as i64 };
        }
        answer.text = hygiene::visible(&answer.text);
        Ok(answer)
    }

    fn authorise(&self, request: reqwest::RequestBuilder) -> reqwest::RequestBuilder {
        if self.config.provider != Provider::Anthropic {
            return net::with_key(request, self.key.as_ref());
        }
        let key = self.key.as_ref().map_or("", ExposeSecret::expose_secret);
        request.header("anthropic-version", anthropic::VERSION).header("x-api-key", key)
    }

    async fn attempt(&self, request: &Request<'_>, listener: Listener<'_>) -> Result<Answer, Fault> {
        if self.config.provider == Provider::Local {
            return self.local.answer(&self.config, request, listener).await;
        }
        let outbound =
            wire::Draft { config: &self.config, request, context_length: self.context_length().await }.encode();
        let url = self.config.address().with(outbound.path);
        let client = net::client(&url).map_err(|error| Fault::new(FaultKind::Refused, format!("{error:#}")))?;
        let sent = self.authorise(client.post(url)).json(&outbound).send();
        let mut response = self.patiently(sent).await?;
        if !response.status().is_success() {
            let status = response.status().as_u16();
            let retry_after =
                response.headers().get("retry-after").and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            let body = tokio::time::timeout(self.config.timeout.0, net::read_some(response, 64 << 10)).await;
            let body = body.ok().and_then(Result::ok).unwrap_or_default().0;
            let body = serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
            return Err(Fault {
                retry_after: retry_after.map(Duration::from_secs),
                ..Fault::from_body(Some(status), &body)
            });
        }
        let mut stream = wire::Stream::new(outbound.decoder);
        while let Some(chunk) = self.patiently(response.chunk()).await? {
            let before = stream.answer.text.len();
            stream.feed(&chunk)?;
            if stream.answer.text.len() > before {
                listener(&stream.answer.text);
            }
        }
        stream.finish(&self.config.name)
    }

    async fn patiently<T>(&self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Fault> {
        match tokio::time::timeout(self.config.timeout.0, step).await {
            Ok(outcome) => outcome.map_err(|error| Fault::new(FaultKind::Passing, net::describe(error))),
            Err(_) => Err(Fault::new(FaultKind::Timeout, format!("no answer for {:?}", self.config.timeout.0))),
        }
    }
}

/// The config's models. The default one is looked for on first need when the config names none.
pub struct Models {
    default: OnceCell<Arc<Model>>,
    named: BTreeMap<String, Arc<Model>>,
}

impl Models {
    pub fn new(config: &Config) -> Self {
        let model = |settings: &ModelConfig| Arc::new(Model::new(settings.clone(), config));
        let named = config.models.iter().map(|(name, settings)| (name.clone(), model(settings))).collect();
        Self { default: OnceCell::new_with(config.model.as_ref().map(model)), named }
    }

    /// The default for a name that is not under `[models]`.
    pub async fn get(&self, name: Option<&str>, config: &Config) -> Arc<Model> {
        if let Some(model) = name.and_then(|name| self.named.get(name)) {
            return model.clone();
        }
        let find = || async {
            let (settings, why) = discover::default_model(config).await;
            Arc::new(Model { found_because: Some(why), ..Model::new(settings, config) })
        };
        self.default.get_or_init(find).await.clone()
    }
}
