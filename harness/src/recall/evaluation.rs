//! Measures recall on an owner's own questions, so that embedders can be compared.

use super::search::{Recall, Search};
use crate::{disk, rooms, store};
use anyhow::{Context, Result, ensure};
use circlet_core::identity::Identity;
use circlet_core::record::Record;
use serde_json::Value;
use std::path::Path;
use std::sync::Arc;

#[derive(serde::Deserialize)]
struct TestQuestion {
    query: String,
    /// Source ids, record ids, or pieces of the text that should be found.
    evidence: Vec<Value>,
}

#[derive(serde::Serialize)]
pub struct Evaluation {
    pub questions: usize,
    /// The mean share of each question's evidence among the first 8 and 15 records, in percent.
    pub top_8: f64,
    pub top_15: f64,
}

/// Whether `wanted` is the record's source id, its id if it has no source id, or several words of its text.
fn is_evidence(record: &Record, wanted: &Value) -> bool {
    let text = match wanted {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let has_id = match &record.source_id {
        Some(source_id) => *source_id == text,
        None => *wanted == record.id.0,
    };
    has_id || (text.contains(' ') && record.text.contains(&text))
}

impl Recall {
    /// `path` has one JSON object a line: `{"query": …, "evidence": […]}`.
    pub async fn evaluate(self: &Arc<Self>, path: &Path) -> Result<Evaluation> {
        let viewer = self.installation.store.read(|db| {
            rooms::viewer_of(db, &store::people::get(db, &Identity::Terminal)?, &self.installation.policy())
        })?;
        let mut questions = 0;
        let mut sums = [0.0; 2];
        for (line, number) in disk::read_file(path)?.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            let TestQuestion { query, evidence } =
                serde_json::from_str(line).with_context(|| format!("{}: line {number}", path.display()))?;
            ensure!(!evidence.is_empty(), "{}: line {number} has no evidence", path.display());
            let found = self.search(Search::new(&query, viewer.clone(), 15, self.installation.config.timezone)).await?;
            let rank = |wanted| found.iter().position(|record| is_evidence(record, wanted));
            for (sum, top) in sums.iter_mut().zip([8, 15]) {
                *sum +=
                    evidence.iter().filter_map(rank).filter(|rank| *rank < top).count() as f64 / evidence.len() as f64;
            }
            questions += 1;
        }
        ensure!(questions > 0, "{} has no questions", path.display());
        let [top_8, top_15] = sums.map(|sum| 100.0 * sum / questions as f64);
        Ok(Evaluation { questions, top_8, top_15 })
    }
}
