//! The files that the visitor may read.

use super::page::{Page, PageError, page};
use super::paging::{Paging, ROWS, Wanted};
use super::visitor::Visitor;
use askama::Template;
use axum::Form;
use axum::body::Body;
use axum::extract::Query;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use circlet_harness::confined;
use circlet_harness::workspace::ListedFile;
use serde::Deserialize;
use tokio_util::io::ReaderStream;

#[derive(Template)]
#[template(path = "files.html")]
struct FilesPage {
    visitor: Visitor,
    query: String,
    files: Vec<ListedFile>,
    paging: Paging,
}

pub async fn list(visitor: Visitor, Query(Wanted { q: query, skip }): Query<Wanted>) -> Page {
    let mut files = visitor.engine.workspace.find(&visitor.person, &query, skip as usize, ROWS + 1).await?;
    page(FilesPage { paging: Paging::of(&visitor.uri, skip, &mut files), visitor, query, files })
}

#[derive(Deserialize)]
pub struct FilePath {
    path: String,
}

/// Always a download, so that nobody's file is rendered on this origin.
pub fn attachment(name: &[u8], body: impl Into<Body>) -> Response {
    let name: String = url::form_urlencoded::byte_serialize(name).collect();
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{}", name.replace('+', "%20"))),
    ];
    (headers, body.into()).into_response()
}

pub async fn download(visitor: Visitor, Query(FilePath { path }): Query<FilePath>) -> Page {
    let path = visitor.engine.workspace.readable_path(&visitor.person, &path).await?.ok_or(PageError::NotFound)?;
    let file = confined::open_file(&path).ok().flatten().ok_or(PageError::NotFound)?;
    let body = Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file)));
    Ok(attachment(path.file_name().unwrap_or_default().as_encoded_bytes(), body))
}

pub async fn delete(visitor: Visitor, Form(FilePath { path }): Form<FilePath>) -> Page {
    let person = visitor.person.clone();
    if !visitor.engine.blocking(move |engine| engine.workspace.delete_own(&person, &path)).await? {
        return Err(PageError::NotFound);
    }
    visitor.done("deleted", "/files")
}
