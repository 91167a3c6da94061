//! Cuts documents into the passages that an import keeps.

use super::documents::passages;
use super::import::{Form, Item, Voice};
use anyhow::{Context, Result, ensure};
use chrono_tz::Tz;
use circlet_core::time::Moment;
use circlet_documents::{Format, has_document_ending, scanned_page};
use circlet_sandbox::helper::Stop;
use std::path::Path;

const NOTE_BYTES: usize = 900;

fn ends_with(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Any other file is taken for rows of JSON.
pub(super) fn is_document(path: &Path, bytes: &[u8]) -> bool {
    let opens_as_json = || bytes.iter().find(|byte| byte.is_ascii_graphic()).is_some_and(|first| b"{[".contains(first));
    !matches!(Format::of(bytes), Format::Text | Format::Unknown)
        || has_document_ending(path)
        || ends_with(path, &["md"])
        || ends_with(path, &["txt", "csv", "tsv", "html", "htm"]) && !opens_as_json()
}

/// `name` is the file's own, or its path in the folder that is imported.
pub(super) fn items(name: &str, bytes: &[u8], zone: Tz) -> Result<Vec<Item>> {
    let document = circlet_documents::read_as_prose(bytes, &Stop::default())?;
    let text: String = document.text.split_inclusive('\n').filter(|line| scanned_page(line).is_none()).collect();
    ensure!(!text.trim().is_empty(), "it holds no text: it is empty, a picture or a scan");
    let stem = Path::new(name).file_stem().and_then(|stem| stem.to_str());
    let dated = stem.and_then(|stem| Moment::parse(stem.get(..10)?, zone).ok());
    let item = |text| Item {
        source_id: Some(name.into()),
        thread: name.into(),
        time: dated,
        author: String::new(),
        text,
        // A mail is its sender's words.
        voice: if document.format == Format::Mail { Voice::Unknown } else { Voice::Importer },
        form: Form::Passage,
    };
    Ok(passages(&text, NOTE_BYTES).into_iter().map(item).collect())
}

/// Its Markdown and its documents. A document that cannot be read is named, and left out.
pub(super) fn in_folder(root: &Path, zone: Tz) -> Result<Vec<Item>> {
    let mut all = Vec::new();
    for entry in ignore::WalkBuilder::new(root).git_ignore(false).sort_by_file_name(Ord::cmp).build() {
        let entry = entry?;
        let (path, is_file) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_file()));
        let name = path.strip_prefix(root).unwrap_or(path);
        // Skills are added by `circlet skill`, and do not belong in memory.
        if !is_file || name.starts_with("skills") || !(ends_with(path, &["md"]) || has_document_ending(path)) {
            continue;
        }
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        match items(&name.display().to_string(), &bytes, zone) {
            Ok(items) => all.extend(items),
            Err(_) if bytes.trim_ascii().is_empty() => {}
            Err(error) => tracing::warn!("{} is left out: {error:#}", path.display()),
        }
    }
    ensure!(!all.is_empty(), "{} holds no Markdown, and no document that can be read", root.display());
    Ok(all)
}
