//! fastembed's models, on an ONNX Runtime that is loaded at run time.

use super::embedder::{Embedder, MAX_TOKENS};
use anyhow::{Context, Result};
use fastembed::{
    InitOptionsUserDefined, OutputKey, Pooling, QuantizationMode, TextEmbedding, TokenizerFiles,
    UserDefinedEmbeddingModel,
};
use std::path::Path;
use std::sync::LazyLock;

const TOKENIZER_FILES: [&str; 4] =
    ["tokenizer.json", "config.json", "special_tokens_map.json", "tokenizer_config.json"];

/// Whether ONNX Runtime can be used. fastembed panics when the library is missing or too old, so it is
/// loaded here first.
pub fn has_runtime() -> bool {
    static FOUND: LazyLock<bool> = LazyLock::new(|| {
        let usual = format!("libonnxruntime{}", std::env::consts::DLL_SUFFIX);
        ort::init_from(std::env::var_os("ORT_DYLIB_PATH").unwrap_or(usual.into())).is_ok()
    });
    *FOUND
}

/// The names of fastembed's models.
pub fn catalogue() -> Vec<String> {
    let mut names: Vec<_> =
        TextEmbedding::list_supported_models().iter().map(|info| format!("{:?}", info.model)).collect();
    names.sort();
    names
}

pub struct OnnxModel {
    pub repository: String,
    graph: String,
    weights: Vec<String>,
    pooling: Option<Pooling>,
    quantisation: QuantizationMode,
    output: Option<OutputKey>,
}

impl OnnxModel {
    pub fn mean_pooled(repository: &str) -> Self {
        Self {
            repository: repository.into(),
            graph: "onnx/model.onnx".into(),
            weights: Vec::new(),
            pooling: Some(Pooling::Mean),
            quantisation: QuantizationMode::None,
            output: None,
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let info = TextEmbedding::get_model_info(&name.parse().ok()?).ok()?.clone();
        Some(Self {
            pooling: TextEmbedding::get_default_pooling_method(&info.model),
            quantisation: TextEmbedding::get_quantization_mode(&info.model),
            repository: info.model_code,
            graph: info.model_file,
            weights: info.additional_files,
            output: info.output_key,
        })
    }

    pub fn files(&self) -> Vec<String> {
        TOKENIZER_FILES.map(String::from).into_iter().chain([self.graph.clone()]).chain(self.weights.clone()).collect()
    }

    pub fn load(&self, folder: &Path) -> Result<TextEmbedding> {
        let read = |name: &str| std::fs::read(folder.join(name)).with_context(|| format!("cannot read {name}"));
        let [tokenizer, config, special_tokens, tokenizer_config] = TOKENIZER_FILES.map(read);
        let tokenizer = TokenizerFiles {
            tokenizer_file: tokenizer?,
            config_file: config?,
            special_tokens_map_file: special_tokens?,
            tokenizer_config_file: tokenizer_config?,
        };
        let mut model =
            UserDefinedEmbeddingModel::new(read(&self.graph)?, tokenizer).with_quantization(self.quantisation);
        (model.pooling, model.output_key) = (self.pooling.clone(), self.output.clone());
        for name in &self.weights {
            model = model.with_external_initializer(name.rsplit('/').next().unwrap_or(name).into(), read(name)?);
        }
        let options = InitOptionsUserDefined::new().with_max_length(MAX_TOKENS);
        Ok(TextEmbedding::try_new_from_user_defined(model, options)?)
    }
}

impl Embedder for TextEmbedding {
    fn embed(&mut self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        Ok(TextEmbedding::embed(self, texts, None)?)
    }
}
