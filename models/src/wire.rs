//! What the HTTP providers share: a request goes out as JSON, and the answer comes back as lines of JSON events.

use crate::fault::{Fault, FaultKind};
use crate::request::{ModelRequest, ToolDefinition};
use crate::schema;
use crate::settings::{Effort, ModelConfig};
use anyhow::Result;
use circlet_core::message::{Answer, Call, Message, Opaque};
use circlet_core::text;
use serde_json::Value;
use serde_json::value::RawValue;

/// With the framing, which may be fifty times the words.
const MAX_ANSWER_BYTES: usize = 64 << 20;
/// Of the text and the calls' arguments: about 250,000 tokens, which is more than any model writes at once.
const MAX_WORDS_BYTES: usize = 1 << 20;
/// Each try reads the event from its start.
const MAX_TRIES_AT_AN_EVENT: usize = 200;
/// The fields that services fill in even when an event brings nothing.
const FRAMING: &str =
    "id item_id object model type role provider system_fingerprint service_tier created_at obfuscation";
pub(crate) const MAX_CALLS: usize = 64;

/// A request in one provider's format. Serialising it gives the HTTP body.
#[derive(serde::Serialize)]
pub(crate) struct Outbound {
    /// The part of the URL after the base URL.
    #[serde(skip)]
    pub path: &'static str,
    #[serde(flatten)]
    pub body: Value,
    /// For a provider that writes them out one by one, which is quicker than building them as values in `body`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Box<RawValue>>,
    /// Left out when empty, because some services refuse an empty list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Box<RawValue>>,
    #[serde(skip)]
    pub decoder: Box<dyn Decoder>,
}

/// What a provider builds a request from.
pub(crate) struct RequestParts<'a> {
    pub config: &'a ModelConfig,
    pub request: &'a ModelRequest<'a>,
    pub context_length: usize,
    pub effort: Option<Effort>,
}

impl RequestParts<'_> {
    /// The message's reasoning fields, if this model made them.
    pub fn opaque<'m>(&self, message: &'m Message) -> Option<&'m Value> {
        let Message::Assistant { opaque: Some(opaque), .. } = message else { return None };
        (opaque.model == self.config.name).then_some(&opaque.value)
    }

    /// The request's tools as JSON. `shape` is given a tool and the schema to send, the first time that this provider
    /// is sent that tool.
    pub fn tools(&self, shape: fn(&ToolDefinition, Value) -> Value) -> Vec<Box<RawValue>> {
        let encoded = |spec: &ToolDefinition| {
            let write = || written(&shape(spec, schema::portable(&spec.schema)));
            spec.encoded[self.config.provider as usize].get_or_init(write).clone()
        };
        self.request.tools.iter().map(|spec| encoded(spec)).collect()
    }
}

pub(crate) fn written(value: &impl serde::Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("a JSON value can be written")
}

/// Drops an object's null fields, so that options that are not configured are not sent.
pub(crate) fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0).clamp(0, i32::MAX.into())
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Arguments come as a string of JSON from some services and as an object from others.
pub(crate) fn arguments(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub(crate) trait Decoder: Send {
    /// Returns whether the answer is complete.
    fn event(&mut self, event: &Value, answer: &mut Answer) -> Result<bool, Fault>;

    /// The answer's reasoning fields, which later requests send back to the same model.
    fn opaque(&mut self) -> Option<Value>;
}

/// Builds an answer from server-sent events, JSON Lines or one JSON document. A chunk may end at any byte.
pub(crate) struct Stream {
    decoder: Box<dyn Decoder>,
    pub answer: Answer,
    line: Vec<u8>,
    /// The lines so far of an event that spans several lines.
    unread: Vec<u8>,
    tries: usize,
    bytes: usize,
    written: usize,
    is_complete: bool,
}

/// The bytes of text in an event, reasoning included.
fn words_in(event: &Value) -> usize {
    match event {
        Value::String(words) => words.len(),
        Value::Array(items) => items.iter().map(words_in).sum(),
        Value::Object(fields) => {
            let has_words = |value: &Value| value.is_string() || value.is_array() || value.is_object();
            let own = fields.iter().filter(|(name, value)| has_words(value) && !text::lists(FRAMING, name));
            own.map(|(_, value)| words_in(value)).sum()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    }
}

fn malformed() -> Fault {
    Fault::new(FaultKind::Passing, "the answer was cut off, or was not in the provider's format")
}

impl Stream {
    pub fn new(decoder: Box<dyn Decoder>) -> Self {
        let (answer, line, unread) = Default::default();
        Self { decoder, answer, line, unread, tries: 0, bytes: 0, written: 0, is_complete: false }
    }

    /// About how many bytes the model has written so far.
    pub fn written(&self) -> usize {
        self.written
    }

    pub fn feed(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        self.bytes += chunk.len();
        let words = self.answer.text.len() + self.answer.calls.iter().map(|call| call.arguments.len()).sum::<usize>();
        if self.bytes > MAX_ANSWER_BYTES || words > MAX_WORDS_BYTES {
            return Err(Fault::new(FaultKind::Refused, "the answer is too long: over 1 MiB of text, or 64 MiB in all"));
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
        // Parsing is tried only where the event can end: at a closing brace on a line that is not indented.
        if !data.ends_with(b"}") || line.starts_with(b"  ") {
            return Ok(());
        }
        let Ok(event) = serde_json::from_slice::<Value>(&self.unread) else {
            self.tries += 1;
            return if self.tries > MAX_TRIES_AT_AN_EVENT { Err(malformed()) } else { Ok(()) };
        };
        self.unread.clear();
        self.tries = 0;
        if !event["error"].is_null() {
            return Err(Fault::from_body(None, &event));
        }
        self.written += words_in(&event);
        self.is_complete |= self.decoder.event(&event, &mut self.answer)?;
        Ok(())
    }

    pub fn finish(mut self, model: &str) -> Result<Answer, Fault> {
        self.end_line()?;
        if !self.is_complete || !self.unread.is_empty() {
            return Err(malformed());
        }
        self.answer.calls.truncate(MAX_CALLS);
        let mut ids = std::collections::HashSet::new();
        for call in &mut self.answer.calls {
            let has_own_id = !call.id.is_empty() && ids.insert(call.id.clone());
            if !has_own_id {
                call.id = Call::new_id();
            }
        }
        self.answer.opaque = self.decoder.opaque().map(|value| Opaque { model: model.into(), value });
        Ok(self.answer)
    }
}
