//! A turn: the loop between the model and the tools, each step stored before the next.

mod calls;
mod compaction;
mod finish;
mod frame;
mod progress;
mod prompt;
mod scene;
mod start;
mod thinking;

pub use frame::{Frame, Purpose};
pub use progress::{Ending, Outcome, Progress, Watcher};
pub use scene::{Desk, Session};

pub(crate) use compaction::fit_lines;
pub(crate) use scene::Scene;
pub(crate) use start::{Opening, open};

use crate::guard::Mode;
use crate::model::{Answer, Call, Fault, FaultKind, Message, Model, Opaque};
use crate::phrases::Phrase;
use crate::plugins::{Hook, Loaded};
use crate::policy::{Depth, Tick};
use crate::store::TurnId;
use crate::tools::Spec;
use crate::{Circle, Engine, Identity};
use anyhow::Result;
use calls::Handled;
use compaction::Conversation;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// The texts that steer the model, for the bench's fingerprint.
pub(crate) const PROMPTS: [&str; 3] = [prompt::PERSONA, prompt::GROUND_RULES, compaction::INSTRUCTIONS];

/// How often a turn at work looks whether its speaker is still trusted.
const TRUST_CHECK: Duration = Duration::from_millis(250);

pub(crate) struct Run {
    engine: Arc<Engine>,
    id: TurnId,
    scene: Scene,
    frame: Frame,
    conversation: Conversation,
    system: String,
    tools: Vec<Arc<Spec>>,
    model: Arc<Model>,
    /// What an overflow in this turn suggests that the context length is.
    guessed_context: usize,
    plugins: Vec<Loaded>,
    watcher: Watcher,
}

/// How the loop ended.
struct End {
    ending: Ending,
    text: String,
    opaque: Option<Opaque>,
    /// Somebody asked for it to stop.
    is_on_request: bool,
}

impl End {
    fn new(ending: Ending, text: String) -> Self {
        Self { ending, text, opaque: None, is_on_request: false }
    }
}

/// False once the speaker has been demoted, blocked or revoked.
fn is_still_trusted(engine: &Engine, speaker: &Identity, circle: Circle) -> Result<bool> {
    engine.store.read(|db| {
        let person = db.person(speaker)?;
        let is_revoked = matches!(speaker, Identity::Agent(_)) && !db.has_token(speaker)?;
        Ok(person.circle.is_at_least(circle) && !person.blocked && !is_revoked)
    })
}

/// Ends when trust is withdrawn in the middle of a step, while an answer streams or a command runs.
async fn withdrawal(engine: Arc<Engine>, speaker: Identity, circle: Circle) {
    tokio::time::sleep(TRUST_CHECK).await;
    // If the store fails, so will the turn's next step.
    while is_still_trusted(&engine, &speaker, circle).unwrap_or(true) {
        tokio::time::sleep(TRUST_CHECK).await;
    }
}

impl Run {
    pub async fn new(
        engine: &Arc<Engine>,
        id: TurnId,
        mut scene: Scene,
        mut frame: Frame,
        watcher: Watcher,
    ) -> Result<Self> {
        let chosen = scene.session.as_ref().and_then(|session| session.model.as_deref());
        let model = engine.model(chosen.or(scene.policy.row(scene.labels.circle()).model.as_deref())).await;
        let mut tools = engine.tools_for(&scene.policy, &scene.labels);
        let is_plan = scene.session.as_ref().is_some_and(|session| session.mode == Mode::Plan);
        tools.retain(|spec| model.is_offered(&spec.name) && (!is_plan || spec.effect == crate::guard::Effect::Read));
        if !frame.recalled.is_empty() || !frame.recall_calls.is_empty() {
            scene.readers = Some(frame.members.clone());
        }
        let (system, conversation) = engine.store.read(|db| {
            Ok((prompt::system(engine, db, &scene)?, prompt::conversation(db, &scene, &mut frame, db.steps(id)?)?))
        })?;
        let plugins = engine.active_plugins()?;
        let engine = engine.clone();
        Ok(Self {
            engine,
            id,
            scene,
            frame,
            conversation,
            system,
            tools,
            model,
            guessed_context: usize::MAX,
            plugins,
            watcher,
        })
    }

