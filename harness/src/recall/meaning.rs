//! The embedder: a model in this process, loaded on first need and dropped when idle, or a service.

use crate::config::{Config, EmbeddingApi};
use anyhow::{Context, Result, ensure};
use circlet_core::text;
use circlet_core::time::MINUTE;
use circlet_core::web_address::WebUrl;
use circlet_memory::embed::{DEFAULT_MODEL, Embedder, Prefixes, Recipe};
use circlet_models::{hub, net};
use parking_lot::Mutex;
use secrecy::SecretString;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How much of a text is embedded. The rest can be found only by its words.
const EMBEDDED_BYTES: usize = 2000;
/// How long a search waits for its query's vector.
const QUERY_TIMEOUT: Duration = Duration::from_secs(3);
const PAUSE_AFTER_FAILURE: Duration = MINUTE.saturating_mul(5);
/// A model is loaded for background work only when the machine has this much to spare.
const FREE_KIB_TO_LOAD: u64 = 400 << 10;

pub(super) struct LazyEmbedder {
    name: String,
    prefixes: Prefixes,
    service: Option<(WebUrl, EmbeddingApi, Option<SecretString>)>,
    model: Arc<tokio::sync::Mutex<Option<Box<dyn Embedder>>>>,
    state: Mutex<EmbedderState>,
}

#[derive(Default)]
struct EmbedderState {
    /// `None` while no model is loaded.
    last_used: Option<Instant>,
    failed: Option<Instant>,
}

impl LazyEmbedder {
    pub fn new(config: &Config) -> Option<Self> {
        let memory = &config.memory;
        let name = match memory.embedder.trim() {
            name if !memory.enabled || name.eq_ignore_ascii_case("none") => return None,
            "default" => DEFAULT_MODEL,
            name => name,
        };
        let key = memory.api_key_env.as_ref().and_then(|variable| config.secret(variable));
        let service = memory.base_url.clone().map(|address| (address, memory.provider, key));
        Some(Self {
            name: name.into(),
            prefixes: Prefixes::of(name),
            service,
            model: Arc::default(),
            state: Mutex::default(),
        })
    }

    pub fn fingerprint(&self) -> String {
        text::sha256(format!("{} {}", self.name, self.service.is_some()))[..16].into()
    }

    pub async fn load(&self) -> Result<()> {
        let mut slot = self.model.lock().await;
        if self.service.is_some() || slot.is_some() {
            return Ok(());
        }
        let local_folder = Some(Path::new(&self.name)).filter(|folder| folder.is_dir());
        let recipes = match local_folder {
            Some(_) => vec![Recipe::on_candle(&self.name)],
            None => Recipe::named(&self.name)?,
        };
        let mut outcome = Err(anyhow::anyhow!("there is no way to run it"));
        for recipe in recipes {
            outcome = load_from(recipe, local_folder).await;
            if outcome.is_ok() {
                break;
            }
        }
        *slot = Some(outcome.with_context(|| format!("cannot load the embedder {}", self.name))?);
        self.state.lock().last_used = Some(Instant::now());
        Ok(())
    }

    /// Whether background work should go ahead: not just after a failure, and not on a machine short of memory.
    pub fn may_work(&self) -> bool {
        let state = self.state.lock();
        let has_room = || free_kib().is_none_or(|free| free >= FREE_KIB_TO_LOAD);
        state.failed.is_none_or(|failed| failed.elapsed() >= PAUSE_AFTER_FAILURE)
            && (self.service.is_some() || state.last_used.is_some() || has_room())
    }

    pub fn note_failure(&self, error: &anyhow::Error) {
        tracing::warn!("search goes by words alone for now: {error:#}");
        self.state.lock().failed = Some(Instant::now());
    }

    pub fn unload_if_idle(&self, idle: Duration) {
        let mut state = self.state.lock();
        if state.last_used.is_some_and(|used| used.elapsed() >= idle)
            && let Ok(mut model) = self.model.try_lock()
        {
            *model = None;
            state.last_used = None;
        }
    }

    /// The query's vector. If the model is not loaded it returns `None`, and starts loading it for the next search.
    pub async fn query_if_ready(self: &Arc<Self>, query: &str) -> Option<Vec<f32>> {
        if !self.may_work() && self.state.lock().last_used.is_none() {
            return None;
        }
        if self.service.is_none() && self.state.lock().last_used.is_none() {
            let embedder = self.clone();
            tokio::spawn(async move { embedder.load().await.inspect_err(|error| embedder.note_failure(error)) });
            return None;
        }
        let embedded =
            tokio::time::timeout(QUERY_TIMEOUT, self.embed(self.prefixes.query, [query].into_iter())).await.ok()?;
        embedded.inspect_err(|error| self.note_failure(error)).ok()?.pop()
    }

