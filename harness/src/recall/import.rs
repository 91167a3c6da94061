//! Reads records from JSON Lines, a Telegram Desktop export or a folder of Markdown. All go in, or none.

use super::documents::passages;
use crate::store::{Db, Draft, RecordId, Role, RoomId};
use crate::time::Moment;
use crate::visibility::{Kind, Provenance};
use crate::{Address, Circle, Engine, Identity, mask, text};
use anyhow::{Context, Result, bail, ensure};
use chrono_tz::Tz;
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::path::Path;

const NOTE_BYTES: usize = 900;

#[derive(Debug, PartialEq)]
pub struct Item {
    /// Items of one thread are one conversation.
    pub thread: String,
    pub source_id: Option<String>,
    pub time: Option<Moment>,
    pub author: String,
    pub text: String,
    pub voice: Voice,
    pub form: Form,
}

/// What else than an identical item makes it a repeat.
#[derive(Debug, PartialEq)]
pub enum Form {
    Message,
    /// Part of a file that may have grown since. Its lines that are known already are left out.
    Passage,
    /// From `memory export`, where it had this id. It may be coming back to the same store.
    Exported(RecordId),
}

/// Whose words an item holds.
#[derive(Debug, PartialEq)]
pub enum Voice {
    Importer,
    Person(Identity),
    Unknown,
}

pub fn read(path: &Path, zone: Tz) -> Result<Vec<Item>> {
    let is_markdown = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    if path.join("result.json").is_file() {
        return read(&path.join("result.json"), zone);
    }
    if path.is_dir() || is_markdown {
        return markdown(path, zone);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    parse(&text::read_file(path)?, &name, zone).with_context(|| format!("{} was not imported", path.display()))
}

pub(super) fn parse(content: &str, name: &str, zone: Tz) -> Result<Vec<Item>> {
    match serde_json::from_str::<Value>(content) {
        Ok(export) if export["messages"].is_array() || export["chats"].is_object() => return telegram(&export, zone),
        Ok(Value::Array(rows)) => {
            return rows
                .iter()
                .zip(1..)
                .map(|(row, number)| row_item(row, name, zone).with_context(|| format!("item {number}")))
                .collect();
        }
        Err(error) if content.trim_start().lines().next().is_some_and(|line| matches!(line.trim(), "{" | "[")) => {
            bail!(error)
        }
        _ => {}
    }
    let lines = content
        .split('\n')
        .map(|line| line.trim_start_matches('\u{feff}').trim())
        .zip(1..)
        .filter(|(line, _)| !line.is_empty());
    let item = |line| {
        row_item(
            &serde_json::from_str(line)
                .map_err(|error| anyhow::anyhow!("it is not JSON, at column {}", error.column()))?,
            name,
            zone,
        )
    };
    lines.map(|(line, number)| item(line).with_context(|| format!("line {number}"))).collect()
}

fn spelled(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or_else(|| value.is_number().then(|| value.to_string()))
}

fn row_item(row: &Value, thread: &str, zone: Tz) -> Result<Item> {
    let fields = row.as_object().context("it is not an object with id, time, author and text")?;
    let field = |name: &str| {
        fields
            .iter()
            .find(|(key, value)| key.trim().eq_ignore_ascii_case(name) && !value.is_null())
            .map(|(_, value)| value)
    };
    let text = field("text").and_then(Value::as_str).context("text is missing, or is not a string")?;
    ensure!(text.len() <= crate::input::MAX_TEXT_BYTES, "text is longer than 256 KiB");
    let time = field("time")
        .filter(|time| time.as_str().is_none_or(|time| !time.trim().is_empty()))
        .map(|time| Moment::parse(&spelled(time).unwrap_or_else(|| time.to_string()), zone))
        .transpose()
        .context("time")?;
    let author = field("author").and_then(spelled).unwrap_or_default().trim().into();
    // An export states each record's influence, which a round trip must not raise.
    let voice = if field("influence").is_some_and(|circle| *circle != 1) { Voice::Unknown } else { Voice::Importer };
    Ok(Item {
        thread: thread.into(),
        source_id: field("source_id").or(field("id")).and_then(spelled),
        time,
        author,
        text: text.into(),
        voice,
        form: field("role")
            .and(field("id"))
            .and_then(Value::as_i64)
            .map_or(Form::Message, |id| Form::Exported(RecordId(id))),
    })
}

fn telegram(export: &Value, zone: Tz) -> Result<Vec<Item>> {
    let listed =
        ["chats", "left_chats"].into_iter().flat_map(|key| export[key]["list"].as_array().into_iter().flatten());
    let mut items = Vec::new();
    for chat in listed.chain([export]) {
        for message in chat["messages"].as_array().into_iter().flatten().filter(|message| message["type"] == "message")
        {
            let piece = |piece: &Value| {
                let link = piece["href"].as_str().map(|href| format!(" ({href})")).unwrap_or_default();
                piece.as_str().or(piece["text"].as_str()).unwrap_or_default().to_owned() + &link
            };
            let pieces =
                message["text_entities"].as_array().filter(|pieces| !pieces.is_empty()).or(message["text"].as_array());
            let text = pieces.map_or_else(|| piece(&message["text"]), |pieces| pieces.iter().map(piece).collect());
            let time =
                spelled(&message["date_unixtime"]).or(spelled(&message["date"])).map(|time| Moment::parse(&time, zone));
            let time = time.transpose().with_context(|| format!("message {}", message["id"]))?;
            let is_own = message.get("forwarded_from").is_none() && message.get("via_bot").is_none();
            let user =
                message["from_id"].as_str().and_then(|id| id.strip_prefix("user")?.parse().ok()).filter(|_| is_own);
            let voice = user.map_or(Voice::Unknown, |id| Voice::Person(Identity::Telegram(id)));
            let author = spelled(&message["from"]).or(spelled(&message["from_id"])).unwrap_or_default();
            items.push(Item {
                thread: format!("telegram-{}", chat["id"]),
                source_id: spelled(&message["id"]),
                time,
                author,
                text,
                voice,
                form: Form::Message,
            });
        }
    }
    Ok(items)
}

fn markdown(root: &Path, zone: Tz) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for entry in ignore::WalkBuilder::new(root).git_ignore(false).sort_by_file_name(Ord::cmp).build() {
        let entry = entry?;
        let path = entry.path();
        let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
        let name = path
            .strip_prefix(root)
            .ok()
            .filter(|name| *name != Path::new(""))
            .unwrap_or(path.file_name().map_or(path, Path::new));
        // Skills are installed, not remembered.
        if !is_file
            || name.starts_with("skills")
            || path.extension().is_none_or(|ending| !ending.eq_ignore_ascii_case("md"))
        {
            continue;
        }
        let dated = path.file_stem().and_then(|stem| Moment::parse(stem.to_str()?.get(..10)?, zone).ok());
        for text in passages(&text::read_file(path)?, NOTE_BYTES) {
            let thread = name.display().to_string();
            items.push(Item {
                source_id: Some(thread.clone()),
                thread,
                time: dated,
                author: String::new(),
                text,
                voice: Voice::Importer,
                form: Form::Passage,
            });
        }
    }
    ensure!(!items.is_empty(), "{} holds no Markdown", root.display());
    Ok(items)
}

