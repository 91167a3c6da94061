//! What the command line, the chat commands and the portal tell people about the system.

use super::{BOT_NAME_KEY, Engine, TELEGRAM_FAULT_KEY};
use crate::audit::Event;
use crate::guard::{Decision, Rule, Verdict};
use crate::model::Call;
use crate::phrases::{self, Language, Phrase};
use crate::store::{CallEntry, Db, HookRun, Reason, Record, Role, Room, RoomId, Turn, TurnFilter, TurnId, TurnState};
use crate::turn::{Frame, Scene};
use crate::{Address, Circle, Identity, Labels, tools};
use anyhow::Result;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize)]
pub struct Explanation {
    pub decision: Decision,
    pub rule: Rule,
    pub reason: String,
}

/// One turn from its labels to its cost.
#[derive(Serialize)]
pub struct Route {
    #[serde(flatten)]
    pub turn: Turn,
    pub calls: Vec<CallEntry>,
    pub hooks: Vec<HookRun>,
}

impl Route {
    pub fn why(&self, language: Language, with_details: bool) -> Vec<String> {
        let turn = &self.turn;
        let mut lines = vec![
            Phrase::WhyLabels.with(language, &[&turn.id, &turn.circle, &turn.influence, &turn.depth, &turn.recalled]),
        ];
        lines.extend(
            turn.labels.lowered_by().map(|what| Phrase::CardInfluence.with(language, &[&turn.influence, &what])),
        );
        lines.extend(self.calls.iter().map(|call| {
            let verdict =
                [Phrase::WasAllowed, Phrase::WasAsked, Phrase::WasRefused][call.decision as usize].text(language);
            let about =
                if with_details && !call.summary.is_empty() { format!(" {}", call.summary) } else { String::new() };
            format!("{verdict}: {}{about} · {}", call.tool, phrases::explain(call.rule, language))
        }));
        lines.extend(self.calls.is_empty().then(|| Phrase::NoCalls.text(language)));
        lines
    }
}

impl Db<'_> {
    /// How one of an agent's own requests stands: its state, and its answer once it has one.
    pub fn follow_up(&self, agent: &Identity, id: TurnId) -> Result<Option<(TurnState, String)>> {
        let circle = self.person(agent)?.circle;
        let filter = TurnFilter {
            before: Some(TurnId(id.0.saturating_add(1))),
            identity: Some(agent.clone()),
            ..TurnFilter::default()
        };
        let Some(turn) = self.turns(&filter, 1)?.pop().filter(|turn| turn.id == id && circle.is_at_least(turn.circle))
        else {
            return Ok(None);
        };
        let text = match (turn.finished, self.steps(id)?.pop()) {
            (None, _) => String::new(),
            (Some(_), Some(result)) => result.text().into(),
            (Some(_), None) => self.last_word_of(id)?.map(|record| record.text).unwrap_or_default(),
        };
        self.touch(self.direct_room(agent)?.id, turn.influence)?;
        Ok(Some((turn.state, text)))
    }

    /// The reminders, task results and messages that have come to an agent since it last asked.
    pub fn news_for(&self, agent: &Identity) -> Result<Vec<Record>> {
        let room = self.direct_room(agent)?;
        let key = format!("news-read {agent}");
        let mut news = self.records_in(room.id, self.meta(&key)?.unwrap_or_default(), None, 1000)?;
        self.set_meta(&key, self.last_record_id()?)?;
        news.retain(|record| {
            matches!(record.role, Role::Reminder | Role::TaskResult | Role::Broadcast)
                && room.audience.is_at_least(record.privacy)
        });
        news.iter().try_for_each(|record| self.touch(room.id, record.influence)).map(|()| news)
    }

    pub fn route(&self, id: TurnId) -> Result<Route> {
        Ok(Route { turn: self.turn(id)?, calls: self.calls(id)?, hooks: self.hook_runs(id)? })
    }
}

#[derive(Serialize)]
pub struct Status {
    pub version: &'static str,
    pub serving: bool,
    pub portal: String,
    pub model: Option<String>,
    pub bot: Option<String>,
    pub telegram_fault: Option<String>,
    pub people: usize,
    pub turns_today: i64,
    pub tokens_today: i64,
    pub waiting_inputs: i64,
    pub waiting_messages: i64,
    pub approvals: usize,
    pub tasks: usize,
    pub jobs: usize,
}

impl Status {
    pub fn lines(&self, language: Language) -> Vec<String> {
        let or_none = |value: Option<String>| value.unwrap_or_else(|| Phrase::NotSetUp.text(language));
        let telegram = or_none(self.telegram_fault.clone().or(self.bot.as_ref().map(|bot| format!("@{bot}"))));
        vec![
            if self.serving { Phrase::StatusServing } else { Phrase::StatusStopped }.with(language, &[&self.version]),
            Phrase::StatusSetUp.with(language, &[&self.portal, &or_none(self.model.clone()), &telegram, &self.people]),
            Phrase::StatusToday.with(language, &[&self.turns_today, &self.tokens_today]),
            Phrase::StatusWaiting.with(
                language,
                &[&self.waiting_inputs, &self.waiting_messages, &self.approvals, &self.tasks, &self.jobs],
            ),
        ]
    }
}

