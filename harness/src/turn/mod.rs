//! A turn: the loop between the model and the tools, each step stored before the next.

mod calls;
mod compaction;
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

use crate::audit::Event;
use crate::cues::Cue;
use crate::guard::Mode;
use crate::model::{Answer, Call, Fault, FaultKind, Message, Model, Opaque};
use crate::phrases::Phrase;
use crate::plugins::{Hook, Loaded};
use crate::policy::{Depth, Tick};
use crate::store::{Db, Draft, Exchange, Parcel, Post, Role, TurnId, TurnState};
use crate::tools::Spec;
use crate::{Engine, Identity};
use anyhow::Result;
use calls::Handled;
use compaction::Conversation;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// The texts that steer the model, for the bench's fingerprint.
pub(crate) const PROMPTS: [&str; 3] = [prompt::PERSONA, prompt::GROUND_RULES, compaction::INSTRUCTIONS];

/// What later turns are shown of each call and result, and of them all.
const KEPT_BYTES: usize = 2000;
const KEPT_TOKENS: usize = 4000;

/// Stands in for a turn's id where a room is compacted outside any turn.
const NO_TURN: TurnId = TurnId(0);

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
}

impl Run {
    pub async fn new(
        engine: &Arc<Engine>,
        id: TurnId,
        mut scene: Scene,
        frame: Frame,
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
            Ok((prompt::system(engine, db, &scene)?, prompt::conversation(db, &scene, &frame, db.steps(id)?)?))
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
        let mut run = Self::new(engine, NO_TURN, scene, frame, Watcher::default()).await?;
        run.conversation.request = None;
        Ok(match run.compact(run.model.context_length().await, 0, focus).await? {
            Ok((before, after)) => Phrase::Compacted.with(language, &[&before, &after]),
            Err(fault) => run.explain(&fault),
        })
    }

    fn id_to_bill(&self) -> Option<TurnId> {
        (self.id != NO_TURN).then_some(self.id)
    }

