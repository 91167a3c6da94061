//! A length of time in a config or a policy.

use super::moment::DAY;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use toml::Value;

/// A length of time, written as `"90s"` or `"24h"`, or as a number of seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let span = match Value::deserialize(deserializer)? {
            Value::String(text) => humantime::parse_duration(&text.trim().to_lowercase()).ok(),
            Value::Integer(seconds) => u64::try_from(seconds).ok().map(Duration::from_secs),
            _ => None,
        };
        match span {
            Some(span) if span <= DAY * 366 => Ok(Self(span)),
            _ => Err(serde::de::Error::custom("expected a length of time up to a year, such as \"90s\"")),
        }
    }
}

impl Serialize for Span {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(self.0))
    }
}
