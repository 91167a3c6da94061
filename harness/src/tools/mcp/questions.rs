//! Puts a server's questions to the person whose turn called it. The model neither words them nor answers them.

use super::form::Field;
use crate::context::TurnContext;
use crate::tools::call::CallContext;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::address::Address;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::post::Content;
use circlet_core::text;
use circlet_core::time::MINUTE;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;
use tokio::sync::oneshot;

/// The room's other messages wait meanwhile.
const PATIENCE: Duration = MINUTE.saturating_mul(5);
const MAX_QUESTIONS: usize = 5;
const MAX_FIELDS: usize = 12;
/// Typed in place of an answer.
const PASS: &str = "-";

#[derive(Default)]
pub(crate) struct Questions {
    /// A room has one turn at work, and so one question at most.
    open: Mutex<HashMap<RoomId, Open>>,
}

struct Open {
    asked: Identity,
    field: Field,
    reply: oneshot::Sender<Option<Value>>,
}

pub(super) fn can_ask(turn: &TurnContext) -> bool {
    matches!(turn.room.address, Address::Chat(_) | Address::Portal(_)) || turn.session.is_some()
}

impl Questions {
    /// The responses to a result's `inputRequests`.
    pub(super) async fn put(
        &self,
        context: &CallContext<'_>,
        server: &str,
        requests: &Value,
    ) -> Result<BTreeMap<String, Value>> {
        let mut responses = BTreeMap::new();
        for (key, request) in requests.as_object().into_iter().flatten() {
            let params = &request["params"];
            let is_form = request["method"] == "elicitation/create" && params["mode"] != "url";
            ensure!(is_form, "{server} asks for something other than answers to a form, which circlet does not give");
            ensure!(can_ask(context.turn), "{server} has a question, and there is no person here to answer it");
            ensure!(responses.len() < MAX_QUESTIONS, "{server} asks more than {MAX_QUESTIONS} questions at once");
            responses.insert(key.clone(), self.fill_in(context, server, params).await?);
        }
        Ok(responses)
    }

    async fn fill_in(&self, context: &CallContext<'_>, server: &str, params: &Value) -> Result<Value> {
        let message = text::excerpt(params["message"].as_str().unwrap_or_default(), 1500);
        let (fields, mut content) = (Field::all_of(&params["requestedSchema"]), Map::new());
        ensure!(fields.len() <= MAX_FIELDS, "{server} asks for more than {MAX_FIELDS} things at once");
        let declined = json!({"action": "decline"});
        if fields.is_empty() && self.ask(context, server, &message, &Field::consent()).await? != Some(true.into()) {
            return Ok(declined);
        }
        for field in fields {
            match self.ask(context, server, &message, &field).await? {
                Some(value) => drop(content.insert(field.name, value)),
                None if field.is_required => return Ok(declined),
                None => {}
            }
        }
        Ok(json!({"action": "accept", "content": content}))
    }

    /// `None` when the person passes.
    async fn ask(
        &self,
        context: &CallContext<'_>,
        server: &str,
        message: &str,
        field: &Field,
    ) -> Result<Option<Value>> {
        let TurnContext { person, room, session, .. } = context.turn;
        let question = text::reveal(&format!("{message}\n{}", field.label())).to_string();
        if let Some(session) = session {
            loop {
                let words = session.confirmer.relay(server, &question).await;
                match words.as_deref().map(str::trim) {
                    None => bail!("{server} has a question, and there is no person here to answer it"),
                    Some("" | PASS) => return Ok(None),
                    Some(words) if let Some(value) = field.read(words) => return Ok(Some(value)),
                    Some(_) => {}
                }
            }
        }
        let (reply, answer) = oneshot::channel();
        self.open.lock().insert(room.id, Open { asked: person.identity.clone(), field: field.clone(), reply });
        // The server's words come last, so that none can pass for code's.
        let told = format!("{}\n\n{question}", Phrase::ServerAsks.with(person.language(), &[&server]));
        context.installation.store.write(|db| context.post(db, Content::Plain(told)))?;
        let answer = tokio::time::timeout(PATIENCE, answer).await;
        self.open.lock().remove(&room.id);
        answer
            .ok()
            .and_then(Result::ok)
            .with_context(|| format!("the person did not answer the question from {server}"))
    }

    /// `/answer WORDS`. Returns what to tell the person, unless it was taken.
    pub fn answer(&self, room: RoomId, person: &Person, words: &str) -> Option<Phrase> {
        let mut open = self.open.lock();
        let Some(question) =
            open.get(&room).filter(|question| person.is(&question.asked) && !question.reply.is_closed())
        else {
            return Some(Phrase::NoOpenQuestion);
        };
        let value = if words == PASS { None } else { question.field.read(words) };
        if value.is_none() && words != PASS {
            return Some(Phrase::AnswerDoesNotFit);
        }
        open.remove(&room)?.reply.send(value).err().map(|_| Phrase::NoOpenQuestion)
    }
}
