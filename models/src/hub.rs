//! Downloads model files into the user's cache folder, which all homes share. Downloads resume and are verified.
//!
//! All files of a model come from one revision. For a default model, `pins.rs` gives the revision and the files'
//! hashes. Any other model stays at the revision that the hub had at its first download.

use crate::net;
use crate::pins::ModelPin;
use anyhow::{Context, Result, bail, ensure};
use backon::Retryable;
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{ClientBuilder, StatusCode, header, redirect};
use sha2::{Digest, Sha256};
use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[cfg(test)]
mod tests;

const RETRY_WAITS: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(3)];
/// In the folder of a model without a built-in pin: the commit that its files come from.
const REVISION_FILE: &str = ".revision";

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
    let pin = ModelPin::of(repository);
    let download = ModelDownload { endpoint: &endpoint, repository, pin, folder, retry_waits: RETRY_WAITS };
    for name in files {
        download.file(name.as_ref()).await.with_context(|| format!("cannot download {repository}"))?;
    }
    Ok(())
}

/// Where one model's files come from, and where they go.
struct ModelDownload<'a> {
    endpoint: &'a str,
    repository: &'a str,
    pin: Option<&'a ModelPin>,
    folder: &'a Path,
    retry_waits: [Duration; 3],
}

impl ModelDownload<'_> {
    async fn file(&self, name: &str) -> Result<()> {
        if self.folder.join(name).exists() {
            return Ok(());
        }
        tracing::info!("downloading {}/{name}", self.repository);
        (|| self.attempt(name))
            .retry(self.retry_waits.into_iter())
            .when(|error| !error.is::<Refused>())
            .notify(|_, wait| tracing::debug!(file = name, ?wait, "retrying the download"))
            .await
    }

    async fn attempt(&self, name: &str) -> Result<()> {
        let url = self.url(&self.revision(name).await?, name);
        let stated = ask_about(&url).await?.sha256;
        let pinned = self.pin.and_then(|pin| pin.sha256(name));
        if let (Some(pinned), Some(stated)) = (pinned, &stated) {
            ensure!(pinned == stated, "{url} has the checksum {stated}, but circlet expects {pinned}");
        }
        download(&url, &self.folder.join(name), pinned.or(stated.as_deref())).await
    }

    /// The revision to download from. A model that has none yet is pinned to the one that `name` is at now.
    async fn revision(&self, name: &str) -> Result<String> {
        if let Some(pin) = self.pin {
            return Ok(pin.revision.into());
        }
        let record = self.folder.join(REVISION_FILE);
        if let Ok(kept) = fs::read_to_string(&record)
            && is_commit(kept.trim())
        {
            return Ok(kept.trim().into());
        }
        let Some(commit) = ask_about(&self.url("main", name)).await?.commit else {
            // A mirror that is a plain file server knows of no revisions.
            return Ok("main".into());
        };
        fs::create_dir_all(self.folder)?;
        fs::write(&record, format!("{commit}\n")).with_context(|| format!("cannot write {}", record.display()))?;
        Ok(commit)
    }

    fn url(&self, revision: &str, name: &str) -> String {
        format!("{}/{}/resolve/{revision}/{name}", self.endpoint.trim_end_matches('/'), self.repository)
    }
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn client() -> ClientBuilder {
    net::builder().read_timeout(Duration::from_secs(60))
}

/// What the hub's headers say of a file.
struct HubHeaders {
    commit: Option<String>,
    /// The hub states it for large files only.
    sha256: Option<String>,
}

async fn ask_about(url: &str) -> Result<HubHeaders> {
    // For a large file the headers are on the redirect to where it is stored, so that redirect is not followed.
    let client = client().redirect(redirect::Policy::none()).build()?;
    let mut response = client.head(url).send().await?;
    // A renamed repository first redirects to its new name on the same hub.
    if !response.headers().contains_key("x-repo-commit")
        && let Some(location) = response.headers().get(header::LOCATION)
        && let Ok(renamed) = response.url().join(location.to_str().unwrap_or_default())
        && renamed.origin() == response.url().origin()
        && renamed.path().contains("/resolve/")
    {
        response = client.head(renamed).send().await?;
    }
    let status = response.status();
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) {
        return Err(Refused(format!("{url} ({status})")).into());
    }
    // A passing fault must not be taken for a hub that states no revision and no checksum.
    let is_passing_fault = matches!(status.as_u16(), 408 | 429 | 500 | 502..);
    ensure!(!is_passing_fault, "{url} answers {status}");
    let header = |name: &str| response.headers().get(name)?.to_str().ok();
    let tag = header("x-linked-etag").or(header("etag")).unwrap_or_default().trim_start_matches("W/").trim_matches('"');
    Ok(HubHeaders {
        commit: header("x-repo-commit").filter(|commit| is_commit(commit)).map(String::from),
        sha256: (tag.len() == 64).then(|| tag.into()),
    })
}

/// Writes to a `.part` file, which becomes `path` only once it is whole and matches `sha256`.
async fn download(url: &str, path: &Path, sha256: Option<&str>) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let partial = path.with_added_extension("part");
    let mut file = OpenOptions::new().create(true).append(true).open(&partial)?;
    // Without a checksum the download starts again: nothing would notice if the part on disk were of another version.
    let mut bytes_kept = if sha256.is_some() { file.metadata()?.len() } else { 0 };
    let mut request = client().build()?.get(url);
    if bytes_kept > 0 {
        request = request.header(header::RANGE, format!("bytes={bytes_kept}-"));
    }
    let mut response = request.send().await?;
    match response.status() {
        // The rest of the file follows, or the part on disk is all of it.
        StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE => {}
        StatusCode::OK => {
            file.set_len(0)?;
            bytes_kept = 0;
        }
        status => bail!("{url} answers {status}"),
    }
    let length = bytes_kept + response.content_length().unwrap_or(0);
    let bar = progress(length, "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")
        .with_message(path.file_name().unwrap_or_default().display().to_string())
        .with_position(bytes_kept);
    while response.status().is_success()
        && let Some(chunk) = response.chunk().await?
    {
        file.write_all(&chunk).with_context(|| format!("cannot write {}", partial.display()))?;
        bar.inc(chunk.len() as u64);
    }
    bar.finish_and_clear();
    file.sync_all()?;
    if let Some(expected) = sha256 {
        let written = File::open(&partial)?;
        if tokio::task::spawn_blocking(move || sha256_of(written)).await?? != expected {
            fs::remove_file(&partial)?;
            bail!("{url} does not match its checksum");
        }
    }
    Ok(fs::rename(partial, path)?)
}

/// A progress bar, which is drawn only on a terminal.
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
