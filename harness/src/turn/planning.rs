//! A turn's plan. Calls that would change something are put off, shown together, and run only once they are confirmed.

use super::active::{ActiveTurn, End};
use super::call_log::summary;
use super::calls::{Engaged, Handled};
use crate::audit::{self, AuditEvent};
use crate::confirmer::Confirmer;
use crate::guard::Verdict;
use crate::progress::{Ending, Progress};
use crate::requests::{self, Consent, RequestOutcome};
use crate::store::{self, Db};
use crate::tools::ToolOutput;
use anyhow::{Context, Result};
use circlet_core::checkpoint::TurnPurpose;
use circlet_core::ids::RequestId;
use circlet_core::labelled::Labelled;
use circlet_core::message::{Call, Message};
use circlet_core::phrases::{self, Phrase};
use circlet_core::plan::{self, MAX_STEPS, RefusedStep};
use circlet_core::record::{NewRecord, Role};
use circlet_core::request::RequestedCall;
use circlet_core::rule::{Decision, Refusal, Rule};
use circlet_core::text;
use serde_json::json;

pub(super) const HOW_TO_PLAN: &str = "Plan this. Read what you need, then make every call that would do it, in order. \
Those calls do not run now: the person confirms them as one plan. Then say in a few words what the plan does.";

/// Of each step's result, in the report.
const SHOWN_BYTES: usize = 600;

impl ActiveTurn {
    /// A program's own call and a drafted answer are single calls, which get a card of their own.
    pub(super) fn can_plan(&self) -> bool {
        matches!(self.checkpoint.purpose, TurnPurpose::Chat | TurnPurpose::Task { .. })
    }

    /// Adds a call to the plan, or to what was refused for it.
    pub(super) async fn put_off(&mut self, call: &Call, verdict: Verdict, engaged: Engaged) -> Result<Handled> {
        if let Some(probe) = &self.services.tools.probe {
            probe.saw_verdict(call, &verdict);
        }
        let plan = &mut self.checkpoint.plan;
        if plan.calls.len() + plan.refused.len() >= MAX_STEPS {
            let refusal = Refusal::because(Rule::Plan, format!("a plan has at most {MAX_STEPS} steps"));
            return self.refuse(call, refusal, engaged).await;
        }
        match as_step(verdict) {
            Ok(step) => {
                // When it runs it is another call of the conversation, with an id of its own.
                plan.calls.push(Call { id: format!("{}r", call.id), ..call.clone() });
                let told =
                    format!("[Not run: it is step {} of the plan. Go on as if it had worked.]", plan.calls.len());
                let log = |(db, run): (&Db, &Self)| run.log_verdict(db, call, Decision::Ask, step.rule).map(drop);
                self.answer(call, Labelled::trusted(ToolOutput::of(told)), log).await
            }
            Err(refusal) => {
                plan.refused.push(refused(call, &refusal));
                self.refuse(call, refusal, engaged).await
            }
        }
    }

    /// Puts the plan to a person. `words` is what the model says of it.
    pub(super) async fn propose(&mut self, words: End) -> Result<End> {
        let question = self.freeze()?;
        if question.steps.is_empty() {
            return Ok(words);
        }
        if let Some(confirmer) = self.context.session.as_ref().map(|session| session.confirmer.clone()) {
            return self.propose_in_terminal(&*confirmer, &question, words).await;
        }
        if let Some(refusal) = self.obstacle_to_asking(&question).await? {
            return Ok(self.not_run(Ending::Stopped, refusal.rule));
        }
        let request = self.installation.store.write(|db| {
            self.note_proposal(db, &question, &words)?;
            self.park(db, &question, |checkpoint, id| checkpoint.plan.request = Some(id))
        })?;
        Ok(self.told(Ending::Parked(request), Phrase::OwnerAsked, &[]))
    }

    async fn propose_in_terminal(
        &mut self,
        confirmer: &dyn Confirmer,
        question: &RequestedCall,
        words: End,
    ) -> Result<End> {
        self.watcher.send(Progress::Text(words.text.clone()));
        let Some(outcome) = requests::ask_about_plan(confirmer, question).await else { return Ok(words) };
        self.installation.store.write(|db| self.note_proposal(db, question, &words))?;
        match outcome {
            RequestOutcome::Allowed(consent) => self.run_steps(&consent).await,
            RequestOutcome::Denied | RequestOutcome::Expired => self.drop_plan(Ending::Answered, Rule::Denied),
        }
    }

    /// Judges each call once more, since what was read after it has had a say in the plan.
    fn freeze(&mut self) -> Result<RequestedCall> {
        self.installation.store.read(|db| self.context.refresh_labels(db))?;
        let map = self.context.files(&self.installation)?.map;
        let mut steps = Vec::new();
        for call in std::mem::take(&mut self.checkpoint.plan.calls) {
            match as_step(self.judge(&map, &call).verdict) {
                Ok(step) => {
                    steps.push(step);
                    self.checkpoint.plan.calls.push(call);
                }
                Err(refusal) => self.checkpoint.plan.refused.push(refused(&call, &refusal)),
            }
        }
        Ok(RequestedCall::about_plan(steps, &self.checkpoint.plan.refused, self.context.labels.clone()))
    }

