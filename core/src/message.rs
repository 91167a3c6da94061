//! A conversation as circlet holds it, whatever the provider. Its serde shape is part of the store's format.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::hash::{BuildHasher, RandomState};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        text: String,
        #[serde(skip)]
        pictures: Vec<Picture>,
    },
    Assistant {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        calls: Vec<Call>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        opaque: Option<Opaque>,
    },
    Tool {
        call: String,
        tool: String,
        text: String,
        failed: bool,
    },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), pictures: Vec::new() }
    }

    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant { text: text.into(), calls: Vec::new(), opaque: None }
    }

    pub fn text(&self) -> &str {
        let (Self::User { text, .. } | Self::Assistant { text, .. } | Self::Tool { text, .. }) = self;
        text
    }

    pub fn text_mut(&mut self) -> &mut String {
        let (Self::User { text, .. } | Self::Assistant { text, .. } | Self::Tool { text, .. }) = self;
        text
    }

    pub fn calls(&self) -> &[Call] {
        if let Self::Assistant { calls, .. } = self { calls } else { &[] }
    }

    pub fn is_result(&self) -> bool {
        matches!(self, Self::Tool { .. })
    }

    pub fn tokens(&self) -> usize {
        const FRAMING: usize = 16;
        const PICTURE: usize = 1200;
        let calls = self.calls().iter().map(|call| FRAMING * 2 + estimate_tokens(&call.arguments));
        let pictures = if let Self::User { pictures, .. } = self { pictures.len() } else { 0 };
        FRAMING + estimate_tokens(self.text()) + calls.sum::<usize>() + pictures * PICTURE
    }
}

/// A little above what common tokenizers make of prose and code.
pub fn estimate_tokens(text: &str) -> usize {
    (text.len() * 2).div_ceil(7)
}

pub fn bytes_for(tokens: usize) -> usize {
    tokens * 7 / 2
}

#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub mime: &'static str,
    pub base64: String,
}

impl Picture {
    /// `None` unless the bytes are of a kind that every provider takes.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        use base64::Engine;
        let kinds: [(&[u8], _); 4] =
            [(b"\xff\xd8", "image/jpeg"), (b"\x89PNG", "image/png"), (b"GIF8", "image/gif"), (b"RIFF", "image/webp")];
        let is_other_riff = bytes.starts_with(b"RIFF") && bytes.get(8..12) != Some(b"WEBP");
        let (_, mime) = kinds.into_iter().find(|(magic, _)| bytes.starts_with(magic) && !is_other_riff)?;
        Some(Self { mime, base64: base64::engine::general_purpose::STANDARD.encode(bytes) })
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.mime, self.base64)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
}

impl Call {
    pub fn new(tool: &str, arguments: &Value) -> Self {
        Self { id: Self::new_id(), tool: tool.into(), arguments: arguments.to_string() }
    }

    pub fn new_id() -> String {
        // It need only differ from the others in its conversation.
        format!("call_{:012x}", RandomState::new().hash_one(()) >> 16)
    }

    /// The arguments for sending back: services refuse a history with broken ones.
    pub fn object(&self) -> Value {
        serde_json::from_str(&self.arguments).ok().filter(Value::is_object).unwrap_or_else(|| serde_json::json!({}))
    }
}

/// Reasoning fields that must go back unchanged, and only to the model that made them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opaque {
    pub model: String,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// The whole prompt, cached or not.
    pub input: i64,
    /// The part of it that was read from the provider's cache, and the part that was written to it.
    pub cached: i64,
    pub newly_cached: i64,
    pub output: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    pub opaque: Option<Opaque>,
    pub usage: Usage,
    /// It ran into the limit on output.
    pub is_cut: bool,
    pub withheld: Option<Withheld>,
}

impl Answer {
    /// Whether the model ended it by itself, having said all that it meant to.
    pub fn is_whole(&self) -> bool {
        !self.is_cut && self.withheld.is_none()
    }
}

/// Who stopped an answer for what it would say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Withheld {
    ByModel,
    ByFilter,
}
