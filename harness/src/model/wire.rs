//! What the HTTP providers share: a request goes out as JSON, and the answer comes back as lines of JSON events.

use super::{Answer, Call, Fault, FaultKind, Message, Request, anthropic, ollama, openai, responses};
use crate::config::{ModelConfig, Provider};
use crate::tools::Spec;
use serde_json::Value;
use serde_json::value::RawValue;

const MAX_ANSWER_BYTES: usize = 32 << 20;
pub(super) const MAX_CALLS: usize = 64;

/// Written as JSON, it is the request's body.
#[derive(serde::Serialize)]
pub(super) struct Outbound {
    /// After the base URL.
    #[serde(skip)]
    pub path: &'static str,
    #[serde(flatten)]
    pub body: Value,
    /// Some services refuse an empty list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Box<RawValue>>,
    #[serde(skip)]
    pub decoder: Box<dyn Decoder>,
}

/// What a provider builds a request from.
pub(super) struct Draft<'a> {
    pub config: &'a ModelConfig,
    pub request: &'a Request<'a>,
    pub context_length: usize,
}

impl Draft<'_> {
    pub fn encode(&self) -> Outbound {
        let mut outbound = match self.config.provider {
            Provider::OpenAi | Provider::Local => openai::encode(self),
            Provider::Responses => responses::encode(self),
            Provider::Anthropic => anthropic::encode(self),
            Provider::Ollama => ollama::encode(self),
        };
        outbound.body = without_nulls(outbound.body);
        outbound
    }

    /// The message's reasoning fields, if this model made them.
    pub fn opaque<'m>(&self, message: &'m Message) -> Option<&'m Value> {
        let Message::Assistant { opaque: Some(opaque), .. } = message else { return None };
        (opaque.model == self.config.name).then_some(&opaque.value)
    }

    pub fn effort(&self) -> Option<crate::config::Effort> {
        self.request.effort.or(self.config.effort)
    }

    pub fn tools(&self, shape: fn(&Spec) -> Value) -> Vec<Box<RawValue>> {
        let encode = |spec: &Spec| serde_json::value::to_raw_value(&shape(spec)).expect("a JSON value can be written");
        self.request
            .tools
            .iter()
            .map(|spec| spec.encoded[self.config.provider as usize].get_or_init(|| encode(spec)).clone())
            .collect()
    }
}

/// Options that are not configured are not sent.
pub(super) fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0).clamp(0, i32::MAX.into())
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Arguments come as a string of JSON from some services and as an object from others.
pub(super) fn arguments(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub(super) trait Decoder: Send {
    /// Returns whether the answer is complete.
    fn event(&mut self, event: &Value, answer: &mut Answer) -> Result<bool, Fault>;

    /// The reasoning fields to send back.
    fn opaque(&mut self) -> Option<Value>;
}

/// Takes server-sent events, JSON Lines or one JSON document, cut anywhere.
pub(super) struct Stream {
    decoder: Box<dyn Decoder>,
    pub answer: Answer,
    line: Vec<u8>,
    /// Lines that were not JSON on their own.
    unread: Vec<u8>,
    bytes: usize,
    is_complete: bool,
}

impl Stream {
    pub fn new(decoder: Box<dyn Decoder>) -> Self {
        Self { decoder, answer: Answer::default(), line: Vec::new(), unread: Vec::new(), bytes: 0, is_complete: false }
    }

    pub fn feed(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        self.bytes += chunk.len();
        if self.bytes > MAX_ANSWER_BYTES {
            return Err(Fault::new(FaultKind::Refused, "the answer is larger than 32 MiB"));
        }
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece);
            if piece.ends_with(b"\n") {
                self.end_line()?;
            }
        }
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), Fault> {
        let line = std::mem::take(&mut self.line);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        let data = match line.strip_prefix(b"data:") {
            Some(data) => data.trim_ascii(),
            None if [&b":"[..], b"event:", b"id:", b"retry:"].iter().any(|field| line.starts_with(field)) => {
                return Ok(());
            }
            None => line.trim_ascii(),
        };
        if data == b"[DONE]" {
            self.is_complete = true;
            return Ok(());
        }
        self.unread.extend(data);
        // Only a line that closes the outermost object can complete it.
        if !data.ends_with(b"}") || line.starts_with(b"  ") {
            return Ok(());
        }
        let Ok(event) = serde_json::from_slice::<Value>(&self.unread) else { return Ok(()) };
        self.unread.clear();
        if !event["error"].is_null() {
            return Err(Fault::from_body(None, &event));
        }
        self.is_complete |= self.decoder.event(&event, &mut self.answer)?;
        Ok(())
    }

    pub fn finish(mut self, model: &str) -> Result<Answer, Fault> {
        self.end_line()?;
        if !self.is_complete || !self.unread.is_empty() {
            return Err(Fault::new(FaultKind::Passing, "the answer was cut off, or was not in the provider's format"));
        }
        self.answer.calls.truncate(MAX_CALLS);
        let mut ids = std::collections::HashSet::new();
        for call in self.answer.calls.iter_mut().filter(|call| call.id.is_empty() || !ids.insert(call.id.clone())) {
            call.id = Call::new_id();
        }
        self.answer.opaque = self.decoder.opaque().map(|value| super::Opaque { model: model.into(), value });
        Ok(self.answer)
    }
}
