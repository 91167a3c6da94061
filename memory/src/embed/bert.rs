//! A mean-pooled BERT on candle, which needs nothing installed.

use super::{Embedder, MAX_TOKENS};
use anyhow::{Context, Error, Result};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use std::path::Path;
use tokenizers::{PaddingParams, Tokenizer, TruncationParams};

pub const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
const BATCH: usize = 8;

pub struct Bert {
    model: BertModel,
    tokenizer: Tokenizer,
}

impl Bert {
    #[allow(unsafe_code, reason = "mapping the weights avoids holding them twice while they load")]
    pub fn load(folder: &Path) -> Result<Self> {
        let [config, tokenizer, weights] = FILES.map(|name| folder.join(name));
        let config: Config = serde_json::from_slice(&std::fs::read(&config)?)
            .with_context(|| format!("{} does not describe a BERT model", config.display()))?;
        let mut tokenizer = Tokenizer::from_file(tokenizer).map_err(Error::msg)?;
        tokenizer
            .with_padding(Some(PaddingParams::default()))
            .with_truncation(Some(TruncationParams { max_length: MAX_TOKENS, ..Default::default() }))
            .map_err(Error::msg)?;
        // SAFETY: a downloaded model file is renamed into place whole and never written again.
        let weights = unsafe { VarBuilder::from_mmaped_safetensors(&[weights], DType::F32, &Device::Cpu) }?;
        Ok(Self { model: BertModel::load(weights, &config)?, tokenizer })
    }

    fn embed_batch(&self, texts: Vec<&str>) -> Result<Vec<Vec<f32>>> {
        let encodings = self.tokenizer.encode_batch(texts, true).map_err(Error::msg)?;
        let stack = |row: fn(&tokenizers::Encoding) -> &[u32]| {
            Tensor::new(encodings.iter().map(|encoding| row(encoding).to_vec()).collect::<Vec<_>>(), &Device::Cpu)
        };
        let ids = stack(tokenizers::Encoding::get_ids)?;
        let mask = stack(tokenizers::Encoding::get_attention_mask)?;
        let states = self.model.forward(&ids, &ids.zeros_like()?, Some(&mask))?;
        let mask = mask.to_dtype(DType::F32)?.unsqueeze(2)?;
        Ok(states.broadcast_mul(&mask)?.sum(1)?.broadcast_div(&mask.sum(1)?)?.to_vec2()?)
    }
}

impl Embedder for Bert {
    fn embed(&mut self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        // Texts of like length share a batch, so that little of it is padding.
        let mut order: Vec<usize> = (0..texts.len()).collect();
        order.sort_by_key(|&at| texts[at].len());
        let mut vectors = vec![Vec::new(); texts.len()];
        for batch in order.chunks(BATCH) {
            let embedded = self.embed_batch(batch.iter().map(|&at| texts[at].as_str()).collect())?;
            for (&at, vector) in batch.iter().zip(embedded) {
                vectors[at] = vector;
            }
        }
        Ok(vectors)
    }
}
