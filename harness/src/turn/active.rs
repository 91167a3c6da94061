//! A turn at work, and how it can end.

use super::prompt::Prompt;
use super::services::TurnServices;
use super::{memories, pieces};
use crate::context::TurnContext;
use crate::extensions::{CheckedPlugin, Hook};
use crate::installation::Installation;
use crate::progress::{Ending, Watcher};
use crate::store::{self, Db};
use crate::tools::finder::Offer;
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::circle::Circle;
use circlet_core::ids::TurnId;
use circlet_core::labels::Labels;
use circlet_core::message::{Call, Message, Opaque};
use circlet_core::phrases::Phrase;
use circlet_models::{Fault, FaultKind, Model, ToolDefinition};
use serde_json::{Value, json};
use std::sync::Arc;

pub(crate) struct ActiveTurn {
    pub(super) installation: Arc<Installation>,
    pub(super) services: Arc<TurnServices>,
    pub(super) id: TurnId,
    pub(super) context: TurnContext,
    pub(super) checkpoint: Checkpoint,
    pub(super) prompt: Prompt,
    pub(super) offer: Offer,
    /// What the model is offered at this step.
    pub(super) tools: Vec<Arc<ToolDefinition>>,
    pub(super) model: Arc<Model>,
    /// What an overflow in this turn suggests that the context length is.
    pub(super) guessed_context: usize,
    pub(super) plugins: Vec<CheckedPlugin>,
    pub(super) watcher: Watcher,
    pub(super) first_try: Option<FirstTry>,
}

/// The first try, while a clean retry is on trial.
pub(super) struct FirstTry {
    pub labels: Labels,
    pub checkpoint: Checkpoint,
    pub prompt: Prompt,
    pub watcher: Watcher,
    pub held_up: Call,
}

/// How the loop ended.
pub(super) struct End {
    pub(super) ending: Ending,
    pub(super) text: String,
    pub(super) opaque: Option<Opaque>,
    /// Somebody asked for it to stop.
    pub(super) is_on_request: bool,
    /// What the model's service said of a failure. It is for owners.
    pub(super) fault: Option<String>,
}

impl End {
    pub fn new(ending: Ending, text: String) -> Self {
        Self { ending, text, opaque: None, is_on_request: false, fault: None }
    }
}

impl ActiveTurn {
    pub async fn new(
        services: &Arc<TurnServices>,
        id: TurnId,
        mut context: TurnContext,
        mut checkpoint: Checkpoint,
        watcher: Watcher,
    ) -> Result<Self> {
        let installation = services.installation.clone();
        let chosen = context.session.as_ref().and_then(|session| session.model.as_deref());
        let model = services.models.get(chosen.or(context.policy.row(context.labels.circle()).model.as_deref())).await;
        let mut offered = services.tools.offered_to(&context);
        offered.retain(|spec| model.is_offered(&spec.name));
        offered.retain(|spec| !checkpoint.purpose.is_draft() || spec.labels.only_looks());
        // Asking for the context's length may take a request.
        let context_length = if Offer::has_outside_tools(&offered) { model.context_length().await } else { 0 };
        let offer = Offer::new(&offered, context_length);
        if !checkpoint.recalled.is_empty() || !checkpoint.recall_calls.is_empty() {
            context.labels.note_recall(&checkpoint.members);
        }
        context.restraints = checkpoint.restraints;
        if context.room.is_group() {
            context.said_to =
                checkpoint.said_to.into_iter().fold(context.room.assumed_audience(), Circle::more_trusted);
            checkpoint.said_to = Some(context.said_to);
        }
        let prompt = installation.store.read(|db| {
            let history = memories::history(db, &mut context, &checkpoint)?;
            let steps = store::turns::steps(db, id)?;
            let pieces = pieces::gather(&installation, db, &context, &checkpoint, history, steps)?;
            let prompt = Prompt::assemble(pieces, &mut context.labels);
            context.refresh_labels(db).map(|()| prompt)
        })?;
        let turn = Self {
            tools: offer.in_view_of(prompt.conversation().messages()),
            offer,
            prompt,
            plugins: services.plugins.active()?,
            services: services.clone(),
            guessed_context: usize::MAX,
            installation,
            id,
            context,
            checkpoint,
            model,
            watcher,
            first_try: None,
        };
        turn.lower_agents_floor()?;
        Ok(turn)
    }

