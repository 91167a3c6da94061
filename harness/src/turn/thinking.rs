//! A turn's calls to the model: billing, compaction before and after an overflow, and the mending of answers.

use super::compaction::{self, Block, Budget, Conversation};
use super::frame::Correction;
use super::{Progress, Run, prompt};
use crate::cues::Cue;
use crate::engine::Billing;
use crate::model::{Answer, Fault, FaultKind, Listener, Message, Request, bytes_for, hygiene};
use crate::phrases::Phrase;
use crate::store::{Draft, Parcel, Role};
use crate::text;
use anyhow::Result;

impl Run {
    fn request<'a>(&'a self, messages: &'a [Message]) -> Request<'a> {
        Request {
            system: &self.system,
            messages,
            tools: &self.tools,
            effort: self.scene.session.as_ref().and_then(|session| session.effort),
        }
    }

    async fn call_model(&self, request: &Request<'_>, listener: Listener<'_>) -> Result<Result<Answer, Fault>> {
        let billing = Billing {
            identity: self.scene.person.identity.clone(),
            circle: self.scene.labels.speaker(),
            turn: self.id_to_bill(),
        };
        self.engine.ask_model(&self.model, &billing, request, listener).await
    }

    fn budget(&self, context: usize) -> Budget {
        Budget::new(context, self.request(&[]).tokens(), compaction::tokens(&self.conversation.request))
    }

    /// The model's next answer.
    pub(super) async fn think(&mut self) -> Result<Result<Answer, Fault>> {
        let may_compact =
            self.model.config.auto_compact && self.scene.session.as_ref().is_none_or(|session| session.auto_compact);
        let mut has_overflowed = false;
        loop {
            let context = self.model.usable_context().await.min(self.guessed_context);
            let is_full = compaction::tokens(self.conversation.messages()) > self.budget(context).limit;
            if may_compact
                && (is_full || has_overflowed)
                && let Err(fault) = self.compact(context, self.budget(context).kept, "").await?
            {
                return Ok(Err(fault));
            }
            let messages: Vec<_> = self.conversation.messages().cloned().collect();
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
        let before = compaction::tokens(self.conversation.messages());
        let (old, mut new) = self.conversation.split(kept);
        let mut summary = None;
        if old.messages().next().is_some() {
            let transcript = old.transcript(context / 2, &self.frame.recall_calls);
            let size = self.budget(context).summary.max(100);
            let focus =
                if focus.is_empty() { String::new() } else { format!(" Dwell on: {}.", text::excerpt(focus, 500)) };
            let system = format!("{} Use at most {} words.{focus}", compaction::INSTRUCTIONS, size / 2);
            let request = Request { system: &system, messages: &[Message::user(transcript)], tools: &[], effort: None };
            match self.call_model(&request, &|_| ()).await? {
                Ok(answer) if !answer.text.is_empty() => {
                    summary = Some(text::cut_middle(&answer.text, bytes_for(size)))
                }
                Err(fault) if matches!(fault.kind, FaultKind::Account | FaultKind::RateLimit) => return Ok(Err(fault)),
                // With no request waiting, there is no need to lose anything.
                failed if self.conversation.request.is_none() => {
                    return Ok(Err(failed.err().unwrap_or(Fault::new(FaultKind::Refused, "the summary was empty"))));
                }
                _ => {
                    self.note(Phrase::HistoryDropped.text(self.scene.person.language()))?;
                    summary = Some("Older messages were dropped without a summary.".into());
                }
            }
        }
        self.keep(&old, &mut new, summary)?;
        self.conversation = new;
        let after = compaction::tokens(self.conversation.messages());
        if after != before {
            self.watcher.send(Progress::Compacted { before, after });
        }
        Ok(Ok((before, after)))
    }

    /// Stores the outcome of a compaction, and puts the summary at the head of `new`.
    fn keep(&mut self, old: &Conversation, new: &mut Conversation, summary: Option<String>) -> Result<()> {
        let (scene, frame, id) = (&self.scene, &mut self.frame, self.id);
        self.engine.store.write(|db| {
            if let Some(summary) = summary {
                let covers = old.earlier.iter().map(|block| block.covers).max().unwrap_or_default();
                let mut block = Block { record: None, covers, messages: vec![prompt::summary_note(&summary)] };
                // A turn that saw less than its room's audience may must not stand in for the room's history.
                if frame.supplied.is_empty() && scene.labels.circle() == scene.room.audience {
                    let sources = old
                        .earlier
                        .iter()
                        .filter_map(|block| block.record)
                        .chain(frame.requests.iter().copied())
                        .collect();
                    let draft = Draft {
                        covers: Some(covers),
                        sources,
                        turn: None,
                        ..scene.draft(Role::Summary, summary, id, db.now)
                    };
                    block.record = Some(db.add_record(draft)?);
                } else {
                    frame.summary = Some(summary);
                }
                frame.supplied = new
                    .earlier
                    .iter()
                    .filter(|block| block.record.is_none())
                    .flat_map(|block| block.messages.clone())
                    .collect();
                new.earlier.insert(0, block);
                frame.history = new.earlier.iter().filter_map(|block| block.record).collect();
            }
            db.set_steps(id, &new.steps)?;
            db.save_turn(id, &scene.labels, frame)
        })
    }

    /// Tells the person something in the middle of a turn.
    fn note(&self, text: String) -> Result<()> {
        self.watcher.send(Progress::Note(text.clone()));
        self.engine.store.write(|db| db.post(&self.scene.room, Parcel::Plain(text).into()))
    }

    /// What to ask of the model instead of passing this answer on. May mend the answer in place.
    pub(super) fn correction(&mut self, answer: &mut String) -> Option<&'static str> {
        let config = &self.model.config;
        let asked = self.conversation.request.as_ref().map_or("", Message::text);
        let people_use_cjk = || {
            self.conversation
                .messages()
                .any(|message| matches!(message, Message::User { text, .. } if hygiene::has_cjk(text)))
        };
        let mends = config.mend_script && !people_use_cjk();
        if mends {
            *answer = hygiene::mend_punctuation(answer);
        }
        let could_read = config.nudge_to_read
            && !self.conversation.steps.iter().any(Message::is_result)
            && self.tools.iter().any(|spec| spec.name == "read");
        let should_read =
            could_read && (self.frame.is_question && Cue::System.is_in(asked) || Cue::Clarify.is_in(answer));
        let corrections = [
            (answer.is_empty(), Correction::Empty, "[Your answer was empty. Answer now.]"),
            (should_read, Correction::ReadFirst, "[Look at the files with your tools first, then answer.]"),
            (
                mends && hygiene::has_cjk(answer),
                Correction::Script,
                "[Write that again, wholly in the person's language.]",
            ),
        ];
        let (_, correction, words) = corrections
            .into_iter()
            .find(|(applies, correction, _)| *applies && !self.frame.corrections.contains(correction))?;
        self.frame.corrections.push(correction);
        Some(words)
    }
}
