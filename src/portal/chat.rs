//! The chat page, and the stream that keeps every page fresh.

use super::visitor::Visitor;
use super::{Page, Trouble, markdown, page};
use askama::Template;
use axum::Form;
use axum::body::Body;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Redirect};
use circlet_harness::engine::{Card, Inbound, MAX_UPLOAD_BYTES, Screen, Unadmitted};
use circlet_harness::input::{Attachment, AttachmentSource, Command, Input, Medium, Said};
use circlet_harness::phrases::Language;
use circlet_harness::store::{Record, RecordId, Role};
use circlet_harness::turn::Progress;
use serde::Deserialize;
use tokio::sync::broadcast::error::RecvError;

const PAGE_LENGTH: u32 = 60;

struct Entry {
    record: Record,
    html: String,
    why: Vec<String>,
}

#[derive(Template)]
#[template(path = "chat.html")]
struct Chat {
    visitor: Visitor,
    entries: Vec<Entry>,
    /// Where the page before this one ends, if there is one.
    earlier: Option<RecordId>,
    /// Their own requests, each with whether they may decide it.
    cards: Vec<(Card, bool)>,
    is_at_work: bool,
}

#[derive(Deserialize)]
pub struct Position {
    before: Option<RecordId>,
}

pub async fn page_of(visitor: Visitor, Query(Position { before }): Query<Position>) -> Page {
    let (room, person) = (&visitor.room, &visitor.person);
    let (entries, earlier, cards) = visitor.engine.store.read(|db| {
        let records = db.records_in(
            room.id,
            if before.is_some() { RecordId(0) } else { room.conversation_start },
            before,
            PAGE_LENGTH,
        )?;
        let oldest = records.first().map_or(before.unwrap_or(RecordId(i64::MAX)), |record| record.id);
        let earlier = (!db.records_in(room.id, RecordId(0), Some(oldest), 1)?.is_empty()).then_some(oldest);
        let viewer = visitor.viewer(db)?;
        let entry = |record: Record| {
            let turn = record.turn.filter(|_| matches!(record.role, Role::Reply | Role::TaskResult));
            let why = turn
                .map(|turn| db.route(turn))
                .transpose()?
                .map(|route| route.why(Language::English, true))
                .unwrap_or_default();
            Ok(Entry { html: markdown::render(&record.text), record, why })
        };
        let shown =
            records.into_iter().filter(|record| viewer.sees(record.provenance()) && record.role != Role::Summary);
        let own = db
            .pending_approvals()?
            .into_iter()
            .filter(|approval| approval.identity == person.identity && approval.room == room.id);
        let cards =
            own.map(|approval| Ok((db.card(&approval, Language::English)?, approval.may_be_decided_by(person))));
        Ok((shown.map(entry).collect::<anyhow::Result<_>>()?, earlier, cards.collect::<anyhow::Result<_>>()?))
    })?;
    page(Chat { is_at_work: visitor.engine.is_at_work(room.id), visitor, entries, earlier, cards })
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
    let attachments: Vec<_> = files.lines().take(10).map(attachment).collect::<Option<_>>().ok_or(Trouble::NotFound)?;
    if !text.trim().is_empty() || !attachments.is_empty() {
        let said = Said { attachments, is_awaited: true, ..Said::text(text.trim().replace("\r\n", "\n")) };
        let input = Command::parse(&text).map_or(Input::Request(said), Input::Command);
        let refused =
            |refusal: Unadmitted| Trouble::Refused(crate::http::Problem::from(refusal).status, refusal.to_string());
        engine
            .store
            .write(|db| {
                engine.admit(db, Inbound { room: room.address.clone(), ..Inbound::direct(&person.identity, input) })
            })?
            .map_err(refused)?;
        engine.sync().await?;
    }
    Ok(Redirect::to("/").into_response())
}

pub async fn stop(Visitor { engine, person, room, .. }: Visitor) -> Page {
    engine.store.write(|db| engine.stop(db, room.id, &person))?;
    Ok(Redirect::to("/").into_response())
}

#[derive(Deserialize)]
pub struct FileName {
    name: String,
}

/// Answers with the file's path. It is open to those who could have it read.
pub async fn upload(visitor: Visitor, Query(FileName { name }): Query<FileName>, body: Body) -> Page {
    if !visitor.has_tool("read") {
        return Err(Trouble::NotFound);
    }
    let bytes = crate::http::read_body(body, MAX_UPLOAD_BYTES)
        .await
        .map_err(|problem| Trouble::Refused(problem.status, problem.message))?;
    let Visitor { engine, person, room, .. } = visitor;
    let path = engine
        .blocking(move |engine| engine.save_in_inbox(&room, room.provenance(), person.circle, &name, &bytes))
        .await?;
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
