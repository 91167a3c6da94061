//! Reads text files, naming the file and the line in an error.

use anyhow::{Context, Result, anyhow};
use circlet_core::{mask, text};
use std::path::Path;
use toml::Table;

pub fn read_file(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let bad_line = || bytes.split(|byte| *byte == b'\n').take_while(|line| str::from_utf8(line).is_ok()).count() + 1;
    text::decode(&bytes).with_context(|| format!("{}: line {} is not UTF-8 text", path.display(), bad_line()))
}

/// As [`read_file`], for a file that need not exist.
pub fn read_optional(path: &Path) -> Result<Option<String>> {
    path.try_exists().unwrap_or(true).then(|| read_file(path)).transpose()
}

/// A missing file is an empty table.
pub fn read_toml(path: &Path) -> Result<Table> {
    parse_toml(&read_optional(path)?.unwrap_or_default(), path)
}

pub(crate) fn parse_toml(text: &str, path: &Path) -> Result<Table> {
    let table = text.parse().map_err(|error: toml::de::Error| anyhow!("{}", mask::secrets(&error.to_string())));
    table.with_context(|| format!("{} is not valid TOML", path.display()))
}
