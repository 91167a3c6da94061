//! The pages that members have by their circle: notices, files, tasks and memory.

use super::visitor::Visitor;
use super::{Page, Trouble, markdown, page};
use askama::Template;
use axum::Form;
use axum::body::Body;
use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use circlet_harness::recall::Search;
use circlet_harness::store::{Record, Task};
use circlet_harness::{Circle, Engine, tools};
use serde::Deserialize;

const MAX_FILES: usize = 500;

#[derive(Template)]
#[template(path = "notices.html")]
struct Notices {
    visitor: Visitor,
    notices: Vec<(String, Record)>,
}

pub async fn notices(visitor: Visitor) -> Page {
    let notices = visitor.engine.store.read(|db| db.notices(&visitor.viewer(db)?, 100))?;
    page(Notices {
        visitor,
        notices: notices.into_iter().map(|record| (markdown::render(&record.text), record)).collect(),
    })
}

#[derive(Deserialize)]
pub struct Announcement {
    circle: String,
    text: String,
}

/// A person who writes the words and chooses the readers has confirmed both.
pub async fn announce(visitor: Visitor, Form(Announcement { circle, text }): Form<Announcement>) -> Page {
    if !visitor.has_tool("portal_announce") {
        return Err(Trouble::NotFound);
    }
    let person = &visitor.person;
    let circle = circle.parse()?;
    visitor.engine.store.write(|db| db.announce(person, circle, person.circle, text.trim(), Vec::new()))?;
    Ok(Redirect::to("/notices").into_response())
}

#[derive(Template)]
#[template(path = "files.html")]
struct Files {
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
            .readable_files(&identity, MAX_FILES)?
            .iter()
            .map(|path| (path.display().to_string(), size(path)))
            .collect::<Vec<_>>())
    };
    let files = visitor.engine.blocking(list).await?;
    page(Files { is_cut: files.len() == MAX_FILES, visitor, files })
}

#[derive(Deserialize)]
pub struct FilePath {
    path: String,
}

/// Always a download, so that nobody's file is rendered on this origin.
pub async fn download(visitor: Visitor, Query(FilePath { path }): Query<FilePath>) -> Page {
    let path = visitor.engine.readable_path(&visitor.person.identity, &path)?.ok_or(Trouble::NotFound)?;
    let file = tools::open_file(&path).ok().flatten().ok_or(Trouble::NotFound)?;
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
struct Tasks {
    visitor: Visitor,
    tasks: Vec<Task>,
}

pub async fn tasks(visitor: Visitor) -> Page {
    page(Tasks {
        tasks: visitor.engine.store.read(|db| db.tasks_seen_by(&visitor.viewer(db)?))?.into_iter().take(500).collect(),
        visitor,
    })
}

pub async fn cancel_task(visitor: Visitor, Path(id): Path<String>) -> Page {
    let id = id.parse().map_err(|_| Trouble::NotFound)?;
    let person = &visitor.person;
    let is_cancelled = visitor
        .engine
        .store
        .write(|db| db.cancel_task(id, &person.identity, person.is_owner(), &visitor.viewer(db)?))?;
    is_cancelled.then(|| Redirect::to("/tasks").into_response()).ok_or(Trouble::NotFound)
}

#[derive(Template)]
#[template(path = "memory.html")]
struct Memory {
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
    let search = Search::new(&query, engine.store.read(|db| visitor.viewer(db))?, 30, zone);
    page(Memory {
        records: if query.trim().is_empty() { Vec::new() } else { engine.search(search).await? },
        query,
        visitor,
    })
}

pub async fn forget(visitor: Visitor, Path(id): Path<String>, Query(Wanted { q }): Query<Wanted>) -> Page {
    let id = id.parse().map_err(|_| Trouble::NotFound)?;
    visitor.engine.store.write(|db| db.forget(id, &visitor.person))?.ok_or(Trouble::NotFound)?;
    visitor.engine.blocking(Engine::purge).await?;
    Ok(Redirect::to(&format!("/memory?q={}", url::form_urlencoded::byte_serialize(q.as_bytes()).collect::<String>()))
        .into_response())
}
