//! The stream that keeps a browser's pages fresh.

use super::markdown;
use super::visitor::Visitor;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use circlet_harness::engine::Screen;
use circlet_harness::progress::Progress;
use tokio::sync::broadcast::error::RecvError;

pub async fn stream(visitor: Visitor) -> impl IntoResponse {
    let screens = visitor.engine.screens();
    let events = futures_util::stream::unfold((visitor, screens), async |(visitor, mut screens)| {
        let (name, data) = loop {
            break match screens.recv().await {
                Err(RecvError::Closed) => return None,
                Ok(Screen::Changed(Some(room)) | Screen::Progress(room, _)) if room != visitor.room.id => continue,
                Ok(Screen::Progress(_, Progress::Text(text))) => ("text", markdown::render(&text)),
                Ok(Screen::Progress(_, Progress::Tool { tool, about })) => ("tool", format!("{tool} {about}")),
                Ok(Screen::Progress(_, Progress::Refused { tool, .. })) => {
                    ("tool", visitor.t("was-refused").with("tool", tool).to_string())
                }
                Ok(_) | Err(RecvError::Lagged(_)) => ("changed", String::new()),
            };
        };
        let event = Event::default().event(name).data(serde_json::Value::from(data).to_string());
        visitor.is_unchanged().then(|| (Ok::<_, std::convert::Infallible>(event), (visitor, screens)))
    });
    Sse::new(events).keep_alive(KeepAlive::default())
}
