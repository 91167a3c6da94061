//! The chat page, and the stream that keeps every page fresh.

use super::markdown;
use super::page::{Page, PageError, page};
use super::visitor::Visitor;
use crate::http::{self, Problem};
use askama::Template;
use axum::Form;
use axum::body::Body;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Redirect};
use circlet_core::chat_command::ChatCommand;
use circlet_core::ids::RecordId;
use circlet_core::input::{Attachment, AttachmentSource, Input, MAX_UPLOAD_BYTES, Medium, Said};
use circlet_core::phrases::Language;
use circlet_core::record::{Record, Role};
use circlet_harness::background;
use circlet_harness::cards::RequestCard;
use circlet_harness::channel::Inbound;
use circlet_harness::engine::{Screen, Unadmitted};
use circlet_harness::progress::Progress;
use circlet_harness::rooms::ConversationPage;
use serde::Deserialize;
use tokio::sync::broadcast::error::RecvError;

const PAGE_LENGTH: u32 = 60;

struct ChatEntry {
    record: Record,
    html: String,
    why: Vec<String>,
}

#[derive(Template)]
#[template(path = "chat.html")]
struct ChatPage {
    visitor: Visitor,
    entries: Vec<ChatEntry>,
    /// Where the page before this one ends, if there is one.
    earlier: Option<RecordId>,
    /// The visitor's own requests, each with whether the visitor may decide it.
    cards: Vec<(RequestCard, bool)>,
    is_at_work: bool,
}

#[derive(Deserialize)]
pub struct ChatPosition {
    before: Option<RecordId>,
}

pub async fn page_of(visitor: Visitor, Query(ChatPosition { before }): Query<ChatPosition>) -> Page {
    let Visitor { engine, person, room, .. } = &visitor;
    let ConversationPage { records, earlier } =
        engine.rooms.conversation(room, &visitor.viewer()?, before, PAGE_LENGTH)?;
    let mut entries = Vec::new();
    for record in records {
        let why = match (record.role, record.turn) {
            (Role::Reply | Role::TaskResult, Some(turn)) => engine.reports.route(turn)?.why(Language::English, true),
            _ => Vec::new(),
        };
        entries.push(ChatEntry { html: markdown::render(&record.text), record, why });
    }
    let mut cards = Vec::new();
    for request in engine.requests.pending()? {
        if request.identity == person.identity && request.room == room.id {
            cards.push((engine.requests.card(&request, Language::English)?, request.may_be_decided_by(person)));
        }
    }
    page(ChatPage { is_at_work: engine.intake.is_at_work(room.id), visitor, entries, earlier, cards })
}

#[derive(Deserialize)]
pub struct Composed {
    #[serde(default)]
    text: String,
    /// Paths from [`upload`], one a line.
    #[serde(default)]
    files: String,
}

pub async fn send(
    Visitor { engine, person, room, .. }: Visitor,
    Form(Composed { text, files }): Form<Composed>,
) -> Page {
    let attachment = |path: &str| {
        let name = path.strip_prefix(&room.inbox_folder())?.strip_prefix('/').filter(|name| !name.contains('/'))?;
        let is_picture = mime_guess::from_path(name)
            .first_raw()
            .is_some_and(|kind| ["image/jpeg", "image/png", "image/gif", "image/webp"].contains(&kind));
        let medium = if is_picture { Medium::Picture } else { Medium::Document };
        Some(Attachment { medium, name: name.into(), source: AttachmentSource::Saved(path.into()), size: None })
    };
    let attachments: Vec<_> =
        files.lines().take(10).map(attachment).collect::<Option<_>>().ok_or(PageError::NotFound)?;
    if !text.trim().is_empty() || !attachments.is_empty() {
        let said = Said { attachments, is_awaited: true, ..Said::text(text.trim().replace("\r\n", "\n")) };
        let input = ChatCommand::parse(&text).map_or(Input::Request(said), Input::Command);
        let refused = |refusal: Unadmitted| PageError::Refused(Problem::from(refusal).status, refusal.to_string());
        engine
            .intake
            .hand_in(Inbound { room: room.address.clone(), ..Inbound::direct(&person.identity, input) })
            .await?
            .map_err(refused)?;
    }
    Ok(Redirect::to("/").into_response())
}

pub async fn stop(Visitor { engine, person, room, .. }: Visitor) -> Page {
    engine.intake.stop(room.id, &person)?;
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
    let bytes = http::read_body(body, MAX_UPLOAD_BYTES)
        .await
        .map_err(|problem| PageError::Refused(problem.status, problem.message))?;
    let Visitor { engine, person, room, .. } = visitor;
    let path =
        background::blocking(&engine.rooms, move |rooms| Ok(rooms.hand_in(&room, &person, &name, &bytes)?)).await?;
    Ok((StatusCode::CREATED, path).into_response())
}

pub async fn events(visitor: Visitor) -> impl IntoResponse {
    let screens = visitor.engine.screens();
    let events = futures_util::stream::unfold((visitor, screens), async |(visitor, mut screens)| {
        let (name, data) = loop {
            break match screens.recv().await {
                Err(RecvError::Closed) => return None,
                Ok(Screen::Changed(Some(room)) | Screen::Progress(room, _)) if room != visitor.room.id => continue,
                Ok(Screen::Progress(_, Progress::Text(text))) => ("text", markdown::render(&text)),
                Ok(Screen::Progress(_, Progress::Tool { tool, about })) => ("tool", format!("{tool} {about}")),
                Ok(Screen::Progress(_, Progress::Refused { tool, .. })) => ("tool", format!("{tool} was refused")),
                Ok(_) | Err(RecvError::Lagged(_)) => ("changed", String::new()),
            };
        };
        let event = Event::default().event(name).data(serde_json::Value::from(data).to_string());
        visitor.is_unchanged().then(|| (Ok::<_, std::convert::Infallible>(event), (visitor, screens)))
    });
    Sse::new(events).keep_alive(KeepAlive::default())
}
