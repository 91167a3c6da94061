//! One configured model: its calls, retries and what it has learnt of its limits.

use crate::effort::{self, Efforts};
use crate::fault::{self, Fault, FaultKind};
use crate::gate::{Caller, Gate};
use crate::meter::{Bill, Meter, Unmetered};
use crate::request::{ModelRequest, TextListener};
use crate::server::{Abilities, ModelServer};
use crate::settings::{Effort, ModelConfig, ModelSettings, Provider};
use crate::{cache, discover, encode, hygiene, local, net, retry, wire, written_calls};
use anyhow::Result;
use circlet_core::message::{Answer, Message, Usage, Withheld};
use circlet_core::{mask, text};
use secrecy::SecretString;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use tokio::sync::OnceCell;
use tokio::time::Instant;
use tracing::Instrument;

const USUAL_CONCURRENCY: usize = 16;
/// The context length when neither the config nor the server gives one.
const USUAL_CONTEXT: usize = 128_000;
/// However steadily it streams, one attempt ends after this many times the timeout.
const TIMEOUTS_IN_ALL: u32 = 20;

#[cfg(feature = "testing")]
type ScriptedAnswers = Box<dyn Fn(&ModelRequest) -> Answer + Send + Sync>;

pub struct Model {
    pub config: ModelConfig,
    /// Why this model was chosen, when the config did not name one.
    pub found_because: Option<String>,
    key: Option<SecretString>,
    gate: Gate,
    abilities: tokio::sync::Mutex<Option<Abilities>>,
    /// The context length that the server stated in an overflow error, or `usize::MAX`.
    learnt_context: AtomicUsize,
    /// How many tokens the server last counted for each hundred that were estimated.
    tokens_per_hundred: AtomicUsize,
    /// Set once an answer has had `</think>` without `<think>`: the model's chat template opens the reasoning. Text is
    /// then not streamed until the reasoning is closed.
    starts_in_thought: AtomicBool,
    efforts: Efforts,
    local: local::Local,
    #[cfg(feature = "testing")]
    script: Option<ScriptedAnswers>,
}