    /// Works the labels out afresh.
    pub(super) fn note_what_was_shown(&mut self) -> Result<()> {
        self.installation.store.read(|db| self.context.refresh_labels(db))?;
        self.lower_agents_floor()
    }

    /// An agent's room takes the labels on before anything can stream to it.
    fn lower_agents_floor(&self) -> Result<()> {
        if let Address::Agent(_) = self.context.room.address {
            self.installation
                .store
                .write(|db| store::rooms::lower_floor(db, self.context.room.id, &self.context.labels.authorship()))?;
        }
        Ok(())
    }

    /// Stores new steps and how far the turn has come, unless it is a retry that may yet be discarded.
    pub(super) fn save(&self, db: &Db, new_steps: &[Message], checkpoint: &Checkpoint) -> Result<()> {
        if self.is_on_trial() {
            return Ok(());
        }
        for step in new_steps {
            store::turns::add_step(db, self.id, step)?;
        }
        store::turns::save(db, self.id, &self.context.labels, checkpoint)
    }

    /// Stores what a model or a tool has brought. A server waits for a full disk; a terminal reports it.
    pub(super) async fn commit(&self, work: impl Fn(&Db) -> Result<()>) -> Result<()> {
        match self.context.session {
            Some(_) => self.installation.store.write(work),
            None => self.installation.store.write_patiently(work).await,
        }
    }

    pub(super) fn id_to_bill(&self) -> Option<TurnId> {
        (self.id != TurnId::NONE).then_some(self.id)
    }

    pub(super) fn told(&self, ending: Ending, phrase: Phrase, values: &[&dyn std::fmt::Display]) -> End {
        End::new(ending, phrase.with(self.context.person.language(), values))
    }

    /// The service's own words may hold account details, so only an owner's room gets them.
    pub(super) fn explain(&self, fault: &Fault) -> End {
        let phrase = match fault.kind {
            FaultKind::Budget => {
                return End::new(Ending::OverBudget(fault.retry_after.unwrap_or_default()), fault.message.clone());
            }
            FaultKind::Overflow(_) => Phrase::Overflow,
            FaultKind::Account => Phrase::ModelAccount,
            FaultKind::Refused => Phrase::ModelRefuses,
            FaultKind::Passing | FaultKind::RateLimit | FaultKind::Timeout => Phrase::ModelDown,
        };
        tracing::warn!("the model failed: {fault}");
        if let Some(probe) = &self.services.tools.probe
            && phrase != Phrase::Overflow
        {
            probe.saw_outage(fault);
        }
        let detail = if self.context.labels.circle() == Circle::Owner { format!("\n{fault}") } else { String::new() };
        let ending = if phrase == Phrase::Overflow { Ending::Overflowed } else { Ending::Failed };
        let told = phrase.text(self.context.person.language()) + &detail;
        End { fault: Some(fault.to_string()), ..End::new(ending, told) }
    }

    /// Runs the plugins' hooks of one kind, and returns the reason if one vetoes.
    pub(super) async fn hook(&self, hook: Hook, details: impl FnOnce() -> Value) -> Result<Option<String>> {
        if self.plugins.is_empty() {
            return Ok(None);
        }
        let mut event = details();
        let heading = [
            ("hook", json!(hook)),
            ("identity", json!(self.context.person.identity)),
            ("circle", json!(self.context.labels.circle())),
        ];
        for (name, value) in heading {
            event[name] = value;
        }
        self.services.plugins.run_hooks(&self.plugins, hook, &event, self.id).await
    }
}