    pub async fn documents(&self, texts: impl Iterator<Item = &str>) -> Result<Vec<Vec<f32>>> {
        self.embed(self.prefixes.document, texts).await
    }

    async fn embed(&self, prefix: &str, texts: impl Iterator<Item = &str>) -> Result<Vec<Vec<f32>>> {
        // Some services refuse an empty text.
        let texts: Vec<_> = texts
            .map(|text| {
                format!(
                    "{prefix}{}",
                    if text.is_empty() { "-" } else { &text[..text.floor_char_boundary(EMBEDDED_BYTES)] }
                )
            })
            .collect();
        if let Some((address, api, key)) = &self.service {
            return ask_service(address, *api, key.as_ref(), &self.name, &texts)
                .await
                .context("the embeddings service");
        }
        self.load().await?;
        let mut vectors = Vec::new();
        // A few at a time, so that a query can have the model in between.
        for texts in texts.chunks(8).map(Vec::from) {
            let mut model = self.model.clone().lock_owned().await;
            self.state.lock().last_used = model.as_ref().map(|_| Instant::now());
            vectors.extend(
                tokio::task::spawn_blocking(move || model.as_mut().context("the embedder was unloaded")?.embed(&texts))
                    .await??,
            );
        }
        Ok(vectors)
    }
}

/// Loads a model from `local_folder`, or else downloads it from the hub.
async fn load_from(recipe: Recipe, local_folder: Option<&Path>) -> Result<Box<dyn Embedder>> {
    let folder = match local_folder {
        Some(folder) => folder.to_owned(),
        None => {
            let folder = hub::folder_of(&recipe.repository)?;
            let _lock = hub::lock(&folder).await?;
            hub::fetch(&recipe.repository, &recipe.files, &folder).await?;
            folder
        }
    };
    tokio::task::spawn_blocking(move || recipe.load(&folder)).await?
}

async fn ask_service(
    address: &WebUrl,
    api: EmbeddingApi,
    key: Option<&SecretString>,
    model: &str,
    texts: &[String],
) -> Result<Vec<Vec<f32>>> {
    let path = if api == EmbeddingApi::Ollama { "api/embed" } else { "embeddings" };
    let request = net::client(address.url())?.post(address.with(path)).json(&json!({"model": model, "input": texts}));
    let mut answer = net::json(net::with_key(request, key), MINUTE * 2).await?;
    let vectors: Vec<Vec<f32>> = serde_json::from_value(match answer["data"].as_array_mut() {
        Some(data) => {
            data.sort_by_key(|item| item["index"].as_u64());
            data.iter().map(|item| item["embedding"].clone()).collect::<Value>()
        }
        None => answer["embeddings"].take(),
    })?;
    let is_sound = vectors.len() == texts.len()
        && vectors.iter().all(|vector| !vector.is_empty() && vector.len() == vectors[0].len());
    ensure!(is_sound, "it did not answer with one vector for each text");
    Ok(vectors)
}

fn free_kib() -> Option<u64> {
    std::fs::read_to_string("/proc/meminfo")
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix("MemAvailable:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    #[ignore = "needs ONNX Runtime, and downloads 180 MB"]
    async fn onnx_runtime_and_candle_give_the_same_vectors() {
        assert!(circlet_memory::embed::has_runtime(), "set ORT_DYLIB_PATH");
        let texts = ["The boat is in the harbour.".to_owned(), "Tea?".to_owned()];
        let mut vectors = Vec::new();
        for recipe in
            [Recipe::on_runtime("Xenova/all-MiniLM-L6-v2"), Recipe::on_candle("sentence-transformers/all-MiniLM-L6-v2")]
        {
            let unit = |vector: Vec<f32>| {
                let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
                vector.into_iter().map(move |part| part / length)
            };
            vectors.push(
                load_from(recipe, None)
                    .await
                    .unwrap()
                    .embed(&texts)
                    .unwrap()
                    .into_iter()
                    .flat_map(unit)
                    .collect::<Vec<_>>(),
            );
        }
        assert!(
            vectors[0].len() == 768
                && vectors[0].iter().zip(&vectors[1]).all(|(one, other)| (one - other).abs() < 1e-5)
        );
    }
}
