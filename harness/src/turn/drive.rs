//! The loop between the model and the tools.

use super::active::{ActiveTurn, End};
use super::calls::Handled;
use super::services::TurnServices;
use super::{answers, compaction, memories, pieces};
use crate::context::TurnContext;
use crate::extensions::Hook;
use crate::installation::Installation;
use crate::progress::{Ending, Outcome, Progress, Watcher};
use crate::tools::builtin;
use crate::{recall, rulings, store};
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::checkpoint::{Checkpoint, TurnPurpose};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{RoomId, TurnId};
use circlet_core::labelled::Labelled;
use circlet_core::message::{Answer, Call, Message};
use circlet_core::phrases::Phrase;
use circlet_core::policy::{Depth, Tick};
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// What a turn rests on. It ends when its speaker is demoted, blocked or revoked, or leaves the group.
#[derive(Clone)]
struct SpeakerStanding {
    installation: Arc<Installation>,
    speaker: Identity,
    circle: Circle,
    member_of: Option<RoomId>,
}

impl SpeakerStanding {
    fn holds(&self) -> Result<bool> {
        self.installation.store.read(|db| {
            let has_left = match self.member_of {
                Some(place) => store::movements::has_left(db, place, &self.speaker)?,
                None => false,
            };
            Ok(!has_left && rulings::is_still_trusted(db, &self.speaker, self.circle)?)
        })
    }

    /// For the middle of a step, while an answer streams or a command runs.
    async fn until_lost(self) {
        tokio::time::sleep(TRUST_CHECK).await;
        // If the store fails, so will the turn's next step.
        while self.holds().unwrap_or(true) {
            tokio::time::sleep(TRUST_CHECK).await;
        }
    }
}

/// The texts that steer the model, for the bench's fingerprint.
pub(crate) const PROMPTS: [&str; 3] = [pieces::PERSONA, pieces::GROUND_RULES, compaction::INSTRUCTIONS];

/// How often a turn at work looks whether its speaker is still trusted.
const TRUST_CHECK: Duration = Duration::from_millis(250);

impl ActiveTurn {
    /// Summarises a room's whole conversation, and returns what to tell the person.
    pub async fn compact_room(services: &Arc<TurnServices>, mut context: TurnContext, focus: &str) -> Result<String> {
        let mut checkpoint = Checkpoint::default();
        let language = context.person.language();
        let wanted = memories::Surroundings { depth: Depth::CONVERSATION, asked: "", has_own_history: false };
        services
            .installation
            .store
            .read(|db| memories::surround(services, db, &mut context, &mut checkpoint, wanted))?;
        if checkpoint.history.is_empty() {
            return Ok(Phrase::NothingToCompact.text(language));
        }
        let mut run = Self::new(services, TurnId::NONE, context, checkpoint, Watcher::default()).await?;
        run.prompt.drop_request();
        Ok(match run.compact(run.model.context_length().await, 0, focus).await? {
            Ok((before, after)) => Phrase::Compacted.with(language, &[&before, &after]),
            Err(fault) => run.explain(&fault).text,
        })
    }

    /// Runs until the turn ends or is parked. An error means that the store failed, and leaves the turn resumable.
    #[tracing::instrument(name = "turn", skip_all, fields(id = %self.id, circle = %self.context.labels.circle()))]
    pub async fn drive(mut self, tick: Tick, stop: &CancellationToken) -> Result<Outcome> {
        self.watcher.send(Progress::Started(self.id));
        let steps = if self.context.session.is_some() {
            self.context.policy.terminal.steps
        } else {
            self.context.policy.tick(tick).steps
        };
        let withdrawn = self.standing().until_lost();
        let mut end = tokio::select! {
            biased;
            () = stop.cancelled() => End { is_on_request: true, ..self.told(Ending::Stopped, Phrase::Stopped, &[]) },
            end = Box::pin(self.work(steps.get())) => end?,
            () = withdrawn => self.told(Ending::Stopped, Phrase::TrustWithdrawn, &[]),
        };
        self.discard_retry()?;
        if !matches!(end.ending, Ending::Parked(_)) {
            // A chat's answer is checked as it is sent. A program's, or its call's result, goes straight down the line.
            if matches!(self.context.person.identity, Identity::Agent(_)) && !self.is_speaker_still_trusted()? {
                end = self.told(Ending::Stopped, Phrase::TrustWithdrawn, &[]);
            }
            self.commit(|db| self.finish(db, &end)).await?;
        }
        tracing::debug!(ending = ?end.ending, influence = %self.context.labels.influence(), "ended");
        let outcome = Outcome { turn: Some(self.id), ending: end.ending, text: end.text };
        self.watcher.send(Progress::Ended(outcome.clone()));
        self.watcher = Watcher::default();
        if outcome.ending == Ending::Answered {
            self.hook(Hook::AfterResponse, || json!({"text": outcome.text})).await?;
        }
        Ok(outcome)
    }

