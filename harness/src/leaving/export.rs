//! Writes out a person's records, tasks, list entries and files as JSON Lines.

use super::files;
use crate::confined::{self, MAX_FILE_BYTES};
use crate::context::TurnContext;
use crate::installation::Installation;
use crate::store::departures::Belongings;
use crate::{background, later, rooms, store};
use anyhow::{Result, ensure};
use base64::Engine;
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::guard::paths::is_under;
use circlet_core::ids::RecordId;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::post::Content;
use circlet_core::record::{Record, Role};
use circlet_core::visibility::{Provenance, Viewer};
use serde_json::{Value, json};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

const EXPORT_NAME: &str = "circlet-export.jsonl";
/// What every chat service takes.
const MAX_SENT_BYTES: usize = 20 << 20;
const RECORDS_AT_ONCE: u32 = 1000;

/// A record as `memory search` and the exports print it.
pub fn record_entry(record: &Record) -> Value {
    json!({
        "id": record.id,
        "source_id": record.source_id,
        "time": record.time,
        "author": record.author,
        "text": record.text,
        "circle": record.privacy,
        "influence": record.influence,
        "kind": record.kind,
        "role": record.role,
    })
}

/// Hands each entry to `write`. With a `viewer`, it has only their own messages and what they may still see.
pub(super) fn export(
    installation: &Installation,
    person: &Person,
    viewer: Option<&Viewer>,
    write: &mut dyn FnMut(Value) -> Result<()>,
) -> Result<()> {
    let (store, workspace) = (&installation.store, installation.home.workspace());
    let theirs = store.read(|db| Belongings::of(db, person))?;
    let may_have = |record: &&Record| match record.role {
        // These hold sign-in links and codes, and nothing of theirs.
        Role::Notice => false,
        Role::Message | Role::Imported if record.is_of(person) => true,
        _ => viewer.is_none_or(|viewer| viewer.sees(record.provenance())),
    };
    let mut after = RecordId(0);
    while let records @ [.., last] = &store.read(|db| theirs.records_after(db, after, RECORDS_AT_ONCE))?[..] {
        for record in records.iter().filter(may_have) {
            let (room, is_replaced) = store
                .read(|db| Ok((store::rooms::get(db, record.room)?, store::notes::is_replaced(db, record.id)?)))?;
            let mut entry = record_entry(record);
            (entry["type"], entry["room"]) = (json!("record"), json!(room.address));
            if is_replaced {
                entry["replaced"] = true.into();
            }
            write(entry)?;
        }
        after = last.id;
    }
    let tasks =
        store.read(|db| viewer.map_or_else(|| store::tasks::list(db), |viewer| later::tasks_seen_by(db, viewer)))?;
    for task in tasks.iter().filter(|task| person.is(&task.identity)) {
        write(
            json!({"type": "task", "id": task.id, "kind": task.kind, "text": task.text, "cron": task.cron, "zone": task.zone, "next": task.next}),
        )?;
    }
    for identity in &theirs.identities {
        for entry in store.read(|db| store::entries::written_by(db, identity))? {
            let list = store.read(|db| store::lists::get(db, entry.list))?;
            if let Some(list) = list.filter(|list| viewer.is_none_or(|viewer| list.is_seen_by(viewer))) {
                write(
                    json!({"type": "entry", "id": entry.id, "list": list.name, "text": entry.text, "time": entry.time, "done": entry.done}),
                )?;
            }
        }
    }
    let (labels, all_labels) =
        store.read(|db| Ok((files::labels(db, &workspace, &theirs)?, store::file_labels::all(db)?)))?;
    let hidden = all_labels
        .iter()
        .filter(|(_, label)| viewer.zip(label.private_to).is_some_and(|(viewer, said)| !viewer.sees(said)));
    let hidden: Vec<_> = hidden.map(|(path, _)| workspace.join(path)).collect();
    for path in files::paths(&workspace, &theirs, &labels) {
        let is_file = path.symlink_metadata().is_ok_and(|about| about.is_file());
        if is_file && !is_under(&path, &hidden) && !path.to_string_lossy().ends_with(EXPORT_NAME) {
            write(file_entry(&workspace, &path)?)?;
        }
    }
    Ok(())
}

fn file_entry(workspace: &Path, path: &Path) -> Result<Value> {
    let mut entry = json!({"type": "file", "path": path.strip_prefix(workspace).unwrap_or(path).to_string_lossy()});
    let mut bytes = Vec::new();
    if let Some(file) = confined::open_file(path)? {
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    }
    match String::from_utf8(bytes) {
        _ if path.metadata()?.len() > MAX_FILE_BYTES => entry["left_out"] = true.into(),
        Ok(text) => entry["content"] = text.into(),
        Err(error) => entry["base64"] = base64::engine::general_purpose::STANDARD.encode(error.as_bytes()).into(),
    }
    Ok(entry)
}

/// `/export`: one file for the person's direct room. A file of theirs that does not fit is only named.
pub(crate) async fn own_export(installation: &Arc<Installation>, context: &TurnContext) -> Result<Content> {
    let (person, room, mut viewer) = (context.person.clone(), context.room.clone(), context.viewer.clone());
    if room.address.channel().is_none() && !context.policy.row(person.circle).has_tool("read") {
        return Ok(Content::Plain(Phrase::ExportNotHere.text(person.language())));
    }
    let groups = installation.store.read(store::rooms::groups)?;
    let said = groups.iter().flat_map(|group| Circle::ALL.map(|privacy| Provenance { privacy, ..group.provenance() }));
    rooms::confirm_membership(installation, &mut viewer, said.collect::<Vec<_>>()).await?;
    background::blocking(installation, move |installation| {
        let mut lines = String::new();
        export(installation, &person, Some(&viewer), &mut |entry| {
            let mut line = format!("{entry}\n");
            if lines.len() + line.len() > MAX_SENT_BYTES && entry["type"] == "file" {
                line = format!("{}\n", json!({"type": "file", "path": entry["path"], "left_out": true}));
            }
            ensure!(lines.len() + line.len() <= MAX_SENT_BYTES, Phrase::ExportTooBig.text(person.language()));
            lines += &line;
            Ok(())
        })?;
        if lines.is_empty() {
            Ok(Content::Plain(Phrase::NothingToExport.text(person.language())))
        } else if room.address.channel().is_some() {
            rooms::exact_file(installation, EXPORT_NAME, lines.as_bytes())
        } else {
            // It holds forwards and pages too.
            let authorship = person.authorship().and(&Authorship::outsiders());
            Ok(rooms::keep_for(installation, &room, room.provenance(), &authorship, EXPORT_NAME, lines.as_bytes())?.1)
        }
    })
    .await
}
