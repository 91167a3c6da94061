//! The JSON that a release wrote into each column still reads, and loses nothing when it is written again.

use crate::engagement::Engagement;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::input::Input;
use circlet_core::labels::Labels;
use circlet_core::message::Message;
use circlet_core::post::Post;
use circlet_core::record::Exchange;
use circlet_core::request::RequestedCall;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// One line for each variant of each column: `[column, value]`.
const FORMAT_1: &str = include_str!("../../../tests/fixtures/format-1-full/columns.jsonl");

fn rewritten<T: Serialize + DeserializeOwned>(stored: &Value) -> Value {
    serde_json::to_value(serde_json::from_str::<T>(&stored.to_string()).unwrap()).unwrap()
}

/// Whether `new` has every field of `old`. A message's id may have become text.
fn keeps(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            old.iter().all(|(name, old)| new.get(name).is_some_and(|new| keeps(old, new)))
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| keeps(old, new))
        }
        (Value::Number(old), Value::String(new)) => old.to_string() == *new,
        _ => old == new,
    }
}

#[test]
fn every_json_column_of_format_1_keeps_its_shape() {
    for line in FORMAT_1.lines() {
        let (column, stored): (String, Value) = serde_json::from_str(line).unwrap();
        let rewrite = match column.as_str() {
            "turns.labels" | "jobs.labels" => rewritten::<Labels>,
            "steps.message" => rewritten::<Message>,
            "records.exchange" => rewritten::<Exchange>,
            "inbox.input" => rewritten::<Input>,
            "approvals.question" => rewritten::<RequestedCall>,
            "outbox.post" => rewritten::<Post>,
            "turns.frame" => rewritten::<Checkpoint>,
            "meta.engagement" => rewritten::<Engagement>,
            _ => panic!("no type is named for {column}"),
        };
        let written = rewrite(&stored);
        assert!(keeps(&stored, &written), "{column}: {stored} became {written}");
    }
}