impl Model {
    pub fn new(mut settings: ModelConfig, config: &dyn ModelSettings) -> Self {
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
            efforts: Efforts::default(),
            local: local::Local::default(),
            #[cfg(feature = "testing")]
            script: None,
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
            *known = match self.server().ask_abilities().await {
                Some(abilities) => Some(abilities),
                // Ollama answers whenever it is running, so it is asked again next time.
                None if self.config.provider == Provider::Ollama => None,
                // Other servers may have no list of models at all, and should not be asked before every call.
                None => Some(Abilities::default()),
            };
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

    /// The context length in the unit of `estimate_tokens`. It shrinks when the server counts more tokens than were
    /// estimated.
    pub async fn usable_context(&self) -> usize {
        self.context_length().await * 100 / self.tokens_per_hundred.load(Ordering::Relaxed)
    }

    pub async fn sees(&self) -> bool {
        match self.config.vision {
            Some(configured) => configured,
            None => self.config.sees() || self.abilities().await.sees == Some(true),
        }
    }

    pub fn is_offered(&self, tool: &str) -> bool {
        self.config.tools.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| text::fits(pattern, tool)))
    }

    pub fn cost(&self, usage: Usage) -> f64 {
        self.config.cost(usage)
    }

    async fn attempt_with_retries(
        &self,
        caller: &Caller,
        meter: &dyn Meter,
        request: &ModelRequest<'_>,
        listener: TextListener<'_>,
    ) -> Result<Answer, Fault> {
        let was_unreachable = AtomicBool::new(false);
        let attempt = || async {
            // The slot is free for other calls during the wait before a retry.
            let _slot = self.gate.enter(caller).await;
            let bill = Bill::open(meter, self, request.tokens())?;
            let outcome = self.attempt_with_effort(request, listener, &bill).await;
            if let Err(Fault { kind: FaultKind::Passing | FaultKind::Timeout, .. }) = outcome {
                was_unreachable.store(true, Ordering::Relaxed);
            }
            outcome.map(|answer| Answer { usage: bill.close(&answer), ..answer })
        };
        let outcome = retry::with_retries(attempt).await;
        if let Err(Fault { kind: FaultKind::Overflow(Some(length)), .. }) = outcome {
            self.learnt_context.fetch_min(length, Ordering::Relaxed);
        }
        // The server may also have been down when it was asked for its abilities, or may restart with other settings.
        if was_unreachable.into_inner() {
            *self.abilities.lock().await = None;
        }
        outcome
    }

    /// Retries passing faults. Usage is estimated where the service gives none.
    pub async fn call(
        &self,
        caller: &Caller,
        request: &ModelRequest<'_>,
        listener: TextListener<'_>,
    ) -> Result<Answer, Fault> {
        self.call_metered(caller, &Unmetered, request, listener).await
    }

    /// As [`Self::call`], with each attempt reserved for and settled.
    pub async fn call_metered(
        &self,
        caller: &Caller,
        meter: &dyn Meter,
        request: &ModelRequest<'_>,
        listener: TextListener<'_>,
    ) -> Result<Answer, Fault> {
        let span = tracing::debug_span!("model_call", model = %self.config.name, provider = %self.config.provider);
        // Behind a pointer, or the futures of its callers nest too deeply for the compiler.
        let answer: Pin<Box<dyn Future<Output = _> + Send>> = Box::pin(self.answer(caller, meter, request, listener));
        answer.instrument(span).await
    }

    async fn answer(
        &self,
        caller: &Caller,
        meter: &dyn Meter,
        request: &ModelRequest<'_>,
        listener: TextListener<'_>,
    ) -> Result<Answer, Fault> {
        let context_length = self.context_length().await;
        let starts_in_thought = self.starts_in_thought.load(Ordering::Relaxed);
        let listener = |text: &str| {
            if !starts_in_thought || hygiene::has_unopened_reasoning(text) {
                listener(text);
            }
        };
        let mut answer = self.attempt_with_retries(caller, meter, request, &listener).await?;
        let has_closed_thought = hygiene::has_unopened_reasoning(&answer.text);
        self.starts_in_thought.fetch_or(has_closed_thought, Ordering::Relaxed);
        // Only a large request corrects the estimate: in a small one, the provider's own framing outweighs the text.
        let counted = usize::try_from(answer.usage.input).unwrap_or(0);
        if counted * 4 > context_length {
            let ratio = counted * 100 / request.tokens().max(1);
            self.tokens_per_hundred.store(ratio.clamp(100, 200), Ordering::Relaxed);
        }
        if answer.calls.is_empty() && !request.tools.is_empty() {
            answer.calls = hygiene::written_calls(&answer.text);
        }
        let asked = request.messages.get(cache::repeated(request.messages)).map_or("", Message::text);
        answer.text = hygiene::without_copy_of(asked, &hygiene::without_markup(&answer.text)).into();
        if answer.calls.is_empty() {
            answer.calls = written_calls::bare(&answer.text, request.tools);
            if !answer.calls.is_empty() {
                answer.text.clear();
            }
        }
        // The last call may lack its end, and the others may depend on it or be what was refused.
        if !answer.is_whole() {
            (answer.calls, answer.opaque) = (Vec::new(), None);
        }
        let is_all_thought = starts_in_thought && !has_closed_thought && !answer.is_whole();
        answer.text = if is_all_thought { String::new() } else { mask::secrets(&answer.text).into() };
        Ok(answer)
    }

    fn server(&self) -> ModelServer<'_> {
        ModelServer { config: &self.config, key: self.key.as_ref() }
    }

    async fn attempt_with_effort(
        &self,
        request: &ModelRequest<'_>,
        listener: TextListener<'_>,
        bill: &Bill<'_>,
    ) -> Result<Answer, Fault> {
        let wanted = request.effort.or(self.config.effort);
        let sent = wanted.and_then(|wanted| self.efforts.to_send(wanted));
        let mut instead = sent;
        loop {
            match (self.attempt(request, instead, listener, bill).await, wanted, sent) {
                (Err(fault), _, Some(rejected)) if instead == sent && effort::is_rejected(&fault) => {
                    instead = effort::fallback(rejected, &fault);
                }
                (Ok(answer), Some(wanted), _) if instead != sent => {
                    let used = instead.map_or("its own default".into(), |effort| effort.to_string());
                    tracing::warn!("{} does not take the effort {wanted}, so {used} is used", self.config.name);
                    self.efforts.remember(wanted, instead);
                    return Ok(answer);
                }
                (outcome, ..) => return outcome,
            }
        }
    }

    async fn attempt(
        &self,
        request: &ModelRequest<'_>,
        effort: Option<Effort>,
        listener: TextListener<'_>,
        bill: &Bill<'_>,
    ) -> Result<Answer, Fault> {
        #[cfg(feature = "testing")]
        if let Some(script) = &self.script {
            let answer = script(request);
            listener(&answer.text);
            // Other work goes on while a real model answers.
            tokio::task::yield_now().await;
            return Ok(answer);
        }
        if self.config.provider == Provider::Local {
            return self.local.answer(&self.config, request, listener).await;
        }
        let context_length = self.context_length().await;
        let outbound =
            encode::for_provider(&wire::RequestParts { config: &self.config, request, context_length, effort });
        let url = self.config.address().with(outbound.path);
        let client = net::client(&url).map_err(|error| Fault::new(FaultKind::Refused, format!("{error:#}")))?;
        let sent = self.server().authorise(client.post(url)).json(&outbound).send();
        bill.note_written(0);
        let response = self.before(Instant::now() + self.config.timeout.0, sent).await;
        // A service that is silent may be at work all the same.
        let response = response.inspect_err(|fault| {
            if fault.kind != FaultKind::Timeout {
                bill.waive();
            }
        })?;
        if !response.status().is_success() {
            bill.waive();
            return self.read_failure(response).await;
        }
        self.read_stream(response, wire::Stream::new(outbound.decoder), listener, bill).await
    }

    async fn read_stream(
        &self,
        mut response: reqwest::Response,
        mut stream: wire::Stream,
        listener: TextListener<'_>,
        bill: &Bill<'_>,
    ) -> Result<Answer, Fault> {
        let timeout = self.config.timeout.0;
        let end = Instant::now() + timeout * TIMEOUTS_IN_ALL;
        let (mut deadline, mut heard) = (Instant::now() + timeout, 0);
        while let Some(chunk) = self.before(deadline, response.chunk()).await? {
            let before = stream.written();
            let fed = stream.feed(&chunk);
            // Keep-alives bring no word, and so no more time.
            if stream.written() > before {
                bill.note_written(stream.written());
                deadline = Instant::now() + timeout;
            }
            if let Err(fault) = fed {
                // An error in place of the first word is how some services turn a request away.
                if stream.written() == 0 {
                    bill.waive();
                }
                return Err(fault);
            }
            if Instant::now() > end {
                let longest = timeout * TIMEOUTS_IN_ALL;
                return Err(Fault::new(FaultKind::Refused, format!("the answer had no end after {longest:?}")));
            }
            if is_worth_telling(heard, stream.answer.text.len()) {
                heard = stream.answer.text.len();
                listener(&stream.answer.text);
            }
            // A fast stream always has more at hand, and would keep the thread from all other turns.
            tokio::task::yield_now().await;
        }
        stream.finish(&self.config.name)
    }

    /// What a response with an error status reports. A filter's verdict is an answer, which no retry would change.
    async fn read_failure(&self, response: reqwest::Response) -> Result<Answer, Fault> {
        let status = response.status().as_u16();
        let retry_after =
            response.headers().get("retry-after").and_then(|seconds| fault::read_wait(seconds.to_str().ok()?));
        let bytes = match tokio::time::timeout(self.config.timeout.0, net::read_some(response, 64 << 10)).await {
            Ok(Ok((bytes, _))) => bytes,
            Ok(Err(_)) | Err(_) => Vec::new(),
        };
        let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        let fault = Fault::from_body(Some(status), &body);
        if fault.kind == FaultKind::Refused && fault::is_filtered(&body) {
            return Ok(Answer { withheld: Some(Withheld::ByFilter), ..Answer::default() });
        }
        Err(Fault { retry_after: retry_after.or(fault.retry_after), ..fault })
    }

    async fn before<T>(&self, deadline: Instant, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Fault> {
        match tokio::time::timeout_at(deadline, step).await {
            Ok(outcome) => outcome.map_err(|error| Fault::new(FaultKind::Passing, net::describe(error))),
            Err(_) => Err(Fault::new(FaultKind::Timeout, format!("no answer for {:?}", self.config.timeout.0))),
        }
    }
}

