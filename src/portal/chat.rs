//! The chat page, and what is sent from it.

use super::approvals::ShownCard;
use super::markdown;
use super::page::{Page, PageError, id_in, page};
use super::visitor::{Owner, Visitor};
use crate::http;
use anyhow::Result;
use askama::Template;
use axum::Form;
use axum::body::Body;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use circlet_core::chat_command::{ChatCommand, CommandName};
use circlet_core::ids::{RecordId, RelayId};
use circlet_core::input::{Attachment, AttachmentSource, Input, MAX_UPLOAD_BYTES, Medium, Said};
use circlet_core::phrases::PortalPhrase;
use circlet_core::record::{Record, Role};
use circlet_harness::channel::Inbound;
use circlet_harness::first_steps::FirstSteps;
use circlet_harness::lists::ListView;
use circlet_harness::rooms::{ConversationPage, Presentation};
use circlet_harness::{background, random};
use serde::Deserialize;
use std::collections::HashSet;

const PAGE_LENGTH: u32 = 60;
const MAX_ATTACHMENTS: usize = 10;

struct ChatEntry {
    record: Record,
    shown: Presentation,
    list: Option<ListView>,
    why: Vec<String>,
}

#[derive(Template)]
#[template(path = "chat.html")]
struct ChatPage {
    visitor: Visitor,
    entries: Vec<ChatEntry>,
    /// Where the page before this one ends, if there is one.
    earlier: Option<RecordId>,
    waiting: Vec<Said>,
    cards: Vec<ShownCard>,
    is_at_work: bool,
    /// Who can recall this chat.
    readers: String,
    first_steps: Option<FirstSteps>,
}

impl ChatPage {
    /// With the identity, since anyone can take any name.
    fn sender(&self, record: &Record) -> String {
        record.identity.as_ref().map_or(record.author.clone(), |identity| format!("{} ({identity})", record.author))
    }
}

#[derive(Deserialize)]
pub struct ChatPosition {
    before: Option<RecordId>,
}

/// A list stands only where it was last shown.
async fn entries(visitor: &Visitor, records: Vec<Record>) -> Result<Vec<ChatEntry>> {
    let (engine, mut lists, mut entries) = (&visitor.engine, HashSet::new(), Vec::new());
    for record in records.into_iter().rev() {
        let shown = engine.rooms.presentation(&record)?;
        let list = match shown.list.filter(|list| lists.insert(*list)) {
            Some(list) => engine.lists.view(&visitor.person, list).await?,
            None => None,
        };
        let why = match (record.role, record.turn) {
            (Role::Reply | Role::TaskResult, Some(turn)) => engine.reports.route(turn)?.why(visitor.language, true),
            _ => Vec::new(),
        };
        if list.is_some() == shown.list.is_some() {
            entries.push(ChatEntry { record, shown, list, why });
        }
    }
    entries.reverse();
    Ok(entries)
}

/// The requests of this chat, and those from the visitor's other chats that are theirs to confirm.
fn own_cards(visitor: &Visitor) -> Result<Vec<ShownCard>> {
    let (person, mut requests) = (&visitor.person, visitor.engine.requests.pending()?);
    requests.retain(|request| request.is_own_card_in(visitor.room.id, person));
    requests.iter().map(|request| ShownCard::new(visitor, request)).collect()
}

pub async fn page_of(visitor: Visitor, Query(ChatPosition { before }): Query<ChatPosition>) -> Page {
    let Visitor { engine, person, room, .. } = &visitor;
    // A message moves from the queue to the records. Read in this order, it is never missing from both.
    let waiting = if before.is_none() { engine.rooms.waiting_in(room.id)? } else { Vec::new() };
    let is_at_work = engine.intake.is_at_work(room.id) || !waiting.is_empty();
    let ConversationPage { records, earlier } =
        engine.rooms.conversation(room, &visitor.viewer()?, before, PAGE_LENGTH)?;
    if visitor.is_looking() && before.is_none() {
        let last = records.last().map_or(room.conversation_start, |last| last.id);
        // The page is of use even while the store cannot be written.
        engine.rooms.note_read(room.id, last).unwrap_or_else(|error| tracing::warn!("{error:#}"));
    }
    page(ChatPage {
        entries: entries(&visitor, records).await?,
        cards: own_cards(&visitor)?,
        readers: visitor.readers(&engine.rooms.readership(person, room.provenance())?),
        first_steps: if person.is_owner() { engine.reports.first_steps()? } else { None },
        visitor,
        earlier,
        waiting,
        is_at_work,
    })
}

