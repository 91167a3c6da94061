//! One tool call on its road: the guard, the hooks, a person's word where it is needed, the audit log, the tool.

use super::active::ActiveTurn;
use super::call_log::{CallEnd, summary};
use crate::audit::{self, AuditEvent};
use crate::confirmer::Confirmer;
use crate::extensions::Hook;
use crate::file_labels::FileView;
use crate::guard::{HeldCall, Judged, Permit, Verdict};
use crate::progress::Progress;
use crate::requests::{self, Consent, RequestOutcome};
use crate::rooms::AuthorCheck;
use crate::store::{self, Db};
use crate::tools::ToolOutput;
use crate::{background, engagement, grants};
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::checkpoint::{Checkpoint, Pending};
use circlet_core::guard::paths::PathMap;
use circlet_core::guard::{ArgumentReaders, Effect, Facts, ScopeFinding};
use circlet_core::ids::RequestId;
use circlet_core::labelled::Labelled;
use circlet_core::labels::Labels;
use circlet_core::message::{Call, Message};
use circlet_core::phrases::{self, Language, Phrase};
use circlet_core::request::{RequestedCall, Ruling};
use circlet_core::rule::{Decision, Refusal, Rule};
use circlet_core::text;
use serde_json::json;
use std::time::Instant;

const INTERRUPTED: &str =
    "Circlet restarted while this ran, so its outcome is unknown. It was not run again; check before you repeat it.";

/// How often one call may fail before it is no longer tried.
const MAX_REPEATS: usize = 3;

pub(super) enum Handled {
    Answered,
    /// A clean retry has begun or ended, so the turn has another prompt.
    Switched,
    Parked(RequestId),
}

fn fingerprint(call: &Call) -> String {
    text::sha256(format!("{}{}", call.tool, call.object()))[..16].into()
}

/// What the log of an engagement needs of a command, kept while its permit is spent.
pub(super) type Engaged = Option<(String, ScopeFinding)>;

fn engaged(facts: Option<&Facts>) -> Engaged {
    let line = facts?.command()?;
    Some((line.text.clone(), line.scope.clone()?))
}

impl ActiveTurn {
    /// `as_step` is the consent to a plan's step, if the call is one.
    #[tracing::instrument(name = "call", skip_all, fields(tool = text::excerpt(&call.tool, 64)))]
    pub(super) async fn handle(&mut self, call: &Call, as_step: Option<Consent>) -> Result<Handled> {
        let planned_under = as_step.as_ref().map(|consent| consent.labels().clone());
        let answered = match self.checkpoint.pending.take() {
            Some(Pending::Started) => {
                return self.answer(call, Labelled::trusted(ToolOutput::failure(INTERRUPTED)), |_| Ok(())).await;
            }
            Some(Pending::Asked(id)) => {
                Some(self.installation.store.read(|db| requests::outcome(db, &self.installation.channels, id))?)
            }
            None => as_step.map(|consent| RequestOutcome::Allowed(Box::new(consent))),
        };
        // A call that was asked about is judged afresh too: the policy and the files may have changed while it waited.
        self.installation.store.read(|db| self.context.refresh_labels(db))?;
        let files = self.context.files(&self.installation)?;
        let Judged { verdict, grounds, is_step } = match planned_under {
            // What earlier steps have brought in had no say in this one.
            Some(labels) => self.judge_under(labels, &files.map, call)?,
            None => self.judge(&files.map, call),
        };
        if self.steer_retry(call, &verdict, &files.map)? {
            return Ok(Handled::Switched);
        }
        let only_reads = match &verdict {
            Verdict::Run(permit) => permit.facts().effect() == Effect::Read,
            Verdict::Ask(_) => false,
            Verdict::Refuse(_) => true,
        };
        self.context.clean_start.take_if(|_| !only_reads);
        if let Some(grounds) = grounds.filter(|_| answered.is_none()) {
            self.installation.store.write(|db| store::decisions::add(db, self.id, &grounds))?;
        }
        let engaged = engaged(verdict.facts());
        let verdict = self.unless_vetoed(call, verdict).await?;
        if is_step && answered.is_none() && self.can_plan() {
            return self.put_off(call, verdict, engaged).await;
        }
        let verdict = match (verdict, answered) {
            (Verdict::Ask(held), Some(outcome)) => self.settle(held, outcome),
            (Verdict::Ask(held), None) if let Some(session) = &self.context.session => {
                self.ask_in_terminal(&*session.confirmer, call, held).await?
            }
            // A policy edited in the meantime does not overrule a person's no.
            (Verdict::Run(_), Some(RequestOutcome::Denied | RequestOutcome::Expired)) => {
                Verdict::Refuse(Rule::Denied.into())
            }
            (verdict, _) => verdict,
        };
        if let Some(probe) = &self.services.tools.probe {
            probe.saw_verdict(call, &verdict);
        }
        let (decision, rule) = verdict.summary();
        tracing::debug!(%decision, %rule, "judged");
        match verdict {
            Verdict::Run(permit) => self.execute(call, permit, files, engaged).await,
            Verdict::Ask(held) => self.ask(call, held.question(), engaged).await,
            Verdict::Refuse(refusal) => self.refuse(call, refusal, engaged).await,
        }
    }