    /// Summarises a room's whole conversation, and returns what to tell the person.
    pub async fn compact_room(engine: &Arc<Engine>, mut scene: Scene, focus: &str) -> Result<String> {
        let mut frame = Frame::default();
        let language = scene.person.language();
        engine.store.read(|db| start::surround(engine, db, &mut scene, &mut frame, Depth::CONVERSATION, false))?;
        if frame.history.is_empty() {
            return Ok(Phrase::NothingToCompact.text(language));
        }
        let mut run = Self::new(engine, TurnId::NONE, scene, frame, Watcher::default()).await?;
        run.conversation.request = None;
        Ok(match run.compact(run.model.context_length().await, 0, focus).await? {
            Ok((before, after)) => Phrase::Compacted.with(language, &[&before, &after]),
            Err(fault) => run.explain(&fault).text,
        })
    }

    fn id_to_bill(&self) -> Option<TurnId> {
        (self.id != TurnId::NONE).then_some(self.id)
    }

    /// Runs until the turn ends or is parked. An error means that the store failed, and leaves the turn resumable.
    pub async fn drive(mut self, tick: Tick, stop: &CancellationToken) -> Result<Outcome> {
        self.watcher.send(Progress::Started(self.id));
        let steps = if self.scene.session.is_some() {
            self.scene.policy.terminal.steps
        } else {
            self.scene.policy.tick(tick).steps
        };
        let withdrawn =
            withdrawal(self.engine.clone(), self.scene.person.identity.clone(), self.scene.labels.speaker());
        let end = tokio::select! {
            biased;
            () = stop.cancelled() => End { is_on_request: true, ..self.told(Ending::Stopped, Phrase::Stopped, &[]) },
            end = self.work(steps.get()) => end?,
            () = withdrawn => self.told(Ending::Stopped, Phrase::TrustWithdrawn, &[]),
        };
        if !matches!(end.ending, Ending::Parked(_)) {
            self.engine.store.write(|db| self.finish(db, &end))?;
        }
        let outcome = Outcome { turn: Some(self.id), ending: end.ending, text: end.text };
        self.watcher.send(Progress::Ended(outcome.clone()));
        self.watcher = Watcher::default();
        if outcome.ending == Ending::Answered {
            self.hook(Hook::AfterResponse, || json!({"text": outcome.text})).await?;
        }
        Ok(outcome)
    }

    fn told(&self, ending: Ending, phrase: Phrase, values: &[&dyn std::fmt::Display]) -> End {
        End::new(ending, phrase.with(self.scene.person.language(), values))
    }

    async fn work(&mut self, max_steps: u32) -> Result<End> {
        loop {
            while let Some(call) = self.unanswered_call() {
                if !self.is_still_trusted()? {
                    return Ok(self.told(Ending::Stopped, Phrase::TrustWithdrawn, &[]));
                }
                if let Handled::Parked(approval) = self.handle(&call).await? {
                    return Ok(self.told(Ending::Parked(approval), Phrase::OwnerAsked, &[]));
                }
            }
            if let (Purpose::Call, Some(Message::Tool { text, failed, .. })) =
                (&self.frame.purpose, self.conversation.steps.last())
            {
                return Ok(End::new(if *failed { Ending::CallFailed } else { Ending::Answered }, text.clone()));
            }
            if let Some(end) = self.reason_to_stop(max_steps).await? {
                return Ok(end);
            }
            let Answer { mut text, calls, opaque, is_cut, .. } = match self.think().await? {
                Ok(answer) => answer,
                Err(fault) => return Ok(self.explain(&fault)),
            };
            self.frame.model_calls += 1;
            let is_silent_task = text.is_empty() && self.frame.purpose.task().is_some();
            let correction = if calls.is_empty() && !is_silent_task { self.correction(&mut text) } else { None };
            if calls.is_empty() && correction.is_none() {
                if text.is_empty() && !is_silent_task {
                    return Ok(self.told(Ending::Failed, Phrase::EmptyAnswer, &[]));
                }
                // A chat's answer is checked as it is sent. A program's goes straight down the line.
                if matches!(self.scene.person.identity, Identity::Agent(_)) && !self.is_still_trusted()? {
                    return Ok(self.told(Ending::Stopped, Phrase::TrustWithdrawn, &[]));
                }
                if is_cut {
                    text += &format!("\n\n{}", Phrase::AnswerCut.text(self.scene.person.language()));
                }
                return Ok(End { opaque, ..End::new(Ending::Answered, text) });
            }
            let said = (!text.is_empty() || !calls.is_empty()).then_some(Message::Assistant { text, calls, opaque });
            let steps: Vec<_> = said.into_iter().chain(correction.map(Message::user)).collect();
            self.engine.store.write(|db| {
                for step in steps.iter() {
                    db.add_step(self.id, step)?;
                }
                db.save_turn(self.id, &self.scene.labels, &self.frame)
            })?;
            self.conversation.steps.extend(steps);
        }
    }

