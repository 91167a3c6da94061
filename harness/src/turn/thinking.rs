//! A turn's calls to the model: billing, compaction before and after an overflow, and the mending of answers.

use super::active::ActiveTurn;
use super::compaction::{self, Block, Budget, Conversation};
use super::pieces;
use crate::budgets::Billing;
use crate::cues::Cue;
use crate::progress::Progress;
use crate::{posts, store};
use anyhow::Result;
use circlet_core::checkpoint::Correction;
use circlet_core::labelled::Labelled;
use circlet_core::message::{Answer, Message, bytes_for};
use circlet_core::phrases::Phrase;
use circlet_core::record::{NewRecord, Role};
use circlet_core::text;
use circlet_models::{Fault, FaultKind, ModelRequest, TextListener, hygiene};

impl ActiveTurn {
    fn request<'a>(&'a self, messages: &'a [Message]) -> ModelRequest<'a> {
        ModelRequest {
            system: self.prompt.system(),
            messages,
            tools: &self.tools,
            effort: self.context.session.as_ref().and_then(|session| session.effort),
        }
    }

    pub(super) async fn call_model(
        &self,
        request: &ModelRequest<'_>,
        listener: TextListener<'_>,
    ) -> Result<Result<Answer, Fault>> {
        let billing = Billing {
            identity: self.context.person.identity.clone(),
            circle: self.context.labels.speaker(),
            turn: self.id_to_bill(),
        };
        self.services.models.ask(&self.model, &billing, request, listener).await
    }

    fn budget(&self, context: usize) -> Budget {
        Budget::new(context, self.request(&[]).tokens(), compaction::tokens(&self.prompt.conversation().request))
    }

    /// The model's next answer.
    pub(super) async fn think(&mut self) -> Result<Result<Answer, Fault>> {
        let may_compact = !self.is_on_trial()
            && self.model.config.auto_compact
            && self.context.session.as_ref().is_none_or(|session| session.auto_compact);
        let mut has_overflowed = false;
        loop {
            self.tools = self.offer.in_view_of(self.prompt.conversation().messages());
            let context = self.model.usable_context().await.min(self.guessed_context);
            let is_full = compaction::tokens(self.prompt.conversation().messages()) > self.budget(context).limit;
            if may_compact
                && (is_full || has_overflowed)
                && let Err(fault) = self.compact(context, self.budget(context).kept, "").await?
            {
                return Ok(Err(fault));
            }
            let messages: Vec<_> = self.prompt.conversation().messages().cloned().collect();
            let request = self.request(&messages);
            let watcher = &self.watcher;
            // What has streamed cannot be taken back when a rewrite is asked for.
            let streams = !self.model.config.mend_script && !self.model.config.nudge_to_read;
            let outcome = self
                .call_model(&request, &|text| {
                    if streams {
                        watcher.text(text)
                    }
                })
                .await?;
            match outcome {
                Err(Fault { kind: FaultKind::Overflow(stated), .. }) if may_compact && !has_overflowed => {
                    // The estimate was too low or the configured length too high; this request's size bounds both.
                    self.guessed_context = stated.unwrap_or(usize::MAX).min(request.tokens() * 9 / 10);
                    has_overflowed = true;
                }
                Err(fault) if fault.kind == FaultKind::Refused && self.offer.withdraw_after(&fault.message) => {
                    tracing::warn!("the model's service refuses an outside tool, so this turn goes without: {fault}");
                }
                Ok(answer) if streams && !answer.calls.is_empty() && !answer.text.is_empty() => {
                    // Its last word has been held back, and no end of the turn will bring it.
                    if self.is_speaker_still_trusted()? {
                        self.watcher.send(Progress::Text(answer.text.clone()));
                    }
                    return Ok(Ok(answer));
                }
                outcome => return Ok(outcome),
            }
        }
    }

    /// Replaces all but the newest `kept` tokens with one summary. Returns the size before and after.
    pub(super) async fn compact(
        &mut self,
        context: usize,
        kept: usize,
        focus: &str,
    ) -> Result<Result<(usize, usize), Fault>> {
        let before = compaction::tokens(self.prompt.conversation().messages());
        let (old, mut new) = self.prompt.conversation().split(kept);
        let mut summary = None;
        if old.messages().next().is_some() {
            let transcript = old.transcript(context / 2, &self.checkpoint.recall_calls);
            let size = self.budget(context).summary.max(100);
            let focus =
                if focus.is_empty() { String::new() } else { format!(" Dwell on: {}.", text::excerpt(focus, 500)) };
            let system = format!("{} Use at most {} words.{focus}", compaction::INSTRUCTIONS, size / 2);
            let request =
                ModelRequest { system: &system, messages: &[Message::user(transcript)], tools: &[], effort: None };
            match self.call_model(&request, &|_| ()).await? {
                Ok(answer) if !answer.text.is_empty() && answer.withheld.is_none() => {
                    summary = Some(text::cut_middle(&answer.text, bytes_for(size)))
                }
                Err(fault) if matches!(fault.kind, FaultKind::Account | FaultKind::RateLimit | FaultKind::Budget) => {
                    return Ok(Err(fault));
                }
                // With no request waiting, there is no need to lose anything.
                failed if self.prompt.conversation().request.is_none() => {
                    return Ok(Err(failed.err().unwrap_or(Fault::new(FaultKind::Refused, "the summary was empty"))));
                }
                _ => {
                    self.note(Phrase::HistoryDropped.text(self.context.person.language()))?;
                    summary = Some("Older messages were dropped without a summary.".into());
                }
            }
        }
        self.keep(&old, &mut new, summary)?;
        let new = Labelled::of_turn(new, &self.context.labels);
        self.prompt.replace(new, &mut self.context.labels);
        let after = compaction::tokens(self.prompt.conversation().messages());
        if after != before {
            self.watcher.send(Progress::Compacted { before, after });
        }
        Ok(Ok((before, after)))
    }