    pub(super) fn judge(&self, map: &PathMap, call: &Call) -> Judged {
        background::aside(|| self.services.tools.judge(&self.context, map, &self.checkpoint, call))
    }

    /// As if the turn had these labels, with their authors trusted as they are now.
    pub(super) fn judge_under(&mut self, mut labels: Labels, map: &PathMap, call: &Call) -> Result<Judged> {
        let (room, speaker) = (&self.context.room, &self.context.person.identity);
        self.installation.store.read(|db| AuthorCheck::new(db, room, speaker)?.refresh(&mut labels))?;
        let own = std::mem::replace(&mut self.context.labels, labels);
        let judged = self.judge(map, call);
        self.context.labels = own;
        Ok(judged)
    }

    /// Refuses a call that has failed too often, or that a plugin objects to.
    pub(super) async fn unless_vetoed(&self, call: &Call, verdict: Verdict) -> Result<Verdict> {
        if self.checkpoint.failures.iter().filter(|failed| **failed == fingerprint(call)).count() >= MAX_REPEATS {
            return Ok(Verdict::Refuse(Rule::Repeated.into()));
        }
        let Some(facts) = verdict.facts() else { return Ok(verdict) };
        let veto = self.hook(Hook::BeforeTool, || json!({"tool": call.tool, "args": facts.args()})).await?;
        Ok(veto.map_or(verdict, |reason| Verdict::Refuse(Refusal::because(Rule::Veto, reason))))
    }

    /// Takes a person's answer to a stored request, with what it allows beyond this one call.
    fn settle(&mut self, held: HeldCall, outcome: RequestOutcome) -> Verdict {
        let task_grant = if let RequestOutcome::Allowed(consent) = &outcome { consent.task_grant() } else { None };
        let verdict = held.settle(outcome);
        if let Verdict::Run(_) = verdict {
            self.checkpoint.granted_at = task_grant.or(self.checkpoint.granted_at);
        }
        verdict
    }

    async fn ask_in_terminal(&self, confirmer: &dyn Confirmer, call: &Call, held: HeldCall) -> Result<Verdict> {
        let (rule, change) = (held.question().rule, self.services.tools.preview(held.facts()));
        let Some((ruling, outcome)) = requests::ask_on_the_spot(confirmer, held.question(), held.facts(), change).await
        else {
            return Ok(Verdict::Refuse(Refusal::because(Rule::NobodyToAsk, phrases::explain(rule, Language::English))));
        };
        self.installation.store.write(|db| {
            self.log_verdict(db, call, Decision::Ask, rule)?;
            if let (Ruling::Always, Some(scope)) = (ruling, &held.question().standing) {
                let owner = &self.context.person.identity;
                grants::give(db, owner, owner, self.context.room.id, scope)?;
            }
            let details = json!({"turn": self.id, "tool": call.tool, "ruling": ruling});
            audit::record(db, AuditEvent::ApprovalDecided, &self.context.person.identity, details)
        })?;
        Ok(held.settle(outcome))
    }

    pub(super) async fn refuse(&mut self, call: &Call, refusal: Refusal, engaged: Engaged) -> Result<Handled> {
        let advice = super::advice::after_refusal(refusal.rule, &call.tool, &self.context);
        let hint = super::advice::without_a_list(&refusal.to_string(), &call.tool);
        let text = format!("Refused ({}): {refusal}.{hint}{advice}", refusal.rule);
        self.watcher.send(Progress::Refused { tool: text::excerpt(&call.tool, 64), rule: refusal.rule });

        let mut output = Labelled::trusted(ToolOutput::failure(text));
        if let Some(quoted) = &refusal.quotes {
            output = output.also_from((**quoted).clone(), Phrase::CauseMemberNames.to_store(&[]));
        }
        if refusal.rule == Rule::Veto {
            output = output.also_from(Authorship::outsiders(), Phrase::CausePlugin.to_store(&[]));
        }
        self.answer(call, output, |(db, run)| {
            run.log_verdict(db, call, Decision::Deny, refusal.rule)?;
            if let Some((command, finding)) = &engaged {
                engagement::log_command(db, command, finding, "refused", None)?;
            }
            store::usage::count_refusal(db, run.installation.today(), run.context.labels.circle())
        })
        .await
    }

    async fn ask(&mut self, call: &Call, question: &RequestedCall, engaged: Engaged) -> Result<Handled> {
        if let Some(refusal) = self.obstacle_to_asking(question).await? {
            return self.refuse(call, refusal, engaged).await;
        }
        self.installation.store.write(|db| {
            self.log_verdict(db, call, Decision::Ask, question.rule)?;
            self.park(db, question, |checkpoint, id| checkpoint.pending = Some(Pending::Asked(id))).map(Handled::Parked)
        })
    }

