//! The pages that members have by their circle: notices, files, tasks and memory.

use super::markdown;
use super::page::{Page, PageError, page};
use super::visitor::Visitor;
use askama::Template;
use axum::Form;
use axum::body::Body;
use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use circlet_core::circle::Circle;
use circlet_core::record::Record;
use circlet_core::task::Task;
use circlet_harness::engine::Engine;
use circlet_harness::later::LaterError;
use circlet_harness::recall::{RecallError, Search};
use circlet_harness::{background, confined};
use serde::Deserialize;

const MAX_FILES: usize = 500;

#[derive(Template)]
#[template(path = "notices.html")]
struct NoticesPage {
    visitor: Visitor,
    notices: Vec<(String, Record)>,
}

pub async fn notices(visitor: Visitor) -> Page {
    let notices = visitor.engine.recall.notices(&visitor.viewer()?, 100)?;
    page(NoticesPage {
        visitor,
        notices: notices.into_iter().map(|record| (markdown::render(&record.text), record)).collect(),
    })
}

#[derive(Deserialize)]
pub struct Announcement {
    circle: String,
    text: String,
}

pub async fn announce(visitor: Visitor, Form(Announcement { circle, text }): Form<Announcement>) -> Page {
    match visitor.engine.recall.publish(&visitor.person, circle.parse()?, &text) {
        Ok(_) => Ok(Redirect::to("/notices").into_response()),
        Err(RecallError::MayNotPublish(_)) => Err(PageError::NotFound),
        Err(error) => Err(error.into()),
    }
}

#[derive(Template)]
#[template(path = "files.html")]
struct FilesPage {
    visitor: Visitor,
    /// Each path with its size.
    files: Vec<(String, String)>,
    is_cut: bool,
}

pub async fn files(visitor: Visitor) -> Page {
    let identity = visitor.person.identity.clone();
    let list = move |engine: &Engine| {
        let size = |path: &std::path::Path| {
            indicatif::DecimalBytes(engine.home.workspace().join(path).metadata().map_or(0, |about| about.len()))
                .to_string()
        };
        Ok(engine
            .oversight
            .readable_files(&identity, MAX_FILES)?
            .iter()
            .map(|path| (path.display().to_string(), size(path)))
            .collect::<Vec<_>>())
    };
    let files = visitor.engine.blocking(list).await?;
    page(FilesPage { is_cut: files.len() == MAX_FILES, visitor, files })
}

#[derive(Deserialize)]
pub struct FilePath {
    path: String,
}

/// Always a download, so that nobody's file is rendered on this origin.
pub async fn download(visitor: Visitor, Query(FilePath { path }): Query<FilePath>) -> Page {
    let path = visitor.engine.oversight.readable_path(&visitor.person.identity, &path)?.ok_or(PageError::NotFound)?;
    let file = confined::open_file(&path).ok().flatten().ok_or(PageError::NotFound)?;
    let name: String =
        url::form_urlencoded::byte_serialize(path.file_name().unwrap_or_default().as_encoded_bytes()).collect();
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{}", name.replace('+', "%20"))),
    ];
    Ok((headers, Body::from_stream(tokio_util::io::ReaderStream::new(tokio::fs::File::from_std(file)))).into_response())
}

#[derive(Template)]
#[template(path = "tasks.html")]
struct TasksPage {
    visitor: Visitor,
    tasks: Vec<Task>,
}

pub async fn tasks(visitor: Visitor) -> Page {
    page(TasksPage {
        tasks: visitor.engine.later.tasks_seen_by(visitor.viewer()?).await?.into_iter().take(500).collect(),
        visitor,
    })
}

pub async fn cancel_task(visitor: Visitor, Path(id): Path<String>) -> Page {
    let id = id.parse().map_err(|_| PageError::NotFound)?;
    match visitor.engine.later.cancel_task(id, &visitor.person, &visitor.viewer()?) {
        Ok(()) => Ok(Redirect::to("/tasks").into_response()),
        Err(LaterError::NoSuchTask(_)) => Err(PageError::NotFound),
        Err(error) => Err(error.into()),
    }
}

#[derive(Template)]
#[template(path = "memory.html")]
struct MemoryPage {
    visitor: Visitor,
    query: String,
    records: Vec<Record>,
}

#[derive(Deserialize)]
pub struct Wanted {
    #[serde(default)]
    q: String,
}

pub async fn memory(visitor: Visitor, Query(Wanted { q: query }): Query<Wanted>) -> Page {
    let engine = &visitor.engine;
    let zone = visitor.person.zone(visitor.engine.config.timezone);
    let search = Search::new(&query, visitor.viewer()?, 30, zone);
    page(MemoryPage {
        records: if query.trim().is_empty() { Vec::new() } else { engine.recall.search(search).await? },
        query,
        visitor,
    })
}

pub async fn forget(visitor: Visitor, Path(id): Path<String>, Query(Wanted { q }): Query<Wanted>) -> Page {
    let id = id.parse().map_err(|_| PageError::NotFound)?;
    match background::blocking(&visitor.engine.recall, move |recall| Ok(recall.forget(id, &visitor.person))).await? {
        Err(RecallError::NoSuchRecord(_)) => return Err(PageError::NotFound),
        outcome => outcome?,
    };
    Ok(Redirect::to(&format!("/memory?q={}", url::form_urlencoded::byte_serialize(q.as_bytes()).collect::<String>()))
        .into_response())
}
