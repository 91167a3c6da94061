//! Reads the JSON of the search services that the config names.

use serde_json::Value;
use std::time::Duration;

pub(super) const TIMEOUT: Duration = Duration::from_secs(20);
pub(super) const MAX_RESULTS: usize = 8;

pub(super) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn field<'a>(value: &'a Value, name: &str) -> &'a str {
    value[name].as_str().unwrap_or_default()
}
