//! The grounds of the guard's decisions.

use super::db::Db;
use anyhow::Result;
use circlet_core::guard::Grounds;
use circlet_core::ids::TurnId;
use circlet_core::mask;
use serde_json::Value;

/// Known secrets are masked, as in every log.
pub(crate) fn add(db: &Db, turn: TurnId, grounds: &Grounds) -> Result<()> {
    let mut stored = serde_json::to_value(grounds)?;
    mask_texts(&mut stored);
    db.run("INSERT INTO decisions (turn, time, grounds) VALUES (?, ?, ?)", (turn, db.now, stored.to_string())).map(drop)
}

fn mask_texts(value: &mut Value) {
    match value {
        Value::String(text) => *text = mask::secrets(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(mask_texts),
        Value::Object(fields) => fields.values_mut().for_each(mask_texts),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Oldest first, each with its place in the table.
pub(crate) fn after(db: &Db, place: i64, limit: u32) -> Result<Vec<(i64, TurnId, Grounds)>> {
    db.all("SELECT id, turn, grounds FROM decisions WHERE id > ? ORDER BY id LIMIT ?", (place, limit))
}
