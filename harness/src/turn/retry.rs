//! The clean retry. When only earlier, less trusted material holds a call up, the turn starts once more without it.
//!
//! Until the retry does more than read, it is on trial: nobody sees it, and the store keeps the first try. Its rights
//! come from its own labels alone, so the test of whether to begin one protects nothing; it only saves model calls.

use super::active::{ActiveTurn, FirstTry};
use super::prompt::Prompt;
use super::{memories, pieces};
use crate::audit::{self, AuditEvent};
use crate::context::CleanStart;
use crate::guard::Verdict;
use crate::rooms::AuthorCheck;
use crate::store::{self, Db};
use crate::tools::builtin;
use anyhow::Result;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::decider::Decider;
use circlet_core::guard::Effect;
use circlet_core::guard::paths::PathMap;
use circlet_core::message::Call;
use circlet_core::turn_log::RetryOutcome;
use serde_json::json;

const SOMETHING_IS_HIDDEN: &str = "Some earlier messages, notes or records are hidden from you here. If the request \
refers to anything that you cannot see, make no tool call.";

/// How little a verdict asks of people.
fn ease(verdict: &Verdict) -> u8 {
    match verdict {
        Verdict::Run(_) => 2,
        Verdict::Ask(held) if held.question().decider == Decider::Speaker => 1,
        Verdict::Ask(_) | Verdict::Refuse(_) => 0,
    }
}

impl ActiveTurn {
    pub(super) fn is_on_trial(&self) -> bool {
        self.first_try.is_some()
    }

    /// Begins, keeps or discards a retry, as this call and its verdict demand. Returns whether the turn now has another
    /// prompt, to which the call does not belong.
    pub(super) fn steer_retry(&mut self, call: &Call, verdict: &Verdict, map: &PathMap) -> Result<bool> {
        let Some(FirstTry { held_up, .. }) = &self.first_try else {
            return if self.would_fare_better_clean(call, verdict, map)? { self.begin_retry(call) } else { Ok(false) };
        };
        let effect = match verdict.facts() {
            Some(facts) => Some(facts.effect()),
            None => self.services.tools.find_for(&self.context, &call.tool).map(|spec| spec.labels.effect),
        };
        let is_held_up_call = call.tool == held_up.tool && call.object() == held_up.object();
        if is_held_up_call || effect.is_some_and(|effect| effect != Effect::Read) {
            self.keep_retry().map(|()| false)
        } else if let Verdict::Ask(_) = verdict {
            self.discard_retry()
        } else {
            Ok(false)
        }
    }

    fn would_fare_better_clean(&mut self, call: &Call, verdict: &Verdict, map: &PathMap) -> Result<bool> {
        let runs = matches!(verdict, Verdict::Run(_));
        // A note would lower every later turn in its room.
        let is_note = runs && builtin::saves_a_note(&call.tool);
        let Some(start) = self.context.clean_start.as_ref().filter(|_| !runs || is_note) else { return Ok(false) };
        let mut clean = start.labels.clone();
        clean.absorb(start.results.clone(), "");
        let (room, speaker) = (&self.context.room, &self.context.person.identity);
        self.installation.store.read(|db| AuthorCheck::new(db, room, speaker)?.refresh(&mut clean))?;
        if !self.context.labels.is_worse_than(&clean) {
            return Ok(false);
        }
        if is_note {
            return Ok(true);
        }
        Ok(ease(&self.judge_under(clean, map, call)?.verdict) > ease(verdict))
    }

    fn begin_retry(&mut self, held_up: &Call) -> Result<bool> {
        let Some(CleanStart { labels, mut allowances, .. }) = self.context.clean_start.take() else { return Ok(false) };
        allowances.carry_bits_from(&self.checkpoint.allowances);
        let mut checkpoint = Checkpoint {
            allowances,
            summary: None,
            model_calls: 0,
            recall_calls: Vec::new(),
            failures: Vec::new(),
            corrections: Vec::new(),
            plan: Default::default(),
            ..self.checkpoint.clone()
        };
        checkpoint.remarks.push(SOMETHING_IS_HIDDEN.into());
        let first_labels = std::mem::replace(&mut self.context.labels, labels);
        let pieces = self.installation.store.read(|db| {
            self.context.refresh_labels(db)?;
            let history = memories::hide_less_trusted(db, &self.context, &mut checkpoint)?;
            pieces::gather(&self.installation, db, &self.context, &checkpoint, history, Vec::new())
        })?;
        if !checkpoint.recalled.is_empty() {
            self.context.labels.note_recall(&checkpoint.members);
        }
        let prompt = Prompt::assemble(pieces, &mut self.context.labels);
        self.first_try = Some(FirstTry {
            labels: first_labels,
            checkpoint: std::mem::replace(&mut self.checkpoint, checkpoint),
            prompt: std::mem::replace(&mut self.prompt, prompt),
            watcher: std::mem::take(&mut self.watcher),
            held_up: held_up.clone(),
        });
        Ok(true)
    }

    fn keep_retry(&mut self) -> Result<()> {
        let Some(first) = self.first_try.take() else { return Ok(()) };
        self.watcher = first.watcher;
        self.installation.store.write(|db| {
            store::turns::set_steps(db, self.id, &self.prompt.conversation().steps)?;
            self.save(db, &[], &self.checkpoint)?;
            self.log_retry(db, RetryOutcome::Kept)
        })
    }

    /// Goes back to the first try. Returns whether a retry was on trial.
    pub(super) fn discard_retry(&mut self) -> Result<bool> {
        let Some(FirstTry { labels, mut checkpoint, prompt, watcher, .. }) = self.first_try.take() else {
            return Ok(false);
        };
        checkpoint.allowances.carry_bits_from(&self.checkpoint.allowances);
        checkpoint.has_run_calls |= self.checkpoint.has_run_calls;
        (self.context.labels, self.checkpoint, self.prompt, self.watcher) = (labels, checkpoint, prompt, watcher);
        self.installation.store.write(|db| self.log_retry(db, RetryOutcome::Discarded))?;
        Ok(true)
    }

    fn log_retry(&self, db: &Db, outcome: RetryOutcome) -> Result<()> {
        store::turns::note_retry(db, self.id, outcome)?;
        let details = json!({"turn": self.id, "outcome": outcome});
        audit::record(db, AuditEvent::CleanRetry, &self.context.person.identity, details)
    }
}