async fn hand_in(visitor: &Visitor, input: Input) -> Result<()> {
    let Visitor { engine, person, room, .. } = visitor;
    // From now on code answers them in their browser's language, unless it knows theirs.
    let language = person.language.is_none().then_some(visitor.language);
    let inbound = Inbound { room: room.address.clone(), language, ..Inbound::direct(&person.identity, input) };
    engine.intake.hand_in(inbound).await??;
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Composed {
    text: String,
    /// Paths from [`upload`], one a line.
    files: String,
}

pub async fn send(visitor: Visitor, Form(Composed { text, files }): Form<Composed>) -> Page {
    let attachment = |path: &str| {
        let name =
            path.strip_prefix(&visitor.room.inbox_folder())?.strip_prefix('/').filter(|name| !name.contains('/'))?;
        let is_picture = mime_guess::from_path(name)
            .first_raw()
            .is_some_and(|kind| ["image/jpeg", "image/png", "image/gif", "image/webp"].contains(&kind));
        let medium = if is_picture { Medium::Picture } else { Medium::Document };
        Some(Attachment { medium, name: name.into(), source: AttachmentSource::Saved(path.into()), size: None })
    };
    let attachments: Vec<_> = files.lines().map(attachment).collect::<Option<_>>().ok_or(PageError::NotFound)?;
    if attachments.len() > MAX_ATTACHMENTS {
        return Err(PageError::bad(PortalPhrase::new("too-many-files").with("limit", MAX_ATTACHMENTS)));
    }
    if !text.trim().is_empty() || !attachments.is_empty() {
        let said = Said { attachments, is_awaited: true, ..Said::text(text.trim().replace("\r\n", "\n")) };
        hand_in(&visitor, ChatCommand::parse(&said.text).map_or(Input::Request(said), Input::Command)).await?;
    }
    Ok(Redirect::to("/").into_response())
}

#[derive(Deserialize)]
pub struct Answer {
    relay: String,
    text: String,
}

/// Sends the visitor's own words back to whoever wrote to them.
pub async fn reply(visitor: Visitor, Form(Answer { relay, text }): Form<Answer>) -> Page {
    let argument = format!("{} {}", id_in::<RelayId>(&relay)?, text.replace("\r\n", "\n"));
    hand_in(&visitor, Input::Command(ChatCommand::new(CommandName::Reply, argument))).await?;
    visitor.done("reply-is-on-its-way", "/")
}

pub async fn stop(Visitor { engine, person, room, .. }: Visitor) -> Page {
    engine.intake.stop(room.id, &person)?;
    Ok(Redirect::to("/").into_response())
}

pub async fn put_first_steps_away(Owner(visitor): Owner) -> Page {
    visitor.engine.reports.put_first_steps_away(&visitor.person)?;
    Ok(Redirect::to("/").into_response())
}

#[derive(Deserialize)]
pub struct FileName {
    name: String,
}

/// Saves an upload and answers with its path. Only those whose files the room takes may upload.
pub async fn upload(visitor: Visitor, Query(FileName { name }): Query<FileName>, body: Body) -> Page {
    if !visitor.engine.rooms.takes_files_from(&visitor.person) {
        return Err(PageError::NotFound);
    }
    let bytes = http::read_body(body, MAX_UPLOAD_BYTES).await.map_err(|problem| {
        let key = if problem.status == StatusCode::PAYLOAD_TOO_LARGE { "too-big" } else { "not-whole" };
        PageError::Refused(problem.status, PortalPhrase::new(key).into())
    })?;
    let Visitor { engine, person, room, .. } = visitor;
    let path =
        background::blocking(&engine.rooms, move |rooms| Ok(rooms.hand_in(&room, &person, &name, &bytes)?)).await?;
    Ok((StatusCode::CREATED, path).into_response())
}
