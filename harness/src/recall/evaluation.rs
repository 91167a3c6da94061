//! Measures recall on an owner's own questions, so that embedders can be compared.

use super::Search;
use crate::{Engine, Identity, text};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::sync::Arc;

#[derive(serde::Deserialize)]
struct Question {
    query: String,
    /// Source ids, record ids, or pieces of the text that should be found.
    evidence: Vec<serde_json::Value>,
}

#[derive(serde::Serialize)]
pub struct Evaluation {
    pub questions: usize,
    /// The mean share of each question's evidence among the first 8 and 15 records, in percent.
    pub top_8: f64,
    pub top_15: f64,
}

impl Engine {
    /// `path` has one JSON object a line: `{"query": …, "evidence": […]}`.
    pub async fn evaluate(self: &Arc<Self>, path: &Path) -> Result<Evaluation> {
        let viewer = self.store.read(|db| db.viewer_of(&db.person(&Identity::Terminal)?, &self.policy()))?;
        let mut questions = 0;
        let mut sums = [0.0; 2];
        for (line, number) in text::read_file(path)?.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            let Question { query, evidence } =
                serde_json::from_str(line).with_context(|| format!("{}: line {number}", path.display()))?;
            ensure!(!evidence.is_empty(), "{}: line {number} has no evidence", path.display());
            let found = self.search(Search::new(&query, viewer.clone(), 15, self.config.timezone)).await?;
            let rank = |wanted: &serde_json::Value| {
                let spelled = wanted.as_str().map_or_else(|| wanted.to_string(), String::from);
                let is_quoted = |text: &str| spelled.contains(' ') && text.contains(&spelled);
                found.iter().position(|record| {
                    record.source_id.as_ref().map_or(*wanted == record.id.0, |id| *id == spelled)
                        || is_quoted(&record.text)
                })
            };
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
