//! The ids that a chat service gives to people, groups, threads and messages. Circlet never looks inside them.

use anyhow::Result;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::cmp::Ordering;
use std::fmt;

/// What would end an id inside an identity, an address or a button's data.
const SEPARATORS: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'/');

/// A person, group or thread, as its service names it. It is spelled with its separators percent-escaped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChatId(String);

impl ChatId {
    pub fn new(id: impl ToString) -> Self {
        Self(id.to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Reads what `Display` wrote.
    pub fn from_spelling(spelled: &str) -> Option<Self> {
        let id = if spelled.contains('%') { percent_decode_str(spelled).decode_utf8().ok()? } else { spelled.into() };
        (!id.is_empty()).then(|| Self(id.into_owned()))
    }
}

impl fmt::Display for ChatId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        utf8_percent_encode(&self.0, SEPARATORS).fmt(formatter)
    }
}

/// Shorter ids first, so that numbers are listed in their order.
impl Ord for ChatId {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for ChatId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A message within its chat.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct MessageId(pub String);

impl MessageId {
    pub fn new(id: impl ToString) -> Self {
        Self(id.to_string())
    }
}

/// Store format 1 holds these as numbers.
impl<'de> Deserialize<'de> for MessageId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(id) => Ok(Self(id)),
            Value::Number(id) => Ok(Self::new(id)),
            _ => Err(serde::de::Error::custom("expected a message's id")),
        }
    }
}