    /// Runs until the turn ends or is parked. An error means that the store failed, and leaves the turn resumable.
    pub async fn drive(mut self, tick: Tick, stop: &CancellationToken) -> Result<Outcome> {
        self.watcher.send(Progress::Started(self.id));
        let steps = if self.scene.session.is_some() {
            self.scene.policy.terminal.steps
        } else {
            self.scene.policy.tick(tick).steps
        };
        let end = match stop.run_until_cancelled(self.work(steps.get())).await {
            Some(end) => end?,
            None => self.told(Ending::Stopped, Phrase::Stopped, &[]),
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
        End { ending, text: phrase.with(self.scene.person.language(), values), opaque: None }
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
                return Ok(End {
                    ending: if *failed { Ending::CallFailed } else { Ending::Answered },
                    text: text.clone(),
                    opaque: None,
                });
            }
            if let Some(end) = self.reason_to_stop(max_steps).await? {
                return Ok(end);
            }
            let Answer { mut text, calls, opaque, .. } = match self.think().await? {
                Ok(answer) => answer,
                Err(fault) => return Ok(End { ending: Ending::Failed, text: self.explain(&fault), opaque: None }),
            };
            self.frame.model_calls += 1;
            let is_silent_task = text.is_empty() && self.frame.purpose.task().is_some();
            let correction = if calls.is_empty() && !is_silent_task { self.correction(&mut text) } else { None };
            if calls.is_empty() && correction.is_none() {
                return Ok(match text.is_empty() && !is_silent_task {
                    true => self.told(Ending::Failed, Phrase::EmptyAnswer, &[]),
                    false => End { ending: Ending::Answered, text, opaque },
                });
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

    /// False once the speaker has been demoted, blocked or revoked.
    fn is_still_trusted(&self) -> Result<bool> {
        self.engine.store.read(|db| {
            let person = db.person(&self.scene.person.identity)?;
            let is_revoked = matches!(person.identity, Identity::Agent(_)) && !db.has_token(&person.identity)?;
            Ok(person.circle.is_at_least(self.scene.labels.speaker()) && !person.blocked && !is_revoked)
        })
    }

    async fn reason_to_stop(&self, max_steps: u32) -> Result<Option<End>> {
        if !self.is_still_trusted()? {
            return Ok(Some(self.told(Ending::Stopped, Phrase::TrustWithdrawn, &[])));
        }
        if self.frame.model_calls >= max_steps || self.is_stuck() {
            return Ok(Some(self.told(Ending::Failed, Phrase::CutShort, &[&self.frame.model_calls])));
        }
        if let Some(spent) = self.engine.spent_budget(&self.scene.person, &self.scene.policy)? {
            return Ok(Some(End { ending: Ending::OverBudget(spent.resets_in), text: spent.text, opaque: None }));
        }
        let request = self.conversation.request.as_ref().map(Message::text);
        let veto = self.hook(Hook::BeforeModel, || json!({"model": self.model.config.name, "text": request})).await?;
        Ok(veto.map(|reason| self.told(Ending::Failed, Phrase::Vetoed, &[&reason])))
    }

    /// The service's own words may hold account details, so only an owner's room gets them.
    fn explain(&self, fault: &Fault) -> String {
        tracing::warn!("the model failed: {fault}");
        let phrase = match fault.kind {
            FaultKind::Overflow(_) => Phrase::Overflow,
            FaultKind::Account => Phrase::ModelAccount,
            FaultKind::Passing | FaultKind::RateLimit | FaultKind::Timeout | FaultKind::Refused => Phrase::ModelDown,
        };
        let detail =
            if self.scene.labels.circle() == crate::Circle::Owner { format!("\n{fault}") } else { String::new() };
        phrase.text(self.scene.person.language()) + &detail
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

    fn finish(&self, db: &Db, end: &End) -> Result<()> {
        let (scene, frame) = (&self.scene, &self.frame);
        let is_answered = end.ending == Ending::Answered;
        let searched = self.conversation.steps.iter().flat_map(Message::calls).any(|call| call.tool == "memory_search");
        let fell_short = searched || is_answered && Cue::Forgot.is_in(&end.text);
        let state = match end.ending {
            Ending::Answered | Ending::CallFailed => TurnState::Done,
            Ending::Stopped => TurnState::Cancelled,
            Ending::Failed | Ending::OverBudget(_) | Ending::Parked(_) => TurnState::Failed,
        };
        db.finish_turn(self.id, state, (frame.teaches_depth && is_answered).then_some(fell_short))?;
        db.touch(scene.room.id, scene.labels.influence())?;
        let mut depth_log = frame.depth_log.clone();
        depth_log["fell_short"] = fell_short.into();
        db.audit(Event::DepthChosen, &scene.person.identity, depth_log)?;

        let (role, text) = match &frame.purpose {
            // Kept for a day, for a caller that follows up.
            Purpose::Call => {
                return db.set_steps(
                    self.id,
                    self.conversation.steps.last().filter(|step| step.is_result()).cloned().as_slice(),
                );
            }
            Purpose::Chat => (Role::Reply, end.text.clone()),
            Purpose::Task { id, is_late, .. } => {
                db.note_task_outcome(*id, state == TurnState::Failed)?;
                if is_answered
                    && matches!(end.text.trim_matches(|letter: char| !letter.is_alphanumeric()), "" | prompt::NOTHING)
                {
                    return Ok(());
                }
                let late = is_late.then(|| Phrase::Late.text(scene.person.language()) + "\n\n");
                (Role::TaskResult, late.unwrap_or_default() + &end.text)
            }
        };
        let mut post = Post { ends: Some(self.id), reply_to: frame.reply_to, ..Parcel::Plain(text.clone()).into() };
        // A failure may quote the provider or a plugin.
        if end.ending == Ending::Failed {
            post.made_for = scene.post(post.parcel.clone()).made_for;
        }
        let exchange = self.exchange(end.opaque.clone());
        // What a turn did before it was cut short stays in the history too, so that "go on" works.
        if is_answered || exchange.is_some() && role == Role::Reply {
            let draft =
                Draft { exchange, sources: frame.requests.clone(), ..scene.draft(role, text.clone(), self.id, db.now) };
            let scoped = scene.post(if is_answered { Parcel::Markdown(text) } else { Parcel::Plain(text) });
            post =
                Post { record: Some(db.add_record(draft)?), parcel: scoped.parcel, made_for: scoped.made_for, ..post };
        }
        db.post(&scene.room, post)
    }

    /// The turn's answered calls, shortened, without what they recalled.
    fn exchange(&self, last_reasoning: Option<Opaque>) -> Option<Exchange> {
        let steps = self.conversation.steps.chunk_by(|_, next| next.is_result());
        let mut kept: Vec<Vec<Message>> =
            steps.filter(|step| step.len() > 1 && step.len() == step[0].calls().len() + 1).map(Vec::from).collect();
        for message in kept.iter_mut().flatten() {
            if matches!(message, Message::Tool { call, .. } if self.frame.recall_calls.contains(call)) {
                *message.text_mut() = "[Not kept. Search again if you need it.]".into();
            }
            compaction::cut(message, KEPT_BYTES);
        }
        while compaction::tokens(kept.iter().flatten()) > KEPT_TOKENS {
            kept.remove(0);
        }
        let last = last_reasoning.map(|opaque| Message::Assistant {
            text: String::new(),
            calls: Vec::new(),
            opaque: Some(opaque),
        });
        Some(Exchange(kept.into_iter().flatten().chain(last).collect())).filter(|exchange| !exchange.0.is_empty())
    }
}