    fn unanswered_call(&self) -> Option<Call> {
        let answered = self.conversation.steps.iter().rev().take_while(|step| step.is_result()).count();
        self.conversation.steps.iter().rev().nth(answered)?.calls().get(answered).cloned()
    }

    fn is_still_trusted(&self) -> Result<bool> {
        is_still_trusted(&self.engine, &self.scene.person.identity, self.scene.labels.speaker())
    }

    async fn reason_to_stop(&self, max_steps: u32) -> Result<Option<End>> {
        if !self.is_still_trusted()? {
            return Ok(Some(self.told(Ending::Stopped, Phrase::TrustWithdrawn, &[])));
        }
        if self.frame.model_calls >= max_steps || self.is_stuck() {
            return Ok(Some(self.told(Ending::Failed, Phrase::CutShort, &[&self.frame.model_calls])));
        }
        if let Some(spent) = self.engine.spent_budget(&self.scene.person, &self.scene.policy)? {
            return Ok(Some(End::new(Ending::OverBudget(spent.resets_in), spent.text)));
        }
        let request = self.conversation.request.as_ref().map(Message::text);
        let veto = self.hook(Hook::BeforeModel, || json!({"model": self.model.config.name, "text": request})).await?;
        // Or the model would read it all the same, as the next turn's history.
        if veto.is_some() && self.frame.model_calls == 0 {
            self.engine.store.write(|db| self.frame.requests.iter().try_for_each(|id| db.erase(*id).map(drop)))?;
        }
        Ok(veto.map(|reason| self.told(Ending::Failed, Phrase::Vetoed, &[&reason])))
    }

    /// The service's own words may hold account details, so only an owner's room gets them.
    fn explain(&self, fault: &Fault) -> End {
        tracing::warn!("the model failed: {fault}");
        let phrase = match fault.kind {
            FaultKind::Overflow(_) => Phrase::Overflow,
            FaultKind::Account => Phrase::ModelAccount,
            FaultKind::Refused => Phrase::ModelRefuses,
            FaultKind::Passing | FaultKind::RateLimit | FaultKind::Timeout => Phrase::ModelDown,
        };
        if let Some(simulation) = self.engine.simulation.get().filter(|_| phrase != Phrase::Overflow) {
            simulation.note_outage(fault);
        }
        let detail = if self.scene.labels.circle() == Circle::Owner { format!("\n{fault}") } else { String::new() };
        let ending = if phrase == Phrase::Overflow { Ending::Overflowed } else { Ending::Failed };
        End::new(ending, phrase.text(self.scene.person.language()) + &detail)
    }

    /// Runs the plugins' hooks of one kind, and returns the reason if one vetoes.
    async fn hook(&self, hook: Hook, details: impl FnOnce() -> Value) -> Result<Option<String>> {
        if self.plugins.is_empty() {
            return Ok(None);
        }
        let mut event = details();
        let heading = [
            ("hook", json!(hook)),
            ("identity", json!(self.scene.person.identity)),
            ("circle", json!(self.scene.labels.circle())),
        ];
        for (name, value) in heading {
            event[name] = value;
        }
        self.engine.run_hooks(&self.plugins, hook, &event, self.id).await
    }
}
