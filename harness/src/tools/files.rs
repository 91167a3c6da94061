//! Reads, rewrites and restores files, for the tools that work on them.

use super::call::{CallContext, PermittedCall};
use super::output::ToolOutput;
use crate::audit::{self, AuditEvent};
use crate::confined::{MAX_FILE_BYTES, open_file, remove_file, replace_file};
use crate::confirmer::FileChange;
use crate::file_labels::{drafts, marking};
use crate::installation::Installation;
use crate::store::changes::Change;
use crate::store::{self, Db};
use crate::{home, lists, random};
use anyhow::{Context, Result, ensure};
use circlet_core::authorship::Authorship;
use circlet_core::file_label::FileLabel;
use circlet_core::identity::Identity;
use circlet_core::ids::{ChangeId, TurnId};
use circlet_core::visibility::Provenance;
use circlet_core::{mask, text};
use serde_json::json;
use std::fs::Permissions;
use std::io::Read;
use std::path::Path;

pub(super) struct FileContent {
    pub bytes: Vec<u8>,
    permissions: Permissions,
}

pub(super) fn content(path: &Path) -> Result<Option<FileContent>> {
    let Some(file) = open_file(path)? else { return Ok(None) };
    let about = file.metadata()?;
    let mut bytes = Vec::new();
    ensure!(about.len() <= MAX_FILE_BYTES, "it is larger than 50 MiB");
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(Some(FileContent { bytes, permissions: about.permissions() }))
}

/// Returns the copy's name under `trash/`.
fn keep_in_trash(installation: &Installation, turn: TurnId, path: &Path, content: &FileContent) -> Result<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name =
        format!("{turn}-{}-{}", random::hex(4), &name[name.ceil_char_boundary(name.len().saturating_sub(150))..]);
    home::write_private(&installation.home.folder("trash")?.join(&name), &content.bytes)?;
    Ok(name)
}

/// Restores what a turn replaced. What stands there now goes to the trash. Returns the paths and the lists.
pub(crate) fn undo(installation: &Installation, by: &Identity, turn: TurnId) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for Change { id: change, path: name, replaced, authorship, was_private_to, .. } in
        installation.store.read(|db| store::changes::of_turn(db, turn))?
    {
        let path = Path::new(&name);
        let work = || {
            let old = replaced.map(|name| std::fs::read(installation.home.root().join("trash").join(name))).transpose();
            let old = old.context("its old content has left the trash")?;
            let present = content(path)?;
            if let Some(content) = &present {
                keep_in_trash(installation, turn, path, content)?;
            }
            match (old, present) {
                (Some(old), present) => {
                    let label = FileLabel {
                        authorship: authorship.unwrap_or_else(Authorship::trusted),
                        private_to: was_private_to,
                    };
                    installation
                        .store
                        .write(|db| marking::add(db, &marking::key(&installation.home.workspace(), path)?, &label))?;
                    replace_file(path, &old, present.map(|content| content.permissions))
                }
                (None, Some(_)) => {
                    remove_file(path)?;
                    // Or the next file of this name would be a draft too.
                    let key = marking::key(&installation.home.workspace(), path)?;
                    installation.store.write(|db| store::file_labels::remove(db, &key))
                }
                (None, None) => Ok(()),
            }
        };
        work().with_context(|| format!("cannot undo the change to {name}"))?;
        installation.store.write(|db| store::changes::remove(db, change))?;
        paths.extend((!paths.contains(&name)).then_some(name));
    }
    installation.store.write(|db| {
        let lists = lists::undo(db, turn)?;
        audit::record(
            db,
            AuditEvent::TurnUndone,
            by,
            json!({"turn": turn, "files": paths.len(), "lists": lists.len()}),
        )?;
        Ok(paths.into_iter().chain(lists.iter().map(|list| format!("list #{}", list.id))).collect())
    })
}

/// A file that a call would replace, if there is one.
pub(super) type Before<'a> = Option<&'a [u8]>;