    async fn execute(&mut self, call: &Call, permit: Permit, files: FileView, engaged: Engaged) -> Result<Handled> {
        let (effect, rule) = (permit.facts().effect(), permit.rule());
        let is_command = permit.facts().command().is_some();
        self.checkpoint.has_run_calls = true;
        let is_guarded = self.context.policy.row(self.context.labels.circle()).guards_ways_out(&self.context.labels);
        let goes_outside = permit.facts().labels().argument_readers == ArgumentReaders::Anyone;
        if let Some(allowance) = permit.facts().allowance()
            && (is_guarded && goes_outside || rule == Rule::OwnWords)
        {
            self.checkpoint.allowances.spend(allowance);
        }
        let entry = self.installation.store.write(|db| {
            let pending = (effect != Effect::Read).then_some(Pending::Started);
            self.save(db, &[], &Checkpoint { pending, ..self.checkpoint.clone() })?;
            self.log_verdict(db, call, Decision::Allow, rule)
        })?;
        if effect == Effect::Act {
            self.installation.sync().await?;
        }
        self.watcher.send(Progress::Tool { tool: call.tool.clone(), about: summary(call) });
        let change = self.context.session.as_ref().and_then(|_| self.services.tools.preview(permit.facts()));
        let file = permit.facts().file().cloned();
        let began = Instant::now();
        let mut output = self.services.tools.run(permit, &self.context, self.id, files).await;
        if let Some(question) = output.peek().question.clone() {
            let found = Box::pin(self.research(&question)).await?;
            output = output.map(|_| found);
        }
        let end = CallEnd::new(entry, began, output.peek());
        let mut output = self.unless_withheld(call, output).await?;
        if output.peek().sight.is_some() {
            output = Box::pin(self.look(output)).await?;
        }
        if self.context.session.is_some() {
            let ToolOutput { text, exit_code, .. } = output.peek();
            self.watcher.send(Progress::Returned {
                text: text.clone(),
                has_failed: *exit_code != 0,
                change: file.zip(change),
            });
        }
        // Rerunning a failing build after a change is work, not a loop.
        if effect == Effect::Act && !is_command && end.exit_code == 0 {
            self.checkpoint.failures.clear();
        }
        self.answer(call, output, |(db, run)| {
            if let Some((command, finding)) = &engaged {
                engagement::log_command(db, command, finding, "ran", Some(end.details()))?;
            }
            run.log_end(db, call, &end)
        })
        .await
    }

    /// The result, unless a plugin objects to it.
    pub(super) async fn unless_withheld(
        &self,
        call: &Call,
        output: Labelled<ToolOutput>,
    ) -> Result<Labelled<ToolOutput>> {
        let ToolOutput { text, exit_code, .. } = output.peek();
        let event = || json!({"tool": call.tool, "args": call.object(), "result": text, "exit_code": exit_code});
        let Some(reason) = self.hook(Hook::AfterTool, event).await? else { return Ok(output) };
        let withheld = ToolOutput::failure(format!("The call ran, but a plugin withheld its result: {reason}"));
        Ok(Labelled::new(withheld, Authorship::outsiders(), Phrase::CausePlugin.to_store(&[])))
    }

    /// Takes a call's result into the turn, in one commit with what `log` writes.
    pub(super) async fn answer(
        &mut self,
        call: &Call,
        output: Labelled<ToolOutput>,
        log: impl Fn((&Db, &Self)) -> Result<()>,
    ) -> Result<Handled> {
        let ToolOutput { text, exit_code, is_web, is_recall, .. } = output.peek();
        if *is_web {
            // A page or a search that echoes the model's own words does not make them somebody else's.
            let arguments = call.object().to_string().to_lowercase();
            let is_echo =
                |url: &str| arguments.contains(url.to_lowercase().split_once("://").map_or("", |(_, rest)| rest));
            self.checkpoint.allowances.learn_links(text, is_echo);
        }
        if *is_recall {
            self.checkpoint.recall_calls.push(call.id.clone());
            self.context.labels.note_recall(&self.checkpoint.members);
        }
        if let Some(start) = &mut self.context.clean_start {
            start.results = start.results.clone().and(output.authorship());
        }
        let failed = *exit_code != 0;
        self.checkpoint.failures.extend(failed.then(|| fingerprint(call)));
        let result = output.map(|output| Message::Tool {
            call: call.id.clone(),
            tool: call.tool.clone(),
            text: output.text,
            failed,
        });
        let stored = result.peek().clone();
        self.prompt.push(result, &mut self.context.labels);
        self.note_what_was_shown()?;
        self.commit(|db| {
            log((db, self))?;
            self.save(db, std::slice::from_ref(&stored), &self.checkpoint)
        })
        .await?;
        Ok(Handled::Answered)
    }

    /// Whether the model goes on making calls that fail.
    pub(super) fn is_stuck(&self) -> bool {
        let last = self.checkpoint.failures.last();
        self.checkpoint.failures.iter().filter(|failed| Some(*failed) == last).count() > MAX_REPEATS + 1
    }
}
