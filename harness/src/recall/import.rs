//! Reads what is to be imported: JSON Lines, a Telegram Desktop export or documents.

use super::import_documents as documents;
use super::import_telegram;
use anyhow::{Context, Result, bail, ensure};
use chrono_tz::Tz;
use circlet_core::identity::Identity;
use circlet_core::ids::RecordId;
use circlet_core::input::MAX_TEXT_BYTES;
use circlet_core::time::Moment;
use serde_json::Value;
use std::path::Path;

#[derive(Debug, PartialEq)]
pub struct Item {
    /// Items of one thread are one conversation.
    pub thread: String,
    pub source_id: Option<String>,
    pub time: Option<Moment>,
    pub author: String,
    pub text: String,
    pub voice: Voice,
    pub form: Form,
}

/// The kind of item, which decides how a duplicate is recognised. An item identical to an imported one always is.
#[derive(Debug, PartialEq)]
pub enum Form {
    Message,
    /// Part of a file that may have grown since. Its lines that are known already are left out.
    Passage,
    /// From `memory export`, where it had this id. A duplicate if this store still has that record.
    Exported(RecordId),
}

/// Who wrote an item, which decides its record's influence.
#[derive(Debug, PartialEq)]
pub enum Voice {
    Importer,
    Person(Identity),
    Unknown,
}

pub fn read(path: &Path, zone: Tz) -> Result<Vec<Item>> {
    if path.join("result.json").is_file() {
        return read(&path.join("result.json"), zone);
    }
    if path.is_dir() {
        return documents::in_folder(path, zone);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let items = match documents::is_document(path, &bytes) {
        true => documents::items(&name, &bytes, zone),
        false => parse(&circlet_documents::decode(&bytes), &name, zone),
    };
    items.with_context(|| format!("{} was not imported", path.display()))
}

pub(super) fn parse(content: &str, name: &str, zone: Tz) -> Result<Vec<Item>> {
    match serde_json::from_str::<Value>(content) {
        Ok(export) if export["messages"].is_array() || export["chats"].is_object() => {
            import_telegram::read(&export, zone)
        }
        Ok(Value::Array(rows)) => json_array(&rows, name, zone),
        Err(error) if is_multiline_json(content) => bail!(error),
        _ => json_lines(content, name, zone),
    }
}

/// Whether the first line is a lone bracket, which no file of JSON Lines begins with.
fn is_multiline_json(content: &str) -> bool {
    content.trim_start().lines().next().is_some_and(|line| matches!(line.trim(), "{" | "["))
}

fn json_array(rows: &[Value], thread: &str, zone: Tz) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for (row, number) in rows.iter().zip(1..) {
        items.push(row_item(row, thread, zone).with_context(|| format!("item {number}"))?);
    }
    Ok(items)
}

fn json_lines(content: &str, thread: &str, zone: Tz) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for (line, number) in content.split('\n').zip(1..) {
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            items.push(line_item(line, thread, zone).with_context(|| format!("line {number}"))?);
        }
    }
    Ok(items)
}

fn line_item(line: &str, thread: &str, zone: Tz) -> Result<Item> {
    match serde_json::from_str(line) {
        Ok(row) => row_item(&row, thread, zone),
        Err(error) => bail!("it is not JSON, at column {}", error.column()),
    }
}

pub(super) fn string_or_number(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn row_item(row: &Value, thread: &str, zone: Tz) -> Result<Item> {
    let fields = row.as_object().context("it is not an object with id, time, author and text")?;
    let field = |name: &str| {
        fields
            .iter()
            .find(|(key, value)| key.trim().eq_ignore_ascii_case(name) && !value.is_null())
            .map(|(_, value)| value)
    };
    let text = field("text").and_then(Value::as_str).context("text is missing, or is not a string")?;
    ensure!(text.len() <= MAX_TEXT_BYTES, "text is longer than 256 KiB");
    let time = match field("time") {
        None => None,
        Some(Value::String(time)) if time.trim().is_empty() => None,
        Some(Value::String(time)) => Some(Moment::parse(time, zone).context("time")?),
        Some(other) => Some(Moment::parse(&other.to_string(), zone).context("time")?),
    };
    let author = field("author").and_then(string_or_number).unwrap_or_default().trim().into();
    // An exported record that others influenced must not come back as the owner's (circle 1) own words.
    let voice = if field("influence").is_some_and(|circle| *circle != 1) { Voice::Unknown } else { Voice::Importer };
    // `memory export` writes a role and a numeric id in each row.
    let form = match field("id").and_then(Value::as_i64) {
        Some(id) if field("role").is_some() => Form::Exported(RecordId(id)),
        _ => Form::Message,
    };
    let source_id = field("source_id").or(field("id")).and_then(string_or_number);
    Ok(Item { thread: thread.into(), source_id, time, author, text: text.into(), voice, form })
}
