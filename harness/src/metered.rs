//! Every model call is made and billed here, and held against the day's budgets.

use crate::installation::Installation;
use crate::{posts, store};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::message::{Answer, Message};
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::policy::Policy;
use circlet_core::time::Moment;
use circlet_models::{Caller, Fault, FaultKind, Model, ModelRequest, Models, TextListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How many fallbacks of fallbacks are tried.
const MAX_FALLBACKS: usize = 3;

pub(crate) struct Billing {
    pub identity: Identity,
    pub circle: Circle,
    pub turn: Option<TurnId>,
}

/// A daily budget that is used up, and what to tell the person.
pub(crate) struct Spent {
    pub text: String,
    pub resets_in: Duration,
    /// The person has not been told yet today.
    pub is_news: bool,
}

/// Calls a fallback, without the tools and pictures that only the first model was meant to get.
async fn call_fallback(
    model: &Model,
    caller: &Caller,
    request: &ModelRequest<'_>,
    listener: TextListener<'_>,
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
    model.call(caller, &ModelRequest { messages: &messages, tools: &tools, ..*request }, listener).await
}

/// The installation's models, behind its budgets.
pub struct MeteredModels {
    pub(crate) installation: Arc<Installation>,
    pub(crate) models: Arc<Models>,
}

impl MeteredModels {
    /// The model of this name under `[models]`, or else the default model.
    pub async fn get(&self, name: Option<&str>) -> Arc<Model> {
        self.models.get(name, &self.installation.config).await
    }

    /// Calls the model, or its fallbacks if it fails, and bills the answer. The outer error is the store's, and the
    /// inner one the last model's.
    pub(crate) async fn ask(
        &self,
        model: &Arc<Model>,
        billing: &Billing,
        request: &ModelRequest<'_>,
        listener: TextListener<'_>,
    ) -> Result<Result<Answer, Fault>> {
        let caller = Caller { identity: billing.identity.clone(), circle: billing.circle };
        let began = Instant::now();
        let mut tried = vec![model.clone()];
        let (model, answer) = loop {
            let model = tried[tried.len() - 1].clone();
            let outcome = match tried.len() {
                1 => model.call(&caller, request, listener).await,
                _ => call_fallback(&model, &caller, request, listener).await,
            };
            let fault = match outcome {
                Ok(answer) => break (model, answer),
                Err(fault) => fault,
            };
            // An overflowing context goes back to the caller, who can shorten it.
            if matches!(fault.kind, FaultKind::Overflow(_)) {
                return Ok(Err(fault));
            }
            let Some(name) = model.config.fallback.as_deref() else { return Ok(Err(fault)) };
            let next = self.get(Some(name)).await;
            if tried.len() > MAX_FALLBACKS || tried.iter().any(|known| Arc::ptr_eq(known, &next)) {
                return Ok(Err(fault));
            }
            tracing::warn!("{} failed, so {} takes over: {fault}", model.config.name, next.config.name);
            tried.push(next);
        };
        let usage = answer.usage;
        let cost = model.cost(answer.usage);
        let millis = began.elapsed().as_millis() as i64;
        self.installation.store.write(|db| {
            if let Some(turn) = &billing.turn {
                store::turns::note_model_call(db, *turn, &model.config.name, millis, usage, cost)?;
            }
            store::usage::add(db, self.installation.today(), &billing.identity, billing.circle, usage, cost)
        })?;
        Ok(Ok(answer))
    }

    /// Whether the person's or their circle's budget for today is used up. The owners are told the first time that it
    /// is.
    pub(crate) fn spent_budget(&self, person: &Person, policy: &Policy) -> Result<Option<Spent>> {
        let row = policy.row(person.circle);
        if row.tokens_per_day.is_none() && row.circle_tokens_per_day.is_none() {
            return Ok(None);
        }
        let today = self.installation.today();
        let whose = self.installation.store.read(|db| {
            if let Some(limit) = row.circle_tokens_per_day
                && store::usage::tokens_of_circle(db, today, person.circle)? >= limit
            {
                return Ok(Some(person.circle.to_string()));
            }
            if let Some(limit) = row.tokens_per_day
                && store::usage::tokens_of_person(db, today, person)? >= limit
            {
                return Ok(Some(person.key().to_string()));
            }
            Ok(None)
        })?;
        let Some(whose) = whose else { return Ok(None) };
        let resets = Moment::start_of_day(today + chrono::Days::new(1), self.installation.config.timezone);
        let zone = person.zone(self.installation.config.timezone);
        self.installation.store.write(|db| {
            if !person.is_owner() && store::meta::first_time(db, &format!("budget of {whose}"), resets)? {
                posts::tell_owners(db, Phrase::BudgetSpentBy, &[&whose])?;
            }
            let text = Phrase::BudgetSpent.with(person.language(), &[&resets.to_minute(zone), &zone]);
            Ok(Some(Spent {
                text,
                resets_in: resets.since(db.now),
                is_news: store::meta::first_time(db, &format!("budget told {}", person.identity), resets)?,
            }))
        })
    }
}