    async fn work(&mut self, max_steps: u32) -> Result<End> {
        if let Some(request) = self.checkpoint.plan.request {
            return Box::pin(self.carry_out(request)).await;
        }
        loop {
            while let Some(call) = self.unanswered_call() {
                if !self.is_speaker_still_trusted()? {
                    return Ok(self.told(Ending::Stopped, Phrase::TrustWithdrawn, &[]));
                }
                if let Handled::Parked(approval) = self.handle(&call, None).await? {
                    return Ok(self.told(Ending::Parked(approval), Phrase::OwnerAsked, &[]));
                }
            }
            let ends_with_its_call =
                matches!(self.checkpoint.purpose, TurnPurpose::Call | TurnPurpose::Draft { is_written: true, .. });
            if ends_with_its_call
                && let Some(Message::Tool { text, failed, .. }) = self.prompt.conversation().steps.last()
            {
                return Ok(End::new(if *failed { Ending::CallFailed } else { Ending::Answered }, text.clone()));
            }
            if let Some(end) = self.reason_to_stop(max_steps).await? {
                if self.discard_retry()? {
                    continue;
                }
                return Ok(end);
            }
            let thought = self.think().await?;
            let makes_a_call = thought.as_ref().is_ok_and(|answer| !answer.calls.is_empty());
            if !makes_a_call && self.discard_retry()? {
                continue;
            }
            let answer = match thought {
                Ok(answer) => answer,
                Err(fault) => return Ok(self.explain(&fault)),
            };
            self.checkpoint.model_calls += 1;
            let shortfall = answers::shortfall(&answer).map(|phrase| phrase.text(self.context.person.language()));
            let Answer { mut text, mut calls, opaque, .. } = answer;
            if let Some(why) = shortfall.clone().filter(|_| text.is_empty() || self.checkpoint.purpose.is_draft()) {
                return Ok(End::new(Ending::Failed, why));
            }
            if calls.is_empty() {
                text = self.with_earlier_words(text);
            }
            let is_silent_task = text.is_empty() && self.checkpoint.purpose.task().is_some();
            let correction = if calls.is_empty() && !is_silent_task && shortfall.is_none() {
                self.correction(&mut text)
            } else {
                None
            };
            if let TurnPurpose::Draft { asked, is_written } = &mut self.checkpoint.purpose
                && calls.is_empty()
                && correction.is_none()
                && !text.is_empty()
            {
                // It takes the road of any message, to a card with the exact words.
                calls.push(builtin::message_call(&asked.sender, &std::mem::take(&mut text)));
                *is_written = true;
            }
            if calls.is_empty() && correction.is_none() {
                if !self.checkpoint.plan.calls.is_empty() {
                    return Box::pin(self.propose(End::new(Ending::Answered, text))).await;
                }
                if text.is_empty() && !is_silent_task {
                    return Ok(self.told(Ending::Failed, Phrase::EmptyAnswer, &[]));
                }
                text.extend(shortfall.map(|why| format!("\n\n{why}")));
                return Ok(End { opaque, ..End::new(Ending::Answered, text) });
            }
            let said = (!text.is_empty() || !calls.is_empty()).then_some(Message::Assistant { text, calls, opaque });
            self.add_steps(said.into_iter().chain(correction.map(Message::user)).collect()).await?;
        }
    }

    /// Stores messages of the turn's own making, and adds them to its prompt.
    pub(super) async fn add_steps(&mut self, steps: Vec<Message>) -> Result<()> {
        self.commit(|db| self.save(db, &steps, &self.checkpoint)).await?;
        for step in steps {
            let step = Labelled::of_turn(step, &self.context.labels);
            self.prompt.push(step, &mut self.context.labels);
        }
        Ok(())
    }

    fn unanswered_call(&self) -> Option<Call> {
        let answered = self.prompt.conversation().steps.iter().rev().take_while(|step| step.is_result()).count();
        self.prompt.conversation().steps.iter().rev().nth(answered)?.calls().get(answered).cloned()
    }

    pub(super) fn is_speaker_still_trusted(&self) -> Result<bool> {
        self.standing().holds()
    }

    fn standing(&self) -> SpeakerStanding {
        let speaker = self.context.person.identity.clone();
        let member_of = self.checkpoint.members.contains(&speaker).then_some(self.context.room.place);
        SpeakerStanding {
            installation: self.installation.clone(),
            speaker,
            circle: self.context.labels.speaker(),
            member_of,
        }
    }

    async fn reason_to_stop(&mut self, max_steps: u32) -> Result<Option<End>> {
        if !self.is_speaker_still_trusted()? {
            return Ok(Some(self.told(Ending::Stopped, Phrase::TrustWithdrawn, &[])));
        }
        if self.checkpoint.model_calls >= max_steps || self.is_stuck() {
            return Ok(Some(self.told(Ending::Failed, Phrase::CutShort, &[&self.checkpoint.model_calls])));
        }
        let request = self.prompt.conversation().request.as_ref().map(Message::text);
        let veto = self.hook(Hook::BeforeModel, || json!({"model": self.model.config.name, "text": request})).await?;
        // Or the model would read it all the same, as the next turn's history.
        if veto.is_some() && self.checkpoint.model_calls == 0 && !self.is_on_trial() {
            self.installation
                .store
                .write(|db| self.checkpoint.requests.iter().try_for_each(|id| recall::erase(db, *id).map(drop)))?;
        }
        if veto.is_some() {
            self.context.labels.absorb(Authorship::outsiders(), &Phrase::CausePlugin.to_store(&[]));
            self.note_what_was_shown()?;
        }
        Ok(veto.map(|reason| self.told(Ending::Failed, Phrase::Vetoed, &[&reason])))
    }
}
