//! From an embedder's name to the files that it needs and the code that runs it.

use super::bert;
use super::embedder::Embedder;
use super::onnx::{self, has_runtime};
use anyhow::{Result, bail, ensure};
use std::path::Path;

pub const DEFAULT_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// Which files of a model hub's repository make an embedder, and what runs them.
pub struct Recipe {
    pub repository: String,
    pub files: Vec<String>,
    onnx: Option<onnx::OnnxModel>,
}

impl Recipe {
    /// The ways to run a model, in the order to try them. `name` is one of fastembed's catalogue, or the repository of a
    /// mean-pooled BERT sentence model.
    pub fn named(name: &str) -> Result<Vec<Self>> {
        if name.contains('/') {
            return Ok(vec![Self::on_candle(name)]);
        }
        let Some(model) = onnx::OnnxModel::named(name) else {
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

    fn of(model: onnx::OnnxModel) -> Self {
        Self { repository: model.repository.clone(), files: model.files(), onnx: Some(model) }
    }

    /// A mean-pooled model on ONNX Runtime. Load it only where [`has_runtime`] is true.
    pub fn on_runtime(repository: &str) -> Self {
        Self::of(onnx::OnnxModel::mean_pooled(repository))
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
