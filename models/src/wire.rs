//! What the HTTP providers share: a request goes out as JSON, and the answer comes back as lines of JSON events.

use crate::fault::{Fault, FaultKind};
use crate::request::{ModelRequest, ToolDefinition};
use crate::schema;
use crate::settings::{Effort, ModelConfig};
use anyhow::Result;
use circlet_core::message::{Answer, Call, Message, Opaque};
use serde_json::Value;
use serde_json::value::RawValue;

const MAX_ANSWER_BYTES: usize = 32 << 20;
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
        // Parsing is tried only where the event can end: at a closing brace on a line that is not indented.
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
