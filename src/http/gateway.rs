//! The OpenAI-style gateway. The messages sent are the conversation, and all of them are only the caller's text.

use super::conversation;
use super::problem::Problem;
use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{Path, RawQuery, State};
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use circlet_core::ids::TurnId;
use circlet_core::person::Person;
use circlet_harness::channel::Inbound;
use circlet_harness::engine::Engine;
use circlet_harness::progress::{Ending, Outcome, Progress};
use circlet_harness::rooms::RoomError;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use std::sync::Arc;

const MODEL: &str = "circlet";

pub async fn models() -> Json<Value> {
    Json(json!({"object": "list", "data": [model().await.0]}))
}

/// Any name is this one, as it is in a request.
pub async fn model() -> Json<Value> {
    Json(json!({"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}))
}

pub async fn follow_up(
    State(engine): State<Arc<Engine>>,
    Extension(agent): Extension<Person>,
    Path(id): Path<String>,
) -> Result<Json<Value>, Problem> {
    let missing = || Problem::new(StatusCode::NOT_FOUND, RoomError::NoSuchRequest.to_string());
    let (state, text) = match engine.rooms.follow_up(&agent.identity, id.parse().map_err(|_| missing())?) {
        Err(RoomError::NoSuchRequest) => return Err(missing()),
        found => found.map_err(anyhow::Error::from)?,
    };
    Ok(Json(json!({"request_id": id, "state": state, "text": text})))
}

pub async fn complete(
    State(engine): State<Arc<Engine>>,
    Extension(agent): Extension<Person>,
    RawQuery(query): RawQuery,
    body: Bytes,
) -> Result<Response, Problem> {
    let (body, input) = conversation::read(&body)?;
    let mut progress = engine.intake.request(Inbound::direct(&agent.identity, input))??;
    let wants_events =
        query.is_some_and(|query| query.split('&').any(|pair| matches!(pair, "events=1" | "events=true")));
    let mut reply = Reply {
        created: engine.clock.now().seconds(),
        engine,
        turn: TurnId(0),
        sent: String::new(),
        sent_before: Vec::new(),
        wants_events,
        wants_usage: body["stream_options"]["include_usage"] == true,
    };
    loop {
        match progress.recv().await.ok_or_else(|| anyhow::anyhow!("the turn was interrupted"))? {
            // Until the turn starts, a refusal can still be a status code.
            started @ Progress::Started(_) if body["stream"] == true => {
                let rest = stream::poll_fn(move |context| progress.poll_recv(context));
                let events =
                    stream::iter([started]).chain(rest).flat_map(move |progress| stream::iter(reply.events(progress)));
                return Ok(Sse::new(events.map(Ok::<_, std::convert::Infallible>))
                    .keep_alive(KeepAlive::default())
                    .into_response());
            }
            Progress::Started(turn) => reply.turn = turn,
            Progress::Ended(outcome) => {
                let choice = json!({
                    "index": 0,
                    "message": {"role": "assistant", "content": answer(outcome)?},
                    "finish_reason": "stop",
                });
                return Ok(Json(reply.object("chat.completion", json!([choice]), true)).into_response());
            }
            _ => {}
        }
    }
}

fn answer(Outcome { turn, ending, text }: Outcome) -> Result<String, Problem> {
    match ending {
        Ending::Answered | Ending::CallFailed => Ok(text),
        Ending::Parked(_) => Ok(format!("{text} Follow up at /v1/requests/{}.", turn.unwrap_or_default())),
        Ending::OverBudget(wait) => Err(Problem::later(text, wait)),
        Ending::Failed => Err(Problem::new(StatusCode::BAD_GATEWAY, text)),
        Ending::Overflowed => {
            Err(Problem { code: Some("context_length_exceeded"), ..Problem::new(StatusCode::BAD_REQUEST, text) })
        }
        Ending::Stopped => Err(Problem::new(StatusCode::FORBIDDEN, text)),
    }
}

struct Reply {
    engine: Arc<Engine>,
    turn: TurnId,
    created: i64,
    /// Of the model's present message.
    sent: String,
    /// Its earlier messages, which the turn's answer may begin with.
    sent_before: Vec<String>,
    wants_events: bool,
    wants_usage: bool,
}

impl Reply {
    fn usage(&self) -> Value {
        let (input, output) =
            self.engine.reports.turn(self.turn).map_or((0, 0), |turn| (turn.input_tokens, turn.output_tokens));
        json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output})
    }

    fn object(&self, kind: &str, choices: Value, with_usage: bool) -> Value {
        let id = self.turn.to_string();
        let usage = with_usage.then(|| self.usage());
        json!({
            "id": format!("chatcmpl-{id}"),
            "request_id": id,
            "object": kind,
            "created": self.created,
            "model": MODEL,
            "choices": choices,
            "usage": usage,
        })
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Event {
        Event::default().data(
            self.object(
                "chat.completion.chunk",
                json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]),
                false,
            )
            .to_string(),
        )
    }

    fn named(&self, name: &str, mut data: Value) -> Event {
        (data["type"], data["request_id"]) = (name.into(), self.turn.to_string().into());
        Event::default().event(name).data(data.to_string())
    }

    /// What `text` adds. A text that does not go on from the last one is the model's next message.
    fn more(&mut self, text: &str) -> Option<Event> {
        let text = self.sent_before.iter().fold(text, |rest, sent| {
            let after = rest.strip_prefix(sent.as_str());
            after
                .and_then(|after| after.strip_prefix("\n\n").or(after.is_empty().then_some(&*self.sent)))
                .unwrap_or(rest)
        });
        let text = text.to_owned();
        let added = text.strip_prefix(&self.sent).map(String::from).unwrap_or_else(|| {
            self.sent_before.push(self.sent.clone());
            format!("\n\n{text}")
        });
        self.sent = text;
        (!added.is_empty()).then(|| {
            if self.wants_events {
                self.named("response.delta", json!({"text": added}))
            } else {
                self.chunk(json!({"content": added}), None)
            }
        })
    }

    fn events(&mut self, progress: Progress) -> Vec<Event> {
        let done = || Event::default().data("[DONE]");
        match progress {
            Progress::Started(turn) => {
                self.turn = turn;
                vec![if self.wants_events {
                    self.named("response.started", json!({}))
                } else {
                    self.chunk(json!({"role": "assistant", "content": ""}), None)
                }]
            }
            Progress::Text(text) => self.more(&text).into_iter().collect(),
            Progress::Tool { tool, about } if self.wants_events => {
                vec![self.named("tool.delta", json!({"tool": tool, "status": "running", "about": about}))]
            }
            Progress::Refused { tool, rule } if self.wants_events => {
                vec![self.named("tool.delta", json!({"tool": tool, "status": "refused", "rule": rule}))]
            }
            Progress::Ended(outcome) => match answer(outcome) {
                Ok(text) if self.wants_events => self
                    .more(&text)
                    .into_iter()
                    .chain([self.named("response.final", json!({"text": text, "usage": self.usage()}))])
                    .collect(),
                Err(problem) if self.wants_events => {
                    vec![self.named("response.final", problem.body())]
                }
                Ok(text) => {
                    let usage = self.wants_usage.then(|| {
                        Event::default().data(self.object("chat.completion.chunk", json!([]), true).to_string())
                    });
                    self.more(&text)
                        .into_iter()
                        .chain([self.chunk(json!({}), Some("stop"))])
                        .chain(usage)
                        .chain([done()])
                        .collect()
                }
                Err(problem) => {
                    vec![Event::default().data(problem.body().to_string()), done()]
                }
            },
            Progress::Tool { .. }
            | Progress::Returned { .. }
            | Progress::Refused { .. }
            | Progress::Compacted { .. }
            | Progress::Note(_) => Vec::new(),
        }
    }
}