/// A listener reads the whole text each time, so the longer that is, the more it must have grown.
fn is_worth_telling(heard: usize, length: usize) -> bool {
    length > heard + if heard < 2000 { 0 } else { heard / 64 }
}

/// The config's models. The default one is looked for on first need when the config names none.
pub struct Models {
    default: OnceCell<Arc<Model>>,
    named: BTreeMap<String, Arc<Model>>,
}

impl Models {
    pub fn new(config: &dyn ModelSettings) -> Self {
        let model = |settings: &ModelConfig| Arc::new(Model::new(settings.clone(), config));
        let named = config.named_models().iter().map(|(name, settings)| (name.clone(), model(settings))).collect();
        Self { default: OnceCell::new_with(config.default_model().map(model)), named }
    }

    /// Only the config's default model, whose answers come from `script`.
    #[cfg(feature = "testing")]
    pub fn scripted(config: &dyn ModelSettings, script: ScriptedAnswers) -> Self {
        let settings = config.default_model().cloned().unwrap_or_default();
        let model = Model { script: Some(script), ..Model::new(settings, config) };
        Self { default: OnceCell::from(Arc::new(model)), named: BTreeMap::new() }
    }

    /// The model of that name under `[models]`, or else the default model.
    pub async fn get(&self, name: Option<&str>, config: &dyn ModelSettings) -> Arc<Model> {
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
