//! Downloads model files into the user's cache folder, which all homes share. Downloads resume and are verified.

use crate::net;
use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{StatusCode, header};
use sha2::{Digest, Sha256};
use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const ATTEMPTS: u32 = 4;

#[derive(Debug, thiserror::Error)]
#[error("the model hub refuses {0}")]
pub struct Refused(String);

pub fn folder_of(repository: &str) -> Result<PathBuf> {
    let is_name = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.contains(char::is_whitespace);
    let parts: Vec<_> = repository.split('/').collect();
    ensure!(
        parts.len() == 2 && parts.into_iter().all(is_name),
        "{repository:?} is neither a folder nor a model's name, such as owner/model"
    );
    let cache = dirs::cache_dir().context("cannot tell the cache folder: set XDG_CACHE_HOME")?;
    Ok(cache.join("circlet/models").join(repository.replace('/', "--")))
}

/// Keeps other processes out of a model's folder for as long as it is held.
pub async fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let file = File::create(folder.join(".lock"))?;
    while let Err(error) = file.try_lock() {
        ensure!(matches!(error, fs::TryLockError::WouldBlock), "cannot lock {}: {error}", folder.display());
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    Ok(file)
}

/// Fetches those of `files` that `folder` lacks. The caller holds its [`lock`].
pub async fn fetch(repository: &str, files: &[impl AsRef<str>], folder: &Path) -> Result<()> {
    let endpoint = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    for name in files.iter().map(AsRef::as_ref).filter(|name| !folder.join(name).exists()) {
        let url = format!("{}/{repository}/resolve/main/{name}", endpoint.trim_end_matches('/'));
        tracing::info!("downloading {repository}/{name}");
        for attempt in 1.. {
            match download(&url, &folder.join(name)).await {
                Ok(()) => break,
                Err(error) if attempt == ATTEMPTS || error.is::<Refused>() => {
                    return Err(error.context(format!("cannot download {repository}")));
                }
                Err(_) => tokio::time::sleep(Duration::from_secs(attempt.into())).await,
            }
        }
    }
    Ok(())
}

async fn download(url: &str, path: &Path) -> Result<()> {
    let client = || net::builder().read_timeout(Duration::from_secs(60));
    // The hub states a large file's checksum on the redirect to where it is kept.
    let about = client().redirect(reqwest::redirect::Policy::none()).build()?.head(url).send().await?;
    if matches!(about.status().as_u16(), 401 | 403 | 404) {
        return Err(Refused(format!("{url} ({})", about.status())).into());
    }
    let tag = ["x-linked-etag", "etag"].iter().find_map(|name| about.headers().get(*name)?.to_str().ok());
    let checksum =
        tag.map(|tag| tag.trim_start_matches("W/").trim_matches('"').to_owned()).filter(|tag| tag.len() == 64);

    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let partial = path.with_added_extension("part");
    let mut file = OpenOptions::new().create(true).append(true).open(&partial)?;
    // Without a checksum, nothing would notice that the two halves are of different versions.
    let have = if checksum.is_some() { file.metadata()?.len() } else { 0 };
    let request = client().build()?.get(url);
    let mut response =
        if have > 0 { request.header(header::RANGE, format!("bytes={have}-")) } else { request }.send().await?;
    let have = match response.status() {
        StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE => have,
        StatusCode::OK => file.set_len(0).map(|()| 0)?,
        status => bail!("{url} answers {status}"),
    };
    let bar =
        progress(have + response.content_length().unwrap_or(0), "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left");
    let bar = bar.with_message(path.file_name().unwrap_or_default().display().to_string()).with_position(have);
    while response.status().is_success()
        && let Some(chunk) = response.chunk().await?
    {
        file.write_all(&chunk).with_context(|| format!("cannot write {}", partial.display()))?;
        bar.inc(chunk.len() as u64);
    }
    bar.finish_and_clear();
    file.sync_all()?;
    let read_from = partial.clone();
    if checksum.is_some()
        && Some(tokio::task::spawn_blocking(move || sha256_of(File::open(read_from)?)).await??) != checksum
    {
        fs::remove_file(&partial)?;
        bail!("{url} does not match its checksum");
    }
    Ok(fs::rename(partial, path)?)
}

/// Drawn only on a terminal.
pub fn progress(length: u64, template: &str) -> ProgressBar {
    ProgressBar::new(length).with_style(ProgressStyle::with_template(template).expect("the template is valid"))
}

pub fn sha256_of(mut file: impl Read) -> std::io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 20];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}
