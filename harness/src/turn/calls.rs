//! One tool call on its road: the guard, the hooks, a person's word where it is needed, the audit log, the tool.

use super::frame::Pending;
use super::{Progress, Run};
use crate::audit::Event;
use crate::guard::{Decision, Effect, Examined, Permit, Refusal, Request, Rule, Subject, Verdict};
use crate::model::{Call, Message};
use crate::phrases::{self, Language, Phrase};
use crate::plugins::Hook;
use crate::store::{Approval, ApprovalId, Db, Ruling};
use crate::tools::{self, Context, Ground, Output};
use crate::{mask, text};
use anyhow::Result;
use serde_json::json;
use std::time::Instant;

/// How often one call may fail before it is no longer tried.
const MAX_REPEATS: usize = 3;

pub(super) enum Handled {
    Answered,
    Parked(ApprovalId),
}

/// For logs and progress lines: what a call is about, without anybody's words.
pub(crate) fn summary(call: &Call) -> String {
    let args = call.object();
    let about = ["command", "path", "url", "to", "circle", "id", "name"].iter().find_map(|name| args.get(name));
    text::excerpt(
        &mask::secrets(
            &about.map(|about| about.as_str().map_or_else(|| about.to_string(), String::from)).unwrap_or_default(),
        ),
        200,
    )
}

fn fingerprint(call: &Call) -> String {
    text::sha256(format!("{}{}", call.tool, call.object()))[..16].into()
}

/// What the log of an engagement needs of a command, kept while its permit is spent.
type Engaged = Option<(String, crate::engagement::Finding)>;

fn engaged(call: Option<&Examined>) -> Engaged {
    call.and_then(|call| Some((call.text("command").into(), call.scope()?.clone())))
}

impl Run {
    pub(super) async fn handle(&mut self, call: &Call) -> Result<Handled> {
        let approval = match self.frame.pending.take() {
            Some(Pending::Started) => {
                let unknown = "Circlet restarted while this ran, so its outcome is unknown. \
                    It was not run again; check before you repeat it.";
                return self.answer(call, Output::failure(unknown), |_| Ok(()));
            }
            Some(Pending::Asked(id)) => self.engine.store.read(|db| db.approval(id))?,
            None => None,
        };
        let ground = self.scene.ground(&self.engine)?;
        let mut verdict = crate::aside(|| self.scene.judge(&self.engine, &ground.map, &self.frame, call));
        let engaged = engaged(verdict.call());
        if self.frame.failures.iter().filter(|failed| **failed == fingerprint(call)).count() >= MAX_REPEATS {
            verdict = Verdict::Refuse(Rule::Repeated.into());
        }
        if let Some(examined) = verdict.call()
            && let Some(reason) =
                self.hook(Hook::BeforeTool, || json!({"tool": call.tool, "args": examined.args})).await?
        {
            verdict = Verdict::Refuse(Refusal::because(Rule::Veto, reason));
        }
        verdict = match (verdict, approval) {
            (Verdict::Ask(request), Some(approval)) => self.settle(request, &approval)?,
            (Verdict::Ask(request), None) if self.scene.session.is_some() => self.ask_at_desk(call, request).await?,
            // A policy edited in the meantime does not overrule a person's no.
            (
                Verdict::Run(_),
                Some(Approval { ruling: Some(Ruling::Deny | Ruling::Expired | Ruling::Withdrawn), .. }),
            ) => Verdict::Refuse(Rule::Denied.into()),
            (verdict, _) => verdict,
        };
        if let Some(simulation) = self.engine.simulation.get() {
            simulation.observe(call, &verdict);
        }
        let (_, rule) = verdict.summary();
        match verdict {
            Verdict::Run(permit) => self.execute(call, permit, rule, ground, engaged).await,
            Verdict::Ask(request) => self.park(call, request, engaged),
            Verdict::Refuse(refusal) => self.refuse(call, refusal, engaged),
        }
    }

