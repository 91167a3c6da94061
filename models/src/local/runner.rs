//! Loads the demo model and generates its answers.

use super::{prompt, weights};
use crate::fault::{Fault, FaultKind};
use crate::request::{ModelRequest, TextListener};
use crate::settings::ModelConfig;
use anyhow::{Context, Result, anyhow};
use candle_core::quantized::gguf_file;
use candle_core::{Device, Tensor};
use candle_transformers::models::quantized_llama::ModelWeights;
use circlet_core::message::{Answer, Usage};
use std::sync::Arc;
use tokenizers::Tokenizer;
use tokio::sync::{Mutex, mpsc};

const DEMO_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
/// candle's limit for this kind of model.
const CONTEXT: usize = 4096;
const USUAL_MAX_TOKENS: u32 = 300;
/// The prompt is read this many tokens at a time, with a check in between that the answer is still wanted.
const READING_STRIDE: usize = 64;

pub(crate) fn complete_config(config: &mut ModelConfig) {
    if config.name.trim().is_empty() {
        config.name = DEMO_MODEL.into();
    }
    config.context_length = Some(config.context_length.unwrap_or(CONTEXT).min(CONTEXT));
    config.concurrency.get_or_insert(1);
    config.tools.get_or_insert_with(|| prompt::EXAMPLES.iter().map(|example| example.tool.into()).collect());
}

#[derive(Default)]
pub(crate) struct Local {
    loaded: Arc<Mutex<Option<LoadedModel>>>,
}

struct LoadedModel {
    tokenizer: Tokenizer,
    /// The model before it has read anything.
    blank: ModelWeights,
    /// A prefix cache: token sequences, each with the model's state after reading it. It holds the prompt's fixed
    /// front and the last whole prompt.
    read: Vec<(Vec<u32>, ModelWeights)>,
}

impl Local {
    pub async fn answer(
        &self,
        config: &ModelConfig,
        request: &ModelRequest<'_>,
        listener: TextListener<'_>,
    ) -> Result<Answer, Fault> {
        let broken = |error: anyhow::Error| {
            error.downcast().unwrap_or_else(|error| Fault::new(FaultKind::Refused, format!("{error:#}")))
        };
        let mut loaded = self.loaded.clone().lock_owned().await;
        if loaded.is_none() {
            let folder = weights::prepare(&config.name).await.map_err(broken)?;
            let load = tokio::task::spawn_blocking(move || LoadedModel::from(&folder));
            *loaded = Some(load.await.map_err(|error| broken(error.into()))?.map_err(broken)?);
        }
        let (front, rest) = prompt::render(request);
        let limit = config.max_tokens.unwrap_or(USUAL_MAX_TOKENS) as usize;
        let (sender, mut texts) = mpsc::unbounded_channel();
        let work = tokio::task::spawn_blocking(move || {
            loaded.as_mut().context("it is loaded")?.generate(&front, &rest, limit, &sender)
        });
        while let Some(text) = texts.recv().await {
            listener(&text);
        }
        work.await.map_err(|error| broken(error.into()))?.map_err(broken)
    }
}

impl LoadedModel {
    fn from(folder: &std::path::Path) -> Result<Self> {
        let mut file = std::fs::File::open(folder.join(weights::QUANTISED))?;
        let blank = ModelWeights::from_gguf(gguf_file::Content::read(&mut file)?, &mut file, &Device::Cpu)?;
        let tokenizer = Tokenizer::from_file(folder.join(weights::TOKENIZER)).map_err(|error| anyhow!(error))?;
        Ok(Self { tokenizer, blank, read: Vec::new() })
    }

    fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode(text, false).map_err(|error| anyhow!(error))?.get_ids().into())
    }

    /// Always takes the likeliest token. Stops early when the receiver of `texts` is dropped.
    fn generate(
        &mut self,
        front: &str,
        rest: &str,
        limit: usize,
        texts: &mpsc::UnboundedSender<String>,
    ) -> Result<Answer> {
        let front = self.encode(front)?;
        let tokens = [front.clone(), self.encode(rest)?].concat();
        if tokens.len() + 32 > CONTEXT {
            return Err(Fault::new(FaultKind::Overflow(Some(CONTEXT)), "the prompt is too long").into());
        }
        self.read.retain(|(known, _)| {
            let is_proper_prefix = known.len() < tokens.len() && tokens.starts_with(known);
            is_proper_prefix && known.len() >= front.len()
        });
        let (cached, mut model) = match self.read.last() {
            Some((known, model)) => (known.len(), model.clone()),
            None => (0, self.blank.clone()),
        };
        self.read.truncate(1);
        let (mut position, mut next) = (cached, 0);
        for end in [front.len(), tokens.len()].into_iter().filter(|end| *end > cached) {
            for stride in tokens[position..end].chunks(READING_STRIDE).take_while(|_| !texts.is_closed()) {
                next = step(&mut model, stride, &mut position)?;
            }
            if position == end {
                self.read.push((tokens[..end].into(), model.clone()));
            }
        }
        let stop = self.tokenizer.token_to_id(prompt::END);
        let mut written = Vec::new();
        let mut text = String::new();
        while Some(next) != stop
            && written.len() < limit
            && position < CONTEXT
            && !text.contains("</tool_call>")
            && !texts.is_closed()
        {
            written.push(next);
            text = self.tokenizer.decode(&written, true).map_err(|error| anyhow!(error))?;
            let _ = texts.send(text.clone());
            next = step(&mut model, &[next], &mut position)?;
        }
        Ok(Answer {
            is_cut: false,
            text,
            usage: Usage {
                input: tokens.len() as i64,
                cached: cached as i64,
                newly_cached: 0,
                output: written.len() as i64,
            },
            ..Answer::default()
        })
    }
}

fn step(model: &mut ModelWeights, tokens: &[u32], position: &mut usize) -> Result<u32> {
    let logits = model.forward(&Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?, *position)?;
    *position += tokens.len();
    Ok(logits.squeeze(0)?.argmax(0)?.to_scalar()?)
}
