//! Downloads from a stand-in hub on loopback.

use super::{ModelDownload, REVISION_FILE, Refused, sha256_of};
use crate::pins::ModelPin;
use axum::extract::Path as UrlPath;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use parking_lot::Mutex;
use std::fs;
use std::sync::Arc;
use std::time::Duration;

const FIRST: &str = "1111111111111111111111111111111111111111";
const SECOND: &str = "2222222222222222222222222222222222222222";
const CONTENT: &str = "hello";
const PIN: ModelPin = ModelPin {
    repository: "owner/model",
    revision: FIRST,
    files: &[("weights", "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824")],
};

/// How the stand-in behaves. Every file but `missing` exists, with the same content.
#[derive(Default)]
struct HubScript {
    main: Option<&'static str>,
    content: &'static str,
    /// The content whose checksum the headers state.
    checksum_of: Option<&'static str>,
    /// So many requests fail first.
    failures: usize,
    /// The revision, file and range of each GET.
    downloads: Vec<String>,
}

impl HubScript {
    fn answer(&mut self, method: Method, [model, revision, file]: [String; 3], request: HeaderMap) -> Response {
        if self.failures > 0 {
            self.failures -= 1;
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        if model == "old-name" {
            return Redirect::temporary(&format!("/owner/model/resolve/{revision}/{file}")).into_response();
        }
        if file == "missing" {
            return StatusCode::NOT_FOUND.into_response();
        }
        let range = request.get("range").map_or("", |range| range.to_str().unwrap());
        if method == Method::GET {
            self.downloads.push(format!("{revision}/{file} {range}").trim().into());
        }
        let mut headers = HeaderMap::new();
        if let Some(commit) = if revision == "main" { self.main } else { Some(revision.as_str()) } {
            headers.insert("x-repo-commit", commit.parse().unwrap());
        }
        if let Some(content) = self.checksum_of {
            let tag = format!("\"{}\"", sha256_of(content.as_bytes()).unwrap());
            headers.insert("x-linked-etag", tag.parse().unwrap());
        }
        match range.trim_start_matches("bytes=").trim_end_matches('-').parse::<usize>() {
            Ok(start) if start >= self.content.len() => StatusCode::RANGE_NOT_SATISFIABLE.into_response(),
            Ok(start) => (StatusCode::PARTIAL_CONTENT, headers, &self.content[start..]).into_response(),
            Err(_) => (headers, self.content).into_response(),
        }
    }
}

struct StandInHub {
    endpoint: String,
    repository: &'static str,
    script: Arc<Mutex<HubScript>>,
    cache: tempfile::TempDir,
}

impl StandInHub {
    async fn start(script: HubScript) -> Self {
        let script = Arc::new(Mutex::new(script));
        let shared = script.clone();
        let answer = move |method: Method, UrlPath(path): UrlPath<(String, String, String)>, headers: HeaderMap| {
            std::future::ready(shared.lock().answer(method, path.into(), headers))
        };
        let routes = axum::Router::new().route("/owner/{model}/resolve/{revision}/{file}", axum::routing::get(answer));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async { axum::serve(listener, routes).await });
        Self { endpoint, repository: PIN.repository, script, cache: tempfile::tempdir().unwrap() }
    }

    async fn get(&self, pin: Option<&ModelPin>, file: &str) -> anyhow::Result<String> {
        let Self { endpoint, repository, cache, .. } = self;
        let folder = cache.path();
        ModelDownload { endpoint, repository, pin, folder, retry_waits: [Duration::ZERO; 3] }.file(file).await?;
        Ok(fs::read_to_string(folder.join(file))?)
    }

    fn cached(&self) -> Vec<String> {
        fs::read_dir(&self.cache).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect()
    }

    fn downloads(&self) -> Vec<String> {
        self.script.lock().downloads.clone()
    }
}

fn serving(content: &'static str) -> HubScript {
    HubScript { main: Some(SECOND), content, ..HubScript::default() }
}

#[tokio::test]
async fn a_pinned_file_comes_from_its_revision() {
    let hub = StandInHub::start(serving(CONTENT)).await;
    assert_eq!(hub.get(Some(&PIN), "weights").await.unwrap(), CONTENT);
    assert_eq!(hub.downloads(), [format!("{FIRST}/weights")]);
    assert_eq!(hub.cached(), ["weights"]);
}

#[tokio::test]
async fn a_file_with_the_wrong_hash_is_refused_and_not_kept() {
    for (pin, checksum_of, downloads, left) in [
        (Some(&PIN), None, 4, &[][..]),
        (Some(&PIN), Some(CONTENT), 4, &[]),
        (Some(&PIN), Some("other"), 0, &[]),
        (None, Some(CONTENT), 4, &[REVISION_FILE]),
    ] {
        let hub = StandInHub::start(HubScript { checksum_of, ..serving("other") }).await;
        let error = hub.get(pin, "weights").await.unwrap_err();
        assert!(error.to_string().contains("checksum"), "{error}");
        assert_eq!(hub.downloads().len(), downloads);
        assert_eq!(hub.cached(), left);
    }
}

#[tokio::test]
async fn a_download_resumes_and_starts_again_if_the_part_was_wrong() {
    for (part, ranges) in [("hel", &[" bytes=3-"][..]), ("hello", &[" bytes=5-"]), ("xx", &[" bytes=2-", ""])] {
        let hub = StandInHub::start(serving(CONTENT)).await;
        fs::write(hub.cache.path().join("weights.part"), part).unwrap();
        assert_eq!(hub.get(Some(&PIN), "weights").await.unwrap(), CONTENT);
        assert_eq!(hub.downloads(), ranges.iter().map(|range| format!("{FIRST}/weights{range}")).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn any_other_model_stays_at_the_revision_of_its_first_download() {
    for (repository, failures) in [("owner/model", 0), ("owner/model", 3), ("owner/old-name", 0)] {
        let mut hub = StandInHub::start(HubScript { main: Some(FIRST), failures, ..serving(CONTENT) }).await;
        hub.repository = repository;
        hub.get(None, "config").await.unwrap();
        hub.script.lock().main = Some(SECOND);
        hub.get(None, "weights").await.unwrap();
        assert_eq!(hub.downloads(), [format!("{FIRST}/config"), format!("{FIRST}/weights")]);
    }
}

#[tokio::test]
async fn a_mirror_that_states_no_commit_is_read_at_main() {
    for main in [None, Some("../elsewhere")] {
        let hub = StandInHub::start(HubScript { main, ..serving(CONTENT) }).await;
        assert_eq!(hub.get(None, "weights").await.unwrap(), CONTENT);
        assert_eq!(hub.downloads(), ["main/weights"]);
    }
}

#[tokio::test]
async fn a_missing_file_is_a_refusal_and_pins_nothing() {
    let hub = StandInHub::start(serving(CONTENT)).await;
    assert!(hub.get(None, "missing").await.unwrap_err().is::<Refused>());
    assert!(hub.cached().is_empty());
}

#[tokio::test]
async fn a_file_in_the_cache_is_used_as_it_is() {
    let hub = StandInHub::start(serving(CONTENT)).await;
    fs::write(hub.cache.path().join("weights"), "an older revision").unwrap();
    for pin in [Some(&PIN), None] {
        assert_eq!(hub.get(pin, "weights").await.unwrap(), "an older revision");
    }
    assert!(hub.downloads().is_empty());
}
