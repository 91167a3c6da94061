//! Reads TOML so that an error names the file, the key and the value.

use crate::{mask, text};
use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_path_to_error::Segment;
use std::path::Path;
use std::time::Duration;
use toml::{Table, Value};

/// A missing file is an empty table.
pub fn read(path: &Path) -> Result<Table> {
    let text = text::read_optional(path)?.unwrap_or_default();
    let table = text.parse().map_err(|error: toml::de::Error| anyhow!("{}", mask::secrets(&error.to_string())));
    table.with_context(|| format!("{} is not valid TOML", path.display()))
}

pub fn decode<T: DeserializeOwned>(table: Table, file: &Path) -> Result<T> {
    let root = Value::Table(table);
    serde_path_to_error::deserialize(root.clone()).map_err(|error| {
        let value = error.path().iter().try_fold(&root, |value, segment| match segment {
            Segment::Seq { index } => value.get(index),
            Segment::Map { key } | Segment::Enum { variant: key } => value.get(key),
            Segment::Unknown => None,
        });
        let value = value.filter(|value| !value.is_table()).map(|value| format!(" = {value}")).unwrap_or_default();
        let message = format!("{}: {}{value}: {}", file.display(), error.path(), error.inner().message());
        anyhow!("{}", mask::secrets(&message))
    })
}

/// Lays `over` on `base` key by key; anything but a table replaces what was there.
pub fn overlay(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => overlay(base, over),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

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
        let span = span.filter(|span| *span <= crate::time::DAY * 366);
        span.map(Self)
            .ok_or_else(|| serde::de::Error::custom("expected a length of time up to a year, such as \"90s\""))
    }
}

impl Serialize for Span {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(self.0))
    }
}
