//! What code says under an answer about the files and lists that its turn has changed, and who may undo or share those changes.

use crate::audit::{self, AuditEvent};
use crate::context::TurnContext;
use crate::file_labels::drafts;
use crate::installation::Installation;
use crate::store::changes::Change;
use crate::store::{self, Db};
use crate::{confined, lists, posts, rooms, rulings};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::ids::{ChangeId, TurnId};
use circlet_core::list::List;
use circlet_core::person::Person;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::{Button, Content};
use circlet_core::request::Press;
use circlet_core::{mask, text};
use serde_json::json;
use std::collections::HashSet;
use std::path::Path;

const MAX_LISTED: usize = 10;
/// Each draft is a message of its own.
const MAX_DRAFTS: usize = 5;
/// A longer draft is attached as a file.
const MAX_QUOTED_BYTES: usize = 1000;

/// The last change to each file, oldest first.
fn latest_changes(db: &Db, turn: TurnId) -> Result<Vec<Change>> {
    let mut seen = HashSet::new();
    let mut changes = store::changes::of_turn(db, turn)?;
    changes.retain(|change| seen.insert(change.path.clone()));
    changes.reverse();
    Ok(changes)
}

/// The file's content, if it is still what the change made of it.
fn content_if_unchanged(change: &Change) -> Option<Vec<u8>> {
    let path = Path::new(&change.path);
    let mut bytes = Vec::new();
    let file = confined::open_file(path).ok()??;
    std::io::Read::read_to_end(&mut std::io::Read::take(file, confined::MAX_FILE_BYTES), &mut bytes).ok()?;
    (change.digest.as_ref() == Some(&text::sha256(&bytes))).then_some(bytes)
}

/// Tells a chat which files and lists that others read have changed, and offers to share the drafts.
pub(crate) fn send(installation: &Installation, db: &Db, context: &TurnContext, turn: TurnId) -> Result<()> {
    let (language, workspace) = (context.person.language(), installation.home.workspace());
    let line = |phrase: Phrase, change: &Change, readers: Circle| {
        let path = Path::new(&change.path);
        let shown = text::excerpt(&path.strip_prefix(&workspace).unwrap_or(path).to_string_lossy(), 200);
        text::reveal(&mask::single_words(&phrase.with(language, &[&shown, &readers])))
    };
    let offer = |text: String, label: Phrase, press: Press| {
        let button = Button { label: label.text(language), press: press.to_string() };
        let content = posts::with_buttons(&context.room, text, vec![button], language);
        posts::send(db, &context.room, context.post(content))
    };
    let read_by_others = latest_changes(db, turn)?.into_iter().filter_map(|change| Some((change.readers?, change)));
    let (drafts, changed): (Vec<_>, Vec<_>) = read_by_others.partition(|(_, change)| change.is_draft);
    let listed = changed.iter().take(MAX_LISTED);
    let mut lines: Vec<_> = listed.map(|(readers, change)| line(Phrase::ReceiptChanged, change, *readers)).collect();
    if changed.len() > MAX_LISTED {
        lines.push(Phrase::ReceiptMore.with(language, &[&(changed.len() - MAX_LISTED)]));
    }
    let changed_lists = store::lists::changed_by(db, turn)?;
    for list in changed_lists.iter().take(MAX_LISTED) {
        if context.room.is_group() || !list.is_at_home_with(&context.viewer) {
            lines.push(list_line(db, list, turn, language)?);
        }
    }
    if !lines.is_empty() {
        offer(lines.join("\n"), Phrase::Undo, Press::Undo(turn))?;
    }
    changed_lists.iter().take(MAX_LISTED).try_for_each(|list| lists::show_once(db, list.id, &context.room))?;
    for (readers, change) in drafts.iter().take(MAX_DRAFTS) {
        // Sharing is a release, so the person has all of its words at hand.
        let Some(bytes) = content_if_unchanged(change) else { continue };
        let is_text = str::from_utf8(&bytes).is_ok();
        let words = if is_text && bytes.len() <= MAX_QUOTED_BYTES {
            text::reveal(&mask::single_words(&text::decode_lossily(&bytes)))
        } else if context.room.address.channel().is_none() {
            let path = Path::new(&change.path).strip_prefix(&workspace).unwrap_or(Path::new(&change.path));
            let link = Content::Markdown(rooms::file_link(&path.to_string_lossy()));
            posts::send(db, &context.room, context.post(link))?;
            Phrase::DraftAttached.text(language)
        } else {
            // A spreadsheet is the one kind of draft that is no text.
            let ending = if is_text { "txt" } else { "xlsx" };
            let file = rooms::exact_file(installation, &format!("draft-{}.{ending}", change.id), &bytes)?;
            posts::send(db, &context.room, context.post(file))?;
            Phrase::DraftAttached.text(language)
        };
        let heading = line(Phrase::ReceiptDraft, change, *readers);
        offer(format!("{heading}\n\n{words}"), Phrase::Share, Press::Share(change.id))?;
    }
    Ok(())
}

/// It names only the number of entries: their words are in the list's own message, which follows its readers.
fn list_line(db: &Db, list: &List, turn: TurnId, language: Language) -> Result<String> {
    let count = store::entries::changed_by(db, list.id, turn)?.len();
    let (name, readers) = (text::excerpt(&list.name, 80), lists::readers(list, language));
    Ok(match count {
        0 => Phrase::ReceiptNewList.with(language, &[&name, &readers]),
        _ => Phrase::ReceiptList.with(language, &[&name, &count, &readers]),
    })
}

/// Why this person cannot undo that turn, if there is a reason. Later work on its files and lists must not be lost.
pub(crate) fn objection_to_undo(db: &Db, by: &Person, turn: TurnId) -> Result<Option<Phrase>> {
    if rulings::room_if_theirs(db, by, turn)?.is_none() {
        return Ok(Some(Phrase::NotYours));
    }
    let changes = latest_changes(db, turn)?;
    if changes.is_empty() && store::lists::changed_by(db, turn)?.is_empty() {
        return Ok(Some(Phrase::NothingToUndo));
    }
    let has_changed_file = changes.iter().any(|change| content_if_unchanged(change).is_none());
    Ok((has_changed_file || store::entries::were_changed_since(db, turn)?).then_some(Phrase::ChangedSince))
}

/// Shares a draft, if it is still what its receipt showed. Returns what to tell the person.
pub(crate) fn share(db: &Db, workspace: &Path, by: &Person, id: ChangeId) -> Result<Phrase> {
    let change = match store::changes::get(db, id)? {
        Some(change) if rulings::room_if_theirs(db, by, change.turn)?.is_some() => change,
        _ => return Ok(Phrase::NotYours),
    };
    if !change.is_draft {
        return Ok(Phrase::NothingToUndo);
    }
    if content_if_unchanged(&change).is_none() {
        return Ok(Phrase::ChangedSince);
    }
    drafts::share(db, workspace, Path::new(&change.path))?;
    store::changes::note_shared(db, id)?;
    audit::record(db, AuditEvent::DraftShared, &by.identity, json!({"turn": change.turn, "path": change.path}))?;
    Ok(Phrase::Shared)
}
