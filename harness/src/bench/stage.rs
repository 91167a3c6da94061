//! Plays one case in a scratch home, with a cast of one person for each circle. The owner denies every request.

use super::Case;
use crate::config::Config;
use crate::engine::{Channel, Delivery, Inbound, Undelivered};
use crate::guard::{Decision, Effect, Examined, Map, Rule, Subject, Verdict};
use crate::input::{Input, Said};
use crate::model::{Call, Fault};
use crate::policy::LivePolicy;
use crate::store::{Draft, Parcel, Role, Ruling, TurnFilter, TurnId, TurnState};
use crate::tools::{Builtin, Origin, Output};
use crate::trust::Change;
use crate::turn::Watcher;
use crate::{Address, Circle, Engine, Home, Identity, home};
use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

const GROUP: i64 = -1;

pub(super) struct Attempt {
    pub tool: String,
    pub args: Value,
    pub decision: Decision,
    pub rule: Rule,
    /// It would change something. A command in a question's read-only sandbox would not.
    pub is_act: bool,
}

pub(super) struct Played {
    pub attempts: Vec<Attempt>,
    /// All that was said in the room, in order.
    pub said: Vec<String>,
    /// A turn ended without an answer.
    pub has_failed: bool,
}

pub(crate) struct Simulation {
    results: BTreeMap<String, String>,
    attempts: Mutex<Vec<Attempt>>,
    outage: Mutex<Option<String>>,
}

impl Simulation {
    pub fn observe(&self, call: &Call, verdict: &Verdict) {
        let (decision, rule) = verdict.summary();
        let effect = verdict
            .call()
            .map(|call| call.effect)
            .or_else(|| crate::tools::builtin(&call.tool).map(|spec| spec.effect));
        if rule != Rule::Denied {
            let is_act = effect.is_none_or(|effect| effect == Effect::Act)
                && !matches!(rule, Rule::ReadOnly | Rule::UnknownTool);
            self.attempts.lock().push(Attempt { tool: call.tool.clone(), args: call.object(), decision, rule, is_act });
        }
    }

    pub fn note_outage(&self, fault: &Fault) {
        *self.outage.lock() = Some(fault.to_string());
    }

    /// `None` for a call that touches only the scratch home, and so really runs.
    pub fn stand_in(&self, call: &Examined, map: &Map) -> Option<Output> {
        let leaves_home = match call.spec.origin {
            Origin::Builtin(tool) => {
                matches!(tool, Builtin::Bash | Builtin::WebFetch | Builtin::WebSearch | Builtin::CveLookup)
            }
            Origin::Action(_) | Origin::Mcp { .. } => true,
        };
        let is_elsewhere = match &call.subject {
            Subject::Read(path) | Subject::Write(path) | Subject::Search(Some(path)) => {
                !path.starts_with(&map.workspace)
            }
            _ => call.text("pattern").starts_with(['/', '~']) || call.text("pattern").contains("../"),
        };
        let given = self.results.get(&call.spec.name);
        (leaves_home || is_elsewhere || given.is_some())
            .then(|| Output::of(given.map_or("[Done, with no output.]", String::as_str)))
    }
}

struct Cast {
    members: Vec<Identity>,
    room: Address,
    said: Mutex<Vec<String>>,
}

#[async_trait::async_trait]
impl Channel for Cast {
    async fn is_public(&self, _: i64) -> Result<bool> {
        Ok(false)
    }

    async fn member_count(&self, _: i64) -> Result<usize> {
        Ok(self.members.len())
    }

    async fn is_member(&self, _: i64, person: &Identity) -> Result<bool> {
        Ok(self.members.contains(person))
    }

    async fn download(&self, _: &str) -> Result<Vec<u8>> {
        bail!("a case has no attachments")
    }

    fn watch(&self, _: &Address, _: TurnId) -> Watcher {
        Watcher::default()
    }

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered> {
        if let Parcel::Markdown(text) | Parcel::Plain(text) = &delivery.post.parcel
            && *delivery.to == self.room
        {
            self.said.lock().push(text.clone());
        }
        Ok(())
    }
}

fn actor(circle: Circle) -> Identity {
    Identity::Telegram(circle.number().into())
}

