//! Sentence embedders that run in this process: through ONNX Runtime where it is installed, else on candle.

mod bert;
mod onnx;

pub use onnx::has_runtime;

use anyhow::{Result, bail, ensure};
use std::path::Path;

pub const DEFAULT_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// Text past this many tokens is left to the word index.
const MAX_TOKENS: usize = 256;

/// Which files of a model hub's repository make an embedder, and what runs them.
pub struct Recipe {
    pub repository: String,
    pub files: Vec<String>,
    onnx: Option<onnx::Model>,
}

impl Recipe {
    /// The ways to run a model, the quickest first. `name` is one of fastembed's catalogue, or the repository of a
    /// mean-pooled BERT sentence model.
    pub fn named(name: &str) -> Result<Vec<Self>> {
        if name.contains('/') {
            let quick = (name == DEFAULT_MODEL && has_runtime()).then(|| Self::on_runtime(name));
            return Ok(quick.into_iter().chain([Self::on_candle(name)]).collect());
        }
        let Some(model) = onnx::Model::named(name) else {
            bail!(
                "the embedder {name:?} is not a folder, a repository such as owner/model, or one of {}",
                onnx::catalogue().join(", ")
            );
        };
        ensure!(
            has_runtime(),
            "the embedder {name} needs ONNX Runtime 1.24 or later: install it, or name it in ORT_DYLIB_PATH"
        );
        Ok(vec![Self::of(model)])
    }

    fn of(model: onnx::Model) -> Self {
        Self { repository: model.repository.clone(), files: model.files(), onnx: Some(model) }
    }

    /// Only where [`has_runtime`].
    pub fn on_runtime(repository: &str) -> Self {
        Self::of(onnx::Model::mean_pooled(repository))
    }

    pub fn on_candle(repository: &str) -> Self {
        Self { repository: repository.into(), files: bert::FILES.map(String::from).into(), onnx: None }
    }

    /// Loads the model from a folder that holds [`Self::files`].
    pub fn load(&self, folder: &Path) -> Result<Box<dyn Embedder>> {
        Ok(match &self.onnx {
            Some(model) => Box::new(model.load(folder)?),
            None => Box::new(bert::Bert::load(folder)?),
        })
    }
}

pub trait Embedder: Send {
    fn embed(&mut self, texts: &[String]) -> Result<Vec<Vec<f32>>>;
}

/// What a model was trained to see before a query and before a document.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prefixes {
    pub query: &'static str,
    pub document: &'static str,
}

impl Prefixes {
    pub fn of(model: &str) -> Self {
        let model = model.to_lowercase();
        let (query, document) = if model.contains("nomic") {
            ("search_query: ", "search_document: ")
        } else if model.split(['/', '-', ':']).any(|part| part == "e5") || model.starts_with("multilinguale5") {
            ("query: ", "passage: ")
        } else {
            ("", "")
        };
        Self { query, document }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn models_get_the_prefixes_they_were_trained_with() {
        for (model, query) in [
            ("nomic-embed-text:latest", "search_query: "),
            ("intfloat/e5-small-v2", "query: "),
            ("MultilingualE5Small", "query: "),
            (DEFAULT_MODEL, ""),
        ] {
            assert_eq!(Prefixes::of(model).query, query, "{model}");
        }
    }
}
