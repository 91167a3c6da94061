//! Speech to text with no key: a Whisper model on candle, run in a helper process.
//!
//! The helper can open no file, so its input is the samples and then the model's files, each after its length.

mod listener;

use crate::hub;
use anyhow::{Context, Result, anyhow, ensure};
use circlet_sandbox::helper::{HelperJob, HelperLimits, Slots, Stop};
use listener::Listener;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const DEFAULT: &str = "openai/whisper-base";
const FILES: [&str; 4] = ["config.json", "preprocessor_config.json", "tokenizer.json", "model.safetensors"];

pub const JOB: HelperJob = HelperJob {
    name: "whisper",
    limits: HelperLimits {
        cpu_seconds: 3600,
        timeout: Duration::from_secs(1800),
        // Enough for `whisper-small`, whose weights are there twice while it loads.
        memory_bytes: 3 << 30,
        stack_bytes: 8 << 20,
        output_bytes: 1 << 20,
    },
    work,
};

/// One takes all cores.
static SLOTS: Slots = Slots::new(1);

/// Where a model's files are, or will be.
pub struct WhisperFiles {
    folder: PathBuf,
    /// `None` for a folder that the owner has named.
    repository: Option<String>,
}

impl WhisperFiles {
    /// `model` is a folder, or a name on the hub.
    pub fn of(model: &str) -> Result<Self> {
        if Path::new(model).is_dir() {
            return Ok(Self { folder: model.into(), repository: None });
        }
        Ok(Self { folder: hub::folder_of(model)?, repository: Some(model.into()) })
    }

    pub fn are_present(&self) -> bool {
        self.repository.is_none() || FILES.iter().all(|name| self.folder.join(name).exists())
    }

    pub async fn download(&self) -> Result<()> {
        let Some(repository) = &self.repository else { return Ok(()) };
        let _lock = hub::lock(&self.folder).await?;
        hub::fetch(repository, &FILES, &self.folder).await
    }

    /// `samples` are one channel of 16 bits at 16 kHz, low byte first. It blocks until the helper has ended.
    pub fn transcribe(&self, samples: &[u8], stop: &Stop) -> Result<String> {
        let length = |bytes: u64| Cursor::new(bytes.to_le_bytes());
        let mut input: Box<dyn Read + Send> = Box::new(length(samples.len() as u64).chain(samples));
        for path in FILES.map(|name| self.folder.join(name)) {
            let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
            input = Box::new(input.chain(length(file.metadata()?.len())).chain(file));
        }
        let _slot = SLOTS.take(stop)?;
        let outcome: Result<String, String> = serde_json::from_slice(&JOB.run_until(input, stop)?)?;
        outcome.map_err(|cause| anyhow!("{} cannot listen: {cause}", self.folder.display()))
    }
}

fn work(mut input: &[u8]) -> Vec<u8> {
    let mut part = || {
        let (length, rest) = input.split_first_chunk().context("a file is missing")?;
        let (part, rest) = rest.split_at_checked(u64::from_le_bytes(*length) as usize).context("a file is cut off")?;
        input = rest;
        anyhow::Ok(part)
    };
    let mut words = || {
        let samples: Vec<_> =
            part()?.as_chunks().0.iter().map(|pair| f32::from(i16::from_le_bytes(*pair)) / 32768.0).collect();
        ensure!(!samples.is_empty(), "there is no sound");
        Listener::load(part()?, part()?, part()?, part()?)?.transcribe(&samples)
    };
    serde_json::to_vec(&words().map_err(|error| format!("{error:#}"))).expect("it is only text")
}
