//! The environment variables that the owner's own programs get.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The variables that a program of the owner's gets: names to pass on, or a table of values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a list of variable names, or a table of values")]
pub enum Environment {
    Passed(Vec<String>),
    Given(BTreeMap<String, String>),
}

impl Default for Environment {
    fn default() -> Self {
        Self::Passed(Vec::new())
    }
}

pub fn names_a_secret(variable: &str) -> bool {
    let secret = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "APIKEY", "CREDENTIALS", "AUTH", "AUTHTOKEN"];
    variable.to_uppercase().split('_').any(|part| secret.contains(&part))
}
