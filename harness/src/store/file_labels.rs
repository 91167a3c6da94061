//! The labels of files, and the commands whose changes have yet to get theirs.

use super::db::Db;
use anyhow::Result;
use circlet_core::file_label::{FileLabel, FileScan};
use circlet_core::time::{MINUTE, Moment};
use std::path::Path;

pub(crate) fn all(db: &Db) -> Result<Vec<(String, FileLabel)>> {
    let rows = db.all("SELECT path, authorship, private_to FROM file_labels", [])?;
    Ok(rows.into_iter().map(|(path, authorship, private_to)| (path, FileLabel { authorship, private_to })).collect())
}

pub(crate) fn get(db: &Db, path: &str) -> Result<Option<FileLabel>> {
    let row = db.one("SELECT authorship, private_to FROM file_labels WHERE path = ?", [path])?;
    Ok(row.map(|(authorship, private_to)| FileLabel { authorship, private_to }))
}

/// A file of the owners' that is private to no room needs no row.
pub(crate) fn set(db: &Db, path: &str, label: &FileLabel) -> Result<()> {
    if label.authorship.is_owners() && label.private_to.is_none() && !Path::new(path).starts_with("inbox") {
        return remove(db, path);
    }
    db.run(
        "INSERT OR REPLACE INTO file_labels VALUES (?, ?, ?, ?)",
        (path, &label.authorship, label.private_to, db.now),
    )
    .map(drop)
}

pub(crate) fn remove(db: &Db, path: &str) -> Result<()> {
    db.run("DELETE FROM file_labels WHERE path = ?", [path]).map(drop)
}

/// For a file that is gone. A new label stays, since a file is labelled just before it is written.
pub(crate) fn remove_unless_new(db: &Db, path: &str) -> Result<()> {
    db.run("DELETE FROM file_labels WHERE path = ? AND labelled < ?", (path, db.now - MINUTE)).map(drop)
}

pub(crate) fn in_inbox_from_before(db: &Db, before: Moment) -> Result<Vec<String>> {
    // Store format 2 did not note when a file came.
    db.values("SELECT path FROM file_labels WHERE path GLOB 'inbox/*' AND labelled BETWEEN 1 AND ?", [before])
}

pub(crate) fn add_scan(db: &Db, scan: &FileScan) -> Result<i64> {
    db.insert("INSERT INTO file_scans (scan) VALUES (?)", [scan])
}

pub(crate) fn scans(db: &Db) -> Result<Vec<(i64, FileScan)>> {
    db.all("SELECT id, scan FROM file_scans", [])
}

pub(crate) fn remove_scan(db: &Db, id: i64) -> Result<()> {
    db.run("DELETE FROM file_scans WHERE id = ?", [id]).map(drop)
}