impl Engine {
    pub fn status(&self) -> Result<Status> {
        self.store.read(|db| self.status_in(db))
    }

    pub(super) fn status_in(&self, db: &Db) -> Result<Status> {
        let today = db.tallies_since(self.today())?;
        Ok(Status {
            version: env!("CARGO_PKG_VERSION"),
            serving: self.home.ring(),
            portal: self.portal_url(),
            model: self.config.model.as_ref().map(|model| format!("{} ({})", model.name, model.provider)),
            bot: db.meta(BOT_NAME_KEY)?,
            telegram_fault: db.meta(TELEGRAM_FAULT_KEY)?,
            people: db.listed_people()?.len(),
            turns_today: today.iter().map(|tally| tally.turns).sum(),
            tokens_today: today.iter().map(|tally| tally.tokens).sum(),
            waiting_inputs: db.inbox_size()?,
            waiting_messages: db.outbox_size()?,
            approvals: db.pending_approvals()?.len(),
            tasks: db.tasks()?.len(),
            jobs: db.open_jobs()?.len(),
        })
    }

    /// A fresh turn of this person's in their direct chat, which need not exist yet.
    fn imagined_scene(&self, identity: &Identity) -> Result<Scene> {
        self.store.read(|db| {
            let person = db.person(identity)?;
            let address = Address::direct(identity);
            let none = Default::default();
            let never = Default::default();
            let circle = person.circle;
            let room = db.known_room(&address)?.unwrap_or(Room {
                id: RoomId(0),
                address,
                place: RoomId(0),
                title: None,
                audience: circle,
                reason: Reason::Unchecked,
                checked: never,
                conversation_start: none,
                cleaned_to: none,
                floor: Circle::Owner,
                last_active: never,
            });
            Scene::new(self, db, room, person, Labels::new(circle, circle), None)
        })
    }

    /// What the guard says to this call from this person. Nothing runs, no hook is asked and nothing is logged.
    pub fn explain(&self, identity: &Identity, tool: &str, arguments: Option<&str>) -> Result<Explanation> {
        let scene = self.imagined_scene(identity)?;
        let sample =
            || self.tools().iter().find(|spec| spec.name == tool).map(|spec| spec.sample_arguments().to_string());
        let call = Call {
            id: String::new(),
            tool: tool.into(),
            arguments: arguments.map(String::from).or_else(sample).unwrap_or_default(),
        };
        let is_unheard = scene.person.blocked || scene.policy.row(scene.person.circle).ticks.is_empty();
        let verdict = if is_unheard {
            Verdict::Refuse(Rule::Blocked.into())
        } else {
            scene.judge(self, &scene.ground(self)?.map, &Frame::default(), &call)
        };
        let (decision, rule) = verdict.summary();
        let detail = if let Verdict::Refuse(refusal) = verdict {
            refusal.detail.map(|detail| format!(": {detail}"))
        } else {
            None
        };
        Ok(Explanation {
            decision,
            rule,
            reason: phrases::explain(rule, Language::English).to_owned() + &detail.unwrap_or_default(),
        })
    }

    /// Where a path from the workspace leads, if the guard would let this person read it.
    pub fn readable_path(&self, identity: &Identity, path: &str) -> Result<Option<PathBuf>> {
        let workspace = self.home.workspace();
        let arguments = serde_json::json!({"path": path}).to_string();
        let is_allowed = self.explain(identity, "read", Some(&arguments))?.decision == Decision::Allow;
        Ok(Some(crate::guard::paths::resolve(&workspace, path))
            .filter(|path| is_allowed && path.starts_with(&workspace)))
    }

    /// The files in the workspace that this person may read, as paths from it.
    pub fn readable_files(&self, identity: &Identity, limit: usize) -> Result<Vec<PathBuf>> {
        let scene = self.imagined_scene(identity)?;
        let ground = scene.ground(self)?;
        let circle = scene.person.circle;
        let roots = if scene.policy.row(circle).has_tool("read") { ground.map.readable(circle) } else { &[] };
        Ok(tools::walk(&ground, &ground.map.base, roots)
            .take(limit)
            .filter_map(|path| Some(path.strip_prefix(&ground.map.base).ok()?.into()))
            .collect())
    }

    /// Returns the paths that it restored or moved to the trash.
    pub fn undo(&self, turn: TurnId) -> Result<Vec<String>> {
        self.store.read(|db| db.turn(turn))?;
        let paths = tools::undo(self, turn)?;
        self.store.write(|db| {
            db.audit(Event::TurnUndone, &Identity::Terminal, serde_json::json!({"turn": turn, "files": paths.len()}))
        })?;
        Ok(paths)
    }
}