/// The model sees a mask in place of each secret, so writing a mask back would destroy that secret.
pub(super) fn ensure_keeps_secrets(before: Before, new: &str) -> Result<()> {
    let has_secret = || before.is_some_and(|bytes| str::from_utf8(bytes).is_ok_and(|old| mask::secrets(old) != old));
    ensure!(
        !(mask::is_in(new) && has_secret()),
        "[secret] only stands for a value that you cannot see; edit around it"
    );
    Ok(())
}

pub(super) fn preview(path: &Path, change: impl FnOnce(Before) -> Result<String>) -> Option<FileChange> {
    let before = content(path).ok()?.map(|content| content.bytes);
    let after = change(before.as_deref()).ok()?;
    Some(FileChange { before: String::from_utf8_lossy(&before.unwrap_or_default()).into_owned(), after })
}

/// Replaces the permitted file with what `change` makes of it, and keeps the old content for undo.
pub(super) async fn rewrite(
    context: &CallContext<'_>,
    keeps_old_words: bool,
    change: impl FnOnce(Before) -> Result<Vec<u8>> + Send + 'static,
) -> Result<ToolOutput> {
    let (installation, turn) = (context.installation.clone(), context.turn_id);
    let private_to = context.permitted.reach.keeps_files_private.then(|| context.turn.provenance());
    let replace = move |call: &PermittedCall| {
        let path = call.path()?;
        // Leave to change a file is no leave to read it, and both a draft's receipt and a failed edit would tell.
        ensure!(!(keeps_old_words && call.files.map.is_hidden(path)), "it is private to another chat");
        let before = content(path)?;
        let after = change(before.as_ref().map(|content| &content.bytes[..]))?;
        let replaced = before.as_ref().map(|content| keep_in_trash(&installation, turn, path, content)).transpose()?;
        let stored_path = path.to_str().context("its path is not UTF-8")?;
        let old_authors = before.as_ref().map(|_| call.files.authorship(path));
        // Labelled first, so that the words are never there without their label.
        installation.store.write(|db| {
            let private_parts = drafts::private_parts(db, &call.files.map.workspace, path)?;
            let is_draft = label(db, call, old_authors.as_ref().filter(|_| keeps_old_words), private_to)?;
            let change = Change {
                id: ChangeId(0),
                turn,
                path: stored_path.into(),
                replaced,
                authorship: old_authors,
                was_private_to: private_parts.last().and_then(|(_, label)| label.private_to),
                digest: Some(text::sha256(&after)),
                readers: call.files.map.widest_reader(path),
                is_draft,
            };
            store::changes::add(db, &change)
        })?;
        replace_file(path, &after, before.map(|content| content.permissions))
    };
    context
        .on_disk(move |call| {
            let shown = call.files.map.show(call.path()?);
            replace(call).context(shown.clone())?;
            let note = if private_to.is_some() {
                " It is a draft: only this chat can read it until it is shared."
            } else {
                ""
            };
            Ok(ToolOutput::of(format!("Wrote {shown}.{note}")))
        })
        .await
}

/// Labels the permitted file, and the outermost folder that writing it will create. Returns whether it is a draft.
fn label(db: &Db, call: &PermittedCall, kept: Option<&Authorship>, private_to: Option<Provenance>) -> Result<bool> {
    let (path, workspace) = (call.path()?, &call.files.map.workspace);
    let inbox = workspace.join("inbox");
    let own = FileLabel { authorship: call.authorship.clone(), private_to };
    let new_folder = path.ancestors().skip(1).take_while(|folder| !folder.exists()).last();
    if let Some(folder) = new_folder.filter(|folder| !folder.starts_with(&inbox)) {
        marking::replace(db, &marking::key(workspace, folder)?, own.clone())?;
    }
    let authorship = kept.cloned().unwrap_or_else(Authorship::trusted).and(&call.authorship);
    marking::replace(db, &marking::key(workspace, path)?, FileLabel { authorship, ..own })?;
    Ok(!path.starts_with(&inbox) && !drafts::private_parts(db, workspace, path)?.is_empty())
}
