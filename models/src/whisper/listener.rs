//! Whisper's decoding loop: half a minute at a time, always taking the likeliest token.

use anyhow::{Context, Result, anyhow};
use candle_core::{Device, IndexOp, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::whisper::{self, Config, N_FRAMES, N_SAMPLES, SAMPLE_RATE, audio, model::Whisper};
use serde::Deserialize;
use std::ops::Range;
use tokenizers::Tokenizer;

/// A window ends at the quietest fifth of a second within its last eight seconds, so that no word is cut.
const PAUSE: usize = SAMPLE_RATE / 5;
const PAUSE_SEARCH: usize = SAMPLE_RATE * 8;
/// Whisper invents words for silence, so a window that never gets this loud is skipped.
const AUDIBLE: f32 = 0.002;
/// A model that is lost says one phrase over and over. This many tokens of that end a window.
const LOOP_TOKENS: usize = 36;

#[derive(Deserialize)]
struct Preprocessor {
    mel_filters: Vec<Vec<f32>>,
}

pub struct Listener {
    model: Whisper,
    tokenizer: Tokenizer,
    filters: Vec<f32>,
}

impl Listener {
    pub fn load(config: &[u8], preprocessor: &[u8], tokenizer: &[u8], weights: &[u8]) -> Result<Self> {
        let config: Config = serde_json::from_slice(config).context("config.json")?;
        let preprocessor: Preprocessor = serde_json::from_slice(preprocessor).context("preprocessor_config.json")?;
        Ok(Self {
            model: Whisper::load(&VarBuilder::from_slice_safetensors(weights, whisper::DTYPE, &Device::Cpu)?, config)?,
            tokenizer: Tokenizer::from_bytes(tokenizer).map_err(|error| anyhow!("tokenizer.json: {error}"))?,
            filters: preprocessor.mel_filters.concat(),
        })
    }

    pub fn transcribe(&mut self, mut samples: &[f32]) -> Result<String> {
        let mut parts = Vec::new();
        while !samples.is_empty() {
            let window;
            (window, samples) = samples.split_at(window_end(samples));
            if window.iter().any(|sample| sample.abs() > AUDIBLE) {
                parts.extend(self.words_in(window)?);
            }
        }
        Ok(parts.join(" "))
    }

    fn token(&self, name: &str) -> Result<u32> {
        self.tokenizer.token_to_id(name).with_context(|| format!("the model has no {name}"))
    }

    /// The logarithm of each token's chance of coming next.
    fn chances(&mut self, tokens: &[u32], sound: &Tensor) -> Result<Vec<f32>> {
        let is_new_sound = tokens.len() == 1;
        let states =
            self.model.decoder.forward(&Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?, sound, is_new_sound)?;
        let scores = self.model.decoder.final_linear(&states.i((.., tokens.len() - 1..))?)?.flatten_all()?;
        Ok(candle_nn::ops::log_softmax(&scores, 0)?.to_vec1()?)
    }

    fn words_in(&mut self, window: &[f32]) -> Result<Option<String>> {
        let mut padded = window.to_vec();
        padded.resize(N_SAMPLES, 0.0);
        let (bands, mel) =
            (self.model.config.num_mel_bins, audio::pcm_to_mel(&self.model.config, &padded, &self.filters));
        let mel = Tensor::from_slice(&mel, (1, bands, mel.len() / bands), &Device::Cpu)?.narrow(2, 0, N_FRAMES)?;
        let sound = self.model.encoder.forward(&mel.contiguous()?, true)?;

        let (start, end) = (self.token(whisper::SOT_TOKEN)?, self.token(whisper::EOT_TOKEN)?);
        let first = self.chances(&[start], &sound)?;
        let no_speech = whisper::NO_SPEECH_TOKENS.iter().find_map(|name| self.tokenizer.token_to_id(name));
        let seems_silent =
            no_speech.is_some_and(|token| f64::from(first[token as usize].exp()) > whisper::NO_SPEECH_THRESHOLD);
        // The languages' tokens stand between these two.
        let language = likeliest(&first, start + 1..self.token(whisper::TRANSLATE_TOKEN)?);
        let mut tokens =
            vec![start, language, self.token(whisper::TRANSCRIBE_TOKEN)?, self.token(whisper::NO_TIMESTAMPS_TOKEN)?];
        let (opening, mut sureness) = (tokens.len(), 0.0);
        while tokens.len() < self.model.config.max_target_positions / 2 {
            let mut chances = self.chances(&tokens, &sound)?;
            for token in self.model.config.suppress_tokens.iter().filter(|token| **token < end) {
                chances[*token as usize] = f32::NEG_INFINITY;
            }
            let next = likeliest(&chances, 0..end + 1);
            sureness += f64::from(chances[next as usize]);
            if next == end {
                break;
            }
            tokens.push(next);
            if let Some(repeated) = repeated_ending(&tokens) {
                tokens.truncate(tokens.len() - repeated);
                break;
            }
        }
        let is_unsure = sureness / (tokens.len() - opening + 1) as f64 <= whisper::LOGPROB_THRESHOLD;
        let words = self.tokenizer.decode(&tokens[opening..], true).map_err(|error| anyhow!(error))?;
        // For noise it is sure of a word or two, such as "you".
        let is_invented = seems_silent && (is_unsure || tokens.len() - opening <= 4);
        Ok((!is_invented).then(|| words.trim().into()))
    }
}

fn likeliest(chances: &[f32], among: Range<u32>) -> u32 {
    among.max_by(|one, other| chances[*one as usize].total_cmp(&chances[*other as usize])).unwrap_or_default()
}

fn window_end(samples: &[f32]) -> usize {
    if samples.len() <= N_SAMPLES {
        return samples.len();
    }
    let loudness = |start: &usize| samples[*start..start + PAUSE].iter().map(|sample| sample * sample).sum::<f32>();
    let starts = (N_SAMPLES - PAUSE_SEARCH..N_SAMPLES - PAUSE).step_by(PAUSE / 4).rev();
    starts.min_by(|one, other| loudness(one).total_cmp(&loudness(other))).map_or(N_SAMPLES, |start| start + PAUSE / 2)
}

/// How many of the last tokens only repeat a phrase that stands before them, if that is a loop.
fn repeated_ending(tokens: &[u32]) -> Option<usize> {
    (1..=LOOP_TOKENS).find_map(|period| {
        let same = (period..tokens.len()).rev().take_while(|at| tokens[*at] == tokens[at - period]).count();
        (same >= LOOP_TOKENS.max(period * 2)).then_some(same)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_ends_in_a_pause() {
        let mut samples = vec![0.5; SAMPLE_RATE * 40];
        assert_eq!(window_end(&samples[..N_SAMPLES]), N_SAMPLES);
        let pause = SAMPLE_RATE * 25..SAMPLE_RATE * 25 + PAUSE;
        samples[pause.clone()].fill(0.0);
        assert!(pause.contains(&window_end(&samples)));
    }

    #[test]
    fn a_loop_is_cut_to_one_phrase_and_a_refrain_is_kept() {
        assert_eq!(repeated_ending(&[&[9][..], &[1, 2, 3].repeat(13)].concat()), Some(36));
        assert_eq!(repeated_ending(&[1, 2, 3].repeat(4)), None);
    }
}