    fn note_proposal(&self, db: &Db, question: &RequestedCall, words: &End) -> Result<()> {
        let count = question.steps.len();
        store::turns::add_call(db, self.id, plan::NAME, &format!("steps: {count}"), Decision::Ask, question.rule)?;
        let details = json!({"turn": self.id, "steps": count, "sha256": text::sha256(question.args.to_string())});
        audit::record(db, AuditEvent::PlanProposed, &self.context.person.identity, details)?;
        if self.checkpoint.purpose.task().is_some() || words.text.is_empty() {
            return Ok(());
        }
        let reply = self.context.draft(Role::Reply, words.text.clone(), self.id, db.now);
        self.deliver(db, words, NewRecord { sources: self.checkpoint.requests.clone(), ..reply })
    }

    /// Goes on once a person has decided.
    pub(super) async fn carry_out(&mut self, request: RequestId) -> Result<End> {
        match self.installation.store.read(|db| requests::outcome(db, &self.installation.channels, request))? {
            RequestOutcome::Allowed(consent) => self.run_steps(&consent).await,
            RequestOutcome::Denied => self.drop_plan(Ending::Stopped, Rule::Denied),
            RequestOutcome::Expired => self.drop_plan(Ending::Stopped, Rule::Expired),
        }
    }

    /// No model takes part. After a restart it goes on from the first step that has no result.
    async fn run_steps(&mut self, consent: &Consent) -> Result<End> {
        let calls = self.checkpoint.plan.calls.clone();
        for (index, call) in calls.iter().enumerate() {
            if self.result_of(call).is_none() {
                if !self.is_speaker_still_trusted()? {
                    return Ok(self.told(Ending::Stopped, Phrase::TrustWithdrawn, &[]));
                }
                // What it was about may have been forgotten since.
                let Some(consent) = consent.for_step(index) else {
                    return self.drop_plan(Ending::Stopped, Rule::Changed);
                };
                if !self.prompt.conversation().steps.last().is_some_and(|last| last.calls().contains(call)) {
                    self.add_steps(vec![Message::Assistant {
                        text: String::new(),
                        calls: vec![call.clone()],
                        opaque: None,
                    }])
                    .await?;
                }
                self.handle(call, Some(consent)).await?;
            }
            let (_, has_failed) = self.result_of(call).context("a step of the plan has no result")?;
            if has_failed {
                return self.report(&calls, Some(index + 1));
            }
        }
        self.report(&calls, None)
    }

    /// Its text, and whether it failed.
    fn result_of(&self, asked: &Call) -> Option<(&str, bool)> {
        self.prompt.conversation().steps.iter().find_map(|step| match step {
            Message::Tool { call, text, failed, .. } if *call == asked.id => Some((text.as_str(), *failed)),
            _ => None,
        })
    }

    fn report(&self, calls: &[Call], stopped_at: Option<usize>) -> Result<End> {
        let language = self.context.person.language();
        self.log_plans_end(if stopped_at.is_some() { "failed" } else { "done" })?;
        let mut end = match stopped_at {
            Some(number) => self.told(Ending::Failed, Phrase::PlanStopped, &[&self.id, &number]),
            None => self.told(Ending::Answered, Phrase::PlanDone, &[&self.id]),
        };
        for (call, number) in calls.iter().zip(1..) {
            let (mark, result) = match self.result_of(call) {
                Some((text, has_failed)) => {
                    (if has_failed { '✗' } else { '✓' }, text::cut_middle(text.trim(), SHOWN_BYTES))
                }
                None => ('·', Phrase::StepNotRun.text(language)),
            };
            // Indented, so that Markdown shows it as it is.
            let details = text::reveal(&format!("{}\n{result}", summary(call))).trim().replace('\n', "\n    ");
            end.text += &format!("\n\n{mark} {number}. {}\n\n    {details}", call.tool);
        }
        Ok(end)
    }

    fn drop_plan(&self, ending: Ending, why: Rule) -> Result<End> {
        self.log_plans_end(why.word())?;
        Ok(self.not_run(ending, why))
    }

    fn not_run(&self, ending: Ending, why: Rule) -> End {
        self.told(ending, Phrase::PlanNotRun, &[&phrases::explain(why, self.context.person.language())])
    }

    fn log_plans_end(&self, outcome: &str) -> Result<()> {
        let details = json!({"turn": self.id, "outcome": outcome});
        self.installation
            .store
            .write(|db| audit::record(db, AuditEvent::PlanEnded, &self.context.person.identity, details))
    }
}

fn as_step(verdict: Verdict) -> Result<RequestedCall, Refusal> {
    match verdict {
        // An exception to a scope is made host by host, which one press cannot do.
        Verdict::Ask(held) if held.question().rule == Rule::OutOfScope => Err(Rule::OutOfScope.into()),
        Verdict::Ask(held) => Ok(held.question().clone()),
        Verdict::Run(_) => Err(Rule::Changed.into()),
        Verdict::Refuse(refusal) => Err(refusal),
    }
}

fn refused(call: &Call, refusal: &Refusal) -> RefusedStep {
    RefusedStep { tool: text::excerpt(&call.tool, 64), about: summary(call), rule: refusal.rule }
}
