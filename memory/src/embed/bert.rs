//! A mean-pooled BERT on candle, which needs nothing installed.

use super::embedder::Embedder;
use super::tokens::{self, Tokenize};
use super::weights::Weights;
use anyhow::{Context, Result};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use std::path::Path;

pub const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// With its padding. The memory that a batch takes grows with this.
const BATCH_TOKENS: usize = 320;

pub struct Bert {
    config: Config,
    weights: Weights,
    tokenize: Tokenize,
}

impl Bert {
    pub fn load(folder: &Path) -> Result<Self> {
        let [config, tokenizer, weights] = FILES.map(|name| folder.join(name));
        let bert = Self {
            config: serde_json::from_slice(&std::fs::read(&config)?)
                .with_context(|| format!("{} does not describe a BERT model", config.display()))?,
            tokenize: tokens::tokenizer(&std::fs::read(&tokenizer)?)
                .with_context(|| format!("cannot read {}", tokenizer.display()))?,
            weights: Weights::open(&weights).with_context(|| format!("cannot read {}", weights.display()))?,
        };
        bert.model_for(&[0]).map(|_| bert)
    }

    /// A model that knows only these tokens, by their places in the list. It shares all its other weights.
    fn model_for(&self, tokens: &[u32]) -> Result<BertModel> {
        let weights = VarBuilder::from_tensors(self.weights.for_tokens(tokens)?, DType::F32, &Device::Cpu);
        Ok(BertModel::load(weights, &Config { vocab_size: tokens.len(), ..self.config.clone() })?)
    }

    fn embed_batch(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let width = texts.iter().map(Vec::len).max().unwrap_or_default();
        let padded = |row: &dyn Fn(&Vec<u32>, usize) -> u32| {
            let cells = texts.iter().flat_map(|text| (0..width).map(move |at| row(text, at)));
            cells.collect::<Vec<_>>()
        };
        let shape = (texts.len(), width);
        let model = self.model_for(&padded(&|text, at| text.get(at).copied().unwrap_or_default()))?;
        let ids = Tensor::arange(0, (texts.len() * width) as u32, &Device::Cpu)?.reshape(shape)?;
        let mask = Tensor::from_vec(padded(&|text, at| (at < text.len()).into()), shape, &Device::Cpu)?;
        let states = model.forward(&ids, &ids.zeros_like()?, Some(&mask))?;
        let mask = mask.to_dtype(DType::F32)?.unsqueeze(2)?;
        Ok(states.broadcast_mul(&mask)?.sum(1)?.broadcast_div(&mask.sum(1)?)?.to_vec2()?)
    }
}

impl Embedder for Bert {
    fn embed(&mut self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let mut waiting = texts
            .iter()
            .zip(0..)
            .map(|(text, at)| Ok(((self.tokenize)(text)?, at)))
            .collect::<Result<Vec<(_, usize)>>>()?;
        // Texts of like length share a batch, so that little of it is padding.
        waiting.sort_by_key(|(tokens, _)| tokens.len());
        let mut vectors = vec![Vec::new(); texts.len()];
        while let Some((longest, _)) = waiting.last() {
            let count = (BATCH_TOKENS / longest.len().max(1)).clamp(1, waiting.len());
            let (batch, places): (Vec<_>, Vec<_>) = waiting.drain(waiting.len() - count..).unzip();
            for (at, vector) in places.into_iter().zip(self.embed_batch(&batch)?) {
                vectors[at] = vector;
            }
        }
        Ok(vectors)
    }
}
