//! Decodes TOML so that an error names the file, the key and the value.

use crate::mask;
use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use std::path::Path;
use toml::{Table, Value};

pub fn decode<T: DeserializeOwned>(table: Table, file: &Path) -> Result<T> {
    let root = Value::Table(table);
    serde_path_to_error::deserialize(root.clone()).map_err(|error| {
        let value = error.path().iter().try_fold(&root, |value, segment| match segment {
            Segment::Seq { index } => value.get(index),
            Segment::Map { key } | Segment::Enum { variant: key } => value.get(key),
            Segment::Unknown => None,
        });
        let value = match value {
            None | Some(Value::Table(_)) => String::new(),
            Some(value) => format!(" = {value}"),
        };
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