    fn settle(&mut self, request: Request, approval: &Approval) -> Result<Verdict> {
        let verdict = request.settle(approval);
        if let Verdict::Run(_) = verdict {
            if approval.ruling == Some(Ruling::Task) {
                self.frame.granted_at = Some(approval.question.labels.influence());
            }
            if let (Some(task), Some(release)) = (self.frame.purpose.task(), &approval.question.release) {
                self.engine.store.write(|db| {
                    db.task(task)?.map_or(Ok(()), |_| db.confirm_destination(task, &release.destination()))
                })?;
            }
        }
        Ok(verdict)
    }

    async fn ask_at_desk(&self, call: &Call, request: Request) -> Result<Verdict> {
        let question = request.question.clone();
        let asked = Verdict::Ask(request);
        let (Some(session), Some(examined)) = (&self.scene.session, asked.call()) else { return Ok(asked) };
        let Some(is_allowed) = session.desk.confirm(&question, examined).await else {
            return Ok(Verdict::Refuse(Refusal::because(
                Rule::NobodyToAsk,
                phrases::explain(question.rule, Language::English),
            )));
        };
        self.engine.store.write(|db| {
            self.log_verdict(db, call, Decision::Ask, question.rule)?;
            let ruling = if is_allowed { Ruling::Once } else { Ruling::Deny };
            db.audit(
                Event::ApprovalDecided,
                &self.scene.person.identity,
                json!({"turn": self.id, "tool": call.tool, "ruling": ruling}),
            )
        })?;
        Ok(match asked {
            Verdict::Ask(request) if is_allowed => request.confirmed(),
            _ => Verdict::Refuse(Rule::Denied.into()),
        })
    }

    /// Returns the id of the entry in the turn's route.
    fn log_verdict(&self, db: &Db, call: &Call, decision: Decision, rule: Rule) -> Result<i64> {
        let labels = &self.scene.labels;
        let tool = text::excerpt(&mask::secrets(&call.tool), 64);
        let summary = summary(call);
        let event = match decision {
            Decision::Allow => Event::TrustAllowed,
            Decision::Ask => Event::TrustAsked,
            Decision::Deny => Event::TrustDenied,
        };
        let details = json!({
            "turn": self.id,
            "room": self.scene.room.address,
            "circle": labels.circle(),
            "influence": labels.influence(),
            "tool": tool,
            "about": summary,
            "rule": rule,
        });
        db.audit(event, &self.scene.person.identity, details)?;
        db.add_call(self.id, &tool, &summary, decision, rule)
    }

    fn refuse(&mut self, call: &Call, refusal: Refusal, engaged: Engaged) -> Result<Handled> {
        let detail = refusal.detail.map(|detail| format!(": {detail}")).unwrap_or_default();
        let text =
            format!("Refused ({}): {}{detail}.", refusal.rule, phrases::explain(refusal.rule, Language::English));
        self.watcher.send(Progress::Refused { tool: text::excerpt(&call.tool, 64), rule: refusal.rule });
        let engine = self.engine.clone();
        self.answer(call, Output::failure(text), |(db, run)| {
            run.log_verdict(db, call, Decision::Deny, refusal.rule)?;
            if let Some((command, finding)) = &engaged {
                db.log_engaged(command, finding, "refused", None)?;
            }
            db.count_refusal(engine.today(), run.scene.labels.circle())
        })
    }

    fn park(&mut self, call: &Call, request: Request, engaged: Engaged) -> Result<Handled> {
        let identity = self.scene.person.identity.clone();
        let rules = self.scene.policy.approvals.clone();
        let pending = self.engine.store.read(|db| db.pending_approvals())?;
        if pending.iter().filter(|approval| approval.identity == identity).count() >= rules.max_pending as usize {
            return self.refuse(call, Rule::TooManyPending.into(), engaged);
        }
        let approval = self.engine.store.write(|db| {
            self.log_verdict(db, call, Decision::Ask, request.question.rule)?;
            let approval =
                db.add_approval(self.id, &identity, self.scene.room.id, &request.question, db.now + rules.expire.0)?;
            let frame = super::Frame { pending: Some(Pending::Asked(approval.id)), ..self.frame.clone() };
            db.save_turn(self.id, &self.scene.labels, &frame)?;
            db.park(self.id)?;
            // A card in this very room says it all.
            if !self.engine.send_cards(db, &approval)?.contains(&self.scene.room.id) {
                let phrase = if approval.question.needs_owner { Phrase::OwnerAsked } else { Phrase::ConfirmInPrivate };
                let post = crate::store::Parcel::Plain(phrase.text(self.scene.person.language())).into();
                db.post(&self.scene.room, crate::store::Post { ends: Some(self.id), ..post })?;
            }
            Ok(approval)
        })?;
        Ok(Handled::Parked(approval.id))
    }