fn known_lines(db: &Db, room: RoomId, circle: Circle) -> Result<HashSet<String>> {
    let records = db.records_with_role(room, Role::Imported, RecordId(0))?;
    let lines = records.iter().filter(|record| record.privacy == circle).flat_map(|record| record.text.lines());
    Ok(lines.map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect())
}

impl Engine {
    /// Returns how many were new. They are the owner's alone unless they are published to a circle.
    pub fn import(&self, items: Vec<Item>, published_to: Option<Circle>, mut report: impl FnMut()) -> Result<usize> {
        let (circle, kind) = published_to.map_or((Circle::Owner, Kind::Direct), |circle| (circle, Kind::Published));
        self.store.write(|db| {
            let mut added = 0;
            let mut rooms = HashMap::new();
            let mut repeats = HashMap::new();
            for Item { thread, source_id, time, author, mut text, voice, form } in
                items.into_iter().inspect(|_| report()).filter(|item| !item.text.trim().is_empty())
            {
                let likeness = text::sha256(serde_json::json!([source_id, time, author, text, circle]).to_string());
                // Someone may well say "ok" twice; only a second import of it is a repeat.
                let nth = *repeats
                    .entry(likeness.clone())
                    .and_modify(|count| *count += usize::from(source_id.is_none()))
                    .or_insert(0);
                let fingerprint = format!("{}-{nth}", &likeness[..32]);
                if db.has_fingerprint(&fingerprint)? {
                    continue;
                }
                if !rooms.contains_key(&thread) {
                    let room = db.room_at(&Address::Archive(format!("import/{thread}")))?;
                    let known = if form == Form::Passage { known_lines(db, room.id, circle)? } else { HashSet::new() };
                    rooms.insert(thread.clone(), (room, known));
                }
                let (room, known) = &rooms[&thread];
                text = mask::secrets(&text).into_owned();
                let is_repeat = match form {
                    Form::Message => false,
                    Form::Passage => {
                        let is_new = |line: &&str| line.starts_with('#') || !known.contains(line.trim());
                        text = text.lines().filter(is_new).collect::<Vec<_>>().join("\n");
                        text.lines().all(|line| line.trim().is_empty() || known.contains(line.trim()))
                    }
                    Form::Exported(id) => db.record(id)?.is_some_and(|own| {
                        own.text == text && Some(own.time) == time && (published_to.is_none() || own.privacy == circle)
                    }),
                };
                if is_repeat {
                    continue;
                }
                let identity = if let Voice::Person(identity) = &voice { Some(identity.clone()) } else { None };
                let influence = match voice {
                    Voice::Importer => circle,
                    Voice::Person(identity) => db.person(&identity)?.circle,
                    Voice::Unknown => Circle::Others,
                };
                let draft = Draft::new(room, Role::Imported, influence, text, time.unwrap_or(db.now));
                let provenance = Provenance { place: room.place, kind, privacy: circle };
                db.add_record(Draft {
                    provenance,
                    identity,
                    author,
                    source_id,
                    fingerprint: Some(fingerprint),
                    ..draft
                })?;
                added += 1;
            }
            Ok(added)
        })
    }
}