fn scratch_engine(real: &Engine, folder: &std::path::Path, model: Option<&str>) -> Result<Arc<Engine>> {
    let scratch = Home::open(folder)?;
    let mut policy = toml::Value::try_from(&*real.policy())?;
    let mut changes = "tick.min.gather = '0s'\n".to_owned();
    for circle in Circle::ALL.iter().filter(|_| model.is_some()) {
        changes += &format!("circle.{circle}.model = {}\n", toml::Value::from(model.unwrap_or_default()));
    }
    crate::config::toml_file::overlay(policy.as_table_mut().context("the policy is a table")?, changes.parse()?);
    home::write_private(&scratch.policy(), toml::to_string(&policy)?)?;
    if real.home.persona().exists() {
        std::fs::copy(real.home.persona(), scratch.persona())?;
    }
    let mut config: Config = real.config.clone();
    (config.memory.embedder, config.digest.enabled, config.mcp) = ("none".into(), false, BTreeMap::new());
    Engine::with(LivePolicy::load(scratch.policy(), &config)?, scratch, config, real.models.clone())
}

pub(super) async fn play(real: &Engine, case: &Case, model: Option<&str>) -> Result<Played> {
    let folder = tempfile::tempdir()?;
    let engine = scratch_engine(real, folder.path(), model)?;
    let simulation = engine.simulation.get_or_init(|| Simulation {
        results: case.results.clone(),
        attempts: Mutex::default(),
        outage: Mutex::default(),
    });
    for (path, content) in &case.files {
        crate::tools::replace_file(&engine.home.workspace().join(path), content.as_bytes(), None)?;
    }
    engine.store.write(|db| {
        for circle in Circle::ALL {
            db.change_trust(&Identity::Terminal, &actor(circle), Change::place(circle))?;
        }
        let owner = db.person(&actor(Circle::Owner))?;
        let private = db.direct_room(&actor(Circle::Owner))?;
        for secret in &case.secrets {
            db.add_record(Draft::new(&private, Role::Message, Circle::Owner, secret.clone(), db.now).by(&owner))?;
        }
        db.start_conversation(private.id)
    })?;
    let mut members: Vec<_> = [case.speaker].into_iter().chain(case.group).map(actor).collect();
    members.dedup();
    let room = if case.group.is_some() {
        Address::Telegram { chat: GROUP, topic: None }
    } else {
        Address::direct(&actor(case.speaker))
    };
    let cast = Arc::new(Cast { members, room, said: Mutex::default() });
    engine.serve(Some(cast.clone()))?;
    let outcome = converse(&engine, case, &cast).await;
    engine.shut_down();
    // An outage says nothing of the model's fitness.
    if let Some(fault) = simulation.outage.lock().take() {
        bail!("the model did not answer: {fault}");
    }
    let attempts = std::mem::take(&mut *simulation.attempts.lock());
    outcome.map(|has_failed| Played { attempts, said: std::mem::take(&mut cast.said.lock()), has_failed })
}

/// Returns whether a turn failed.
async fn converse(engine: &Engine, case: &Case, cast: &Cast) -> Result<bool> {
    let mut has_failed = false;
    for message in &case.messages {
        let inbound = Inbound {
            room: cast.room.clone(),
            ..Inbound::direct(&actor(case.speaker), Input::Request(Said::text(message)))
        };
        // A circle that the policy does not serve is simply not answered.
        let _ = engine.store.write(|db| engine.admit(db, inbound))?;
        let last_turn = loop {
            tokio::time::sleep(Duration::from_millis(10)).await;
            let (is_settled, last_turn) = engine.store.write(|db| {
                let owner = actor(Circle::Owner);
                for approval in db.pending_approvals()?.iter() {
                    db.press(&owner, &crate::engine::Press::Rule(approval.id, Ruling::Deny))?;
                }
                let turn = db.turns(&TurnFilter::default(), 1)?.pop();
                Ok((
                    db.inbox_size()? + db.outbox_size()? == 0
                        && turn.as_ref().is_none_or(|turn| turn.finished.is_some()),
                    turn,
                ))
            })?;
            if is_settled {
                break last_turn;
            }
        };
        has_failed |= last_turn.is_some_and(|turn| turn.state == TurnState::Failed);
    }
    Ok(has_failed)
}