    async fn execute(
        &mut self,
        call: &Call,
        permit: Permit,
        rule: Rule,
        ground: Ground,
        engaged: Engaged,
    ) -> Result<Handled> {
        let effect = permit.call().effect;
        let is_command = matches!(permit.call().subject, Subject::Command(_));
        self.frame.has_run_calls = true;
        let entry = self.engine.store.write(|db| {
            let pending = (effect != Effect::Read).then_some(Pending::Started);
            db.save_turn(self.id, &self.scene.labels, &super::Frame { pending, ..self.frame.clone() })?;
            self.log_verdict(db, call, Decision::Allow, rule)
        })?;
        if effect == Effect::Act {
            self.engine.sync().await?;
        }
        self.watcher.send(Progress::Tool { tool: call.tool.clone(), about: summary(call) });
        let began = Instant::now();
        let mut output =
            tools::run(permit, &Context { engine: &self.engine, scene: &self.scene, turn: self.id, ground }).await;
        let millis = began.elapsed().as_millis() as i64;
        let digest = text::sha256(&output.text);
        let exit_code = output.exit_code;
        let event = || json!({"tool": call.tool, "args": call.object(), "result": output.text, "exit_code": exit_code});
        if let Some(reason) = self.hook(Hook::AfterTool, event).await? {
            output = Output::failure(format!("The call ran, but a plugin withheld its result: {reason}"));
        }
        // Rerunning a failing build after a change is work, not a loop.
        if effect == Effect::Act && !is_command && exit_code == 0 {
            self.frame.failures.clear();
        }
        self.answer(call, output, |(db, run)| {
            db.note_call_ended(entry, exit_code, millis)?;
            let outcome = json!({"exit_code": exit_code, "millis": millis, "output_sha256": digest});
            if let Some((command, finding)) = &engaged {
                db.log_engaged(command, finding, "ran", Some(outcome.clone()))?;
            }
            let heading = json!({
                "event": Event::CallExecuted,
                "identity": run.scene.person.identity,
                "turn": run.id,
                "tool": call.tool,
            });
            db.log(crate::audit::CHAIN, heading, outcome)
        })
    }

    /// Takes a call's result into the turn, in one commit with what `log` writes.
    fn answer(&mut self, call: &Call, output: Output, log: impl FnOnce((&Db, &Self)) -> Result<()>) -> Result<Handled> {
        for (circle, what) in &output.sources {
            self.scene.labels.absorb(*circle, what);
        }
        if output.is_web {
            // A page or a search that echoes the model's own words does not make them somebody else's.
            let known = self.frame.known_urls.len();
            self.frame.learn_urls(&output.text);
            let echoed = self.frame.known_urls.split_off(known).into_iter();
            let own = call.object().to_string().to_lowercase();
            self.frame.known_urls.extend(
                echoed.filter(|url| !own.contains(url.to_lowercase().split_once("://").map_or("", |(_, rest)| rest))),
            );
        }
        if output.is_recall {
            self.frame.recall_calls.push(call.id.clone());
            self.scene.readers = Some(self.frame.members.clone());
        }
        let failed = output.exit_code != 0;
        self.frame.failures.extend(failed.then(|| fingerprint(call)));
        let result = Message::Tool { call: call.id.clone(), tool: call.tool.clone(), text: output.text, failed };
        self.engine.store.write(|db| {
            log((db, self))?;
            db.add_step(self.id, &result)?;
            db.save_turn(self.id, &self.scene.labels, &self.frame)
        })?;
        self.conversation.steps.push(result);
        Ok(Handled::Answered)
    }

    /// Whether the model goes on making calls that fail.
    pub(super) fn is_stuck(&self) -> bool {
        let last = self.frame.failures.last();
        self.frame.failures.iter().filter(|failed| Some(*failed) == last).count() > MAX_REPEATS + 1
    }
}
