//! Every model call is made and billed here, and held against the day's budgets.

use super::Engine;
use crate::model::{Answer, Caller, Fault, FaultKind, Listener, Message, Model, Request};
use crate::phrases::Phrase;
use crate::policy::Policy;
use crate::store::{Person, TurnId};
use crate::time::Moment;
use crate::{Circle, Identity};
use anyhow::Result;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How many fallbacks of fallbacks are tried.
const MAX_FALLBACKS: usize = 3;

pub(crate) struct Billing {
    pub identity: Identity,
    pub circle: Circle,
    pub turn: Option<TurnId>,
}

pub(crate) struct Spent {
    pub text: String,
    pub resets_in: Duration,
    /// The person has not been told yet today.
    pub is_news: bool,
}

/// Calls a fallback, without the tools and pictures that only the first model was meant to get.
async fn call_in_its_place(
    model: &Model,
    caller: &Caller,
    request: &Request<'_>,
    listener: Listener<'_>,
) -> Result<Answer, Fault> {
    let tools: Vec<_> = request.tools.iter().filter(|spec| model.is_offered(&spec.name)).cloned().collect();
    let mut messages = request.messages.to_vec();
    for message in &mut messages {
        if let Message::User { text, pictures } = message
            && !pictures.is_empty()
            && !model.sees().await
        {
            pictures.clear();
            *text += "\n[A picture was attached that you cannot see. Say so.]";
        }
    }
    model.call(caller, &Request { messages: &messages, tools: &tools, ..*request }, listener).await
}

impl Engine {
    /// The outer error is the store's.
    pub(crate) async fn ask_model(
        &self,
        model: &Arc<Model>,
        billing: &Billing,
        request: &Request<'_>,
        listener: Listener<'_>,
    ) -> Result<Result<Answer, Fault>> {
        let caller = Caller { identity: billing.identity.clone(), circle: billing.circle };
        let began = Instant::now();
        let mut tried = vec![model.clone()];
        let (model, answer) = loop {
            let model = tried[tried.len() - 1].clone();
            let outcome = match tried.len() {
                1 => model.call(&caller, request, listener).await,
                _ => call_in_its_place(&model, &caller, request, listener).await,
            };
            let fault = match outcome {
                Ok(answer) => break (model, answer),
                Err(fault) => fault,
            };
            let Some(name) = model.config.fallback.as_deref().filter(|_| !matches!(fault.kind, FaultKind::Overflow(_)))
            else {
                return Ok(Err(fault));
            };
            let next = self.model(Some(name)).await;
            if tried.len() > MAX_FALLBACKS || tried.iter().any(|known| Arc::ptr_eq(known, &next)) {
                return Ok(Err(fault));
            }
            tracing::warn!("{} failed, so {} takes over: {fault}", model.config.name, next.config.name);
            tried.push(next);
        };
        let usage = answer.usage;
        let cost = model.cost(answer.usage);
        let millis = began.elapsed().as_millis() as i64;
        self.store.write(|db| {
            if let Some(turn) = &billing.turn {
                db.note_model_call(*turn, &model.config.name, millis, usage, cost)?;
            }
            db.add_usage(self.today(), &billing.identity, billing.circle, usage, cost)
        })?;
        Ok(Ok(answer))
    }

    /// Tells the owners the first time that a budget is found spent.
    pub(crate) fn spent_budget(&self, person: &Person, policy: &Policy) -> Result<Option<Spent>> {
        let row = policy.row(person.circle);
        if row.tokens_per_day.is_none() && row.circle_tokens_per_day.is_none() {
            return Ok(None);
        }
        let today = self.today();
        let whose = self.store.read(|db| {
            Ok(match (row.tokens_per_day, row.circle_tokens_per_day) {
                (_, Some(limit)) if db.tokens_of_circle(today, person.circle)? >= limit => {
                    Some(person.circle.to_string())
                }
                (Some(limit), _) if db.tokens_of_person(today, &person.identity)? >= limit => {
                    Some(person.identity.to_string())
                }
                _ => None,
            })
        })?;
        let Some(whose) = whose else { return Ok(None) };
        let resets = Moment::start_of_day(today + chrono::Days::new(1), self.config.timezone);
        let zone = person.zone(self.config.timezone);
        self.store.write(|db| {
            if !person.is_owner() && db.first_time(&format!("budget of {whose}"), resets)? {
                db.tell_owners(Phrase::BudgetSpentBy, &[&whose])?;
            }
            let text = Phrase::BudgetSpent.with(person.language(), &[&resets.to_minute(zone), &zone]);
            Ok(Some(Spent {
                text,
                resets_in: resets.since(db.now),
                is_news: db.first_time(&format!("budget told {}", person.identity), resets)?,
            }))
        })
    }
}