    /// Stores the outcome of a compaction, and puts the summary at the head of `new`.
    fn keep(&mut self, old: &Conversation, new: &mut Conversation, summary: Option<String>) -> Result<()> {
        // The model's steps may repeat what it recalled for these members alone, and a newcomer reads the history.
        // Forgetting finds them through the turn's request, which a task lacks.
        let has_unfit_steps = !old.steps.is_empty()
            && (self.context.labels.recalled_for().is_some()
                || self.checkpoint.requests.is_empty()
                || self.installation.store.read(|db| self.has_lost_a_note(db))?);
        let (context, checkpoint, id) = (&self.context, &mut self.checkpoint, self.id);
        self.installation.store.write(|db| {
            if let Some(summary) = summary {
                let covers = old.earlier.iter().map(|block| block.covers).max().unwrap_or_default();
                let mut block = Block { record: None, covers, messages: vec![pieces::summary_note(&summary)] };
                // A turn that saw less than its room's audience may must not stand in for the room's history.
                let saw_all = checkpoint.supplied.is_empty() && context.labels.circle() == context.room.audience;
                // A summary that was unfit to be stored is a part of this one.
                if saw_all && !has_unfit_steps && checkpoint.summary.is_none() {
                    let sources = old
                        .earlier
                        .iter()
                        .filter_map(|block| block.record)
                        .chain(checkpoint.requests.iter().copied())
                        .collect();
                    let draft = NewRecord {
                        covers: Some(covers),
                        sources,
                        turn: None,
                        ..context.draft(Role::Summary, summary, id, db.now)
                    };
                    block.record = Some(store::records::add(db, draft)?);
                } else {
                    checkpoint.summary = Some(summary);
                }
                checkpoint.supplied = new
                    .earlier
                    .iter()
                    .filter(|block| block.record.is_none())
                    .flat_map(|block| block.messages.clone())
                    .collect();
                new.earlier.insert(0, block);
                checkpoint.history = new.earlier.iter().filter_map(|block| block.record).collect();
            }
            store::turns::set_steps(db, id, &new.steps)?;
            store::turns::save(db, id, &context.labels, checkpoint)
        })
    }

    /// Tells the person something in the middle of a turn.
    fn note(&self, text: String) -> Result<()> {
        self.watcher.send(Progress::Note(text.clone()));
        self.installation.store.write(|db| posts::tell(db, &self.context.room, text))
    }

    /// What to ask of the model instead of passing this answer on. May mend the answer in place.
    pub(super) fn correction(&mut self, answer: &mut String) -> Option<&'static str> {
        let config = &self.model.config;
        let asked = self.prompt.conversation().request.as_ref().map_or("", Message::text);
        let people_use_cjk = || {
            self.prompt
                .conversation()
                .messages()
                .any(|message| matches!(message, Message::User { text, .. } if text::has_cjk(text)))
        };
        let mends = config.mend_script && !people_use_cjk();
        if mends {
            *answer = hygiene::mend_punctuation(answer);
        }
        let could_read = config.nudge_to_read
            && !self.prompt.conversation().steps.iter().any(Message::is_result)
            && self.tools.iter().any(|spec| spec.name == "read");
        let should_read = could_read
            && (self.checkpoint.restraints.is_question && Cue::System.is_in(asked) || Cue::Clarify.is_in(answer));
        let corrections = [
            (answer.is_empty(), Correction::Empty, "[Your answer was empty. Answer now.]"),
            (should_read, Correction::ReadFirst, "[Look at the files with your tools first, then answer.]"),
            (
                mends && text::has_cjk(answer),
                Correction::Script,
                "[Write that again, wholly in the person's language.]",
            ),
        ];
        let (_, correction, words) = corrections
            .into_iter()
            .find(|(applies, correction, _)| *applies && !self.checkpoint.corrections.contains(correction))?;
        self.checkpoint.corrections.push(correction);
        Some(words)
    }
}
