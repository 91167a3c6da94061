//! Who is asking where, and what the guard makes of a call there.

use super::Frame;
use crate::config::Effort;
use crate::guard::{Examined, Examiner, Map, Mode, Parsed, Question, Refusal, Rule, Situation, Verdict};
use crate::model::Call;
use crate::policy::Policy;
use crate::sandbox::{self, Support};
use crate::store::{Db, Draft, MadeFor, Parcel, Person, Post, Role, Room, TurnId};
use crate::time::Moment;
use crate::tools::Ground;
use crate::visibility::{Provenance, Viewer};
use crate::{Engine, Labels};
use anyhow::Result;
use chrono_tz::Tz;
use std::path::PathBuf;
use std::sync::Arc;

/// The owner at a terminal, who is asked on the spot.
#[async_trait::async_trait]
pub trait Desk: Send + Sync {
    /// `None` when there is nobody to ask.
    async fn confirm(&self, question: &Question, call: &Examined) -> Option<bool>;
}

/// The settings of a terminal session.
#[derive(Clone)]
pub struct Session {
    pub folder: PathBuf,
    pub mode: Mode,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub auto_compact: bool,
    pub desk: Arc<dyn Desk>,
}

pub(crate) struct Scene {
    pub room: Room,
    pub person: Person,
    pub labels: Labels,
    pub policy: Arc<Policy>,
    pub viewer: Viewer,
    pub zone: Tz,
    pub session: Option<Session>,
    /// The group's members when the turn began, once it has drawn on rooms that they share.
    pub readers: Option<Vec<crate::Identity>>,
}

impl Scene {
    pub fn new(
        engine: &Engine,
        db: &Db,
        room: Room,
        person: Person,
        labels: Labels,
        session: Option<Session>,
    ) -> Result<Self> {
        let policy = engine.policy();
        let zone = person.zone(engine.config.timezone);
        Ok(Self {
            viewer: db.viewer(&room, labels.circle(), &policy)?,
            room,
            person,
            labels,
            policy,
            zone,
            session,
            readers: None,
        })
    }

    /// For what this turn makes. It stays as private as the turn's circle even if the room has widened since.
    pub fn provenance(&self) -> Provenance {
        Provenance { privacy: self.room.audience.more_trusted(self.labels.circle()), ..self.room.provenance() }
    }

    pub fn draft(&self, role: Role, text: String, turn: TurnId, now: Moment) -> Draft {
        let draft = Draft::new(&self.room, role, self.labels.influence(), text, now);
        Draft { provenance: self.provenance(), identity: Some(self.person.identity.clone()), turn: Some(turn), ..draft }
    }

    pub fn post(&self, parcel: Parcel) -> Post {
        let made_for = MadeFor {
            circle: self.labels.circle(),
            speaker: self.person.identity.clone(),
            members: self.readers.clone(),
        };
        Post { made_for: Some(made_for), ..parcel.into() }
    }

    pub fn ground(&self, engine: &Engine) -> Result<Ground> {
        let base = self.session.as_ref().map_or_else(|| engine.home.workspace(), |session| session.folder.clone());
        let mut map = Map::new(&engine.home, &base, &self.room.inbox_folder(), &self.policy);
        let inbox_files = engine.store.read(|db| db.inbox_files_under("inbox"))?;
        map.hidden = inbox_files
            .iter()
            .filter(|file| !self.viewer.sees(file.provenance()))
            .map(|file| map.workspace.join(&file.path))
            .collect();
        Ok(Ground { map, inbox_files })
    }

    /// Asks the guard. A check that cannot be made is a refusal.
    pub fn judge(&self, engine: &Engine, map: &Map, frame: &Frame, call: &Call) -> Verdict {
        let spec = engine.tools().into_iter().find(|spec| spec.name == call.tool);
        let may_ask = self.policy.row(self.labels.speaker()).escalate || self.session.is_some();
        // Before the arguments are looked into, or the reason would tell which names and files exist.
        if spec.is_some() && !may_ask && !self.policy.row(self.labels.circle()).has_tool(&call.tool) {
            return Verdict::Refuse(Rule::OutsideRow.into());
        }
        let parsed = match Parsed::new(spec, call) {
            Ok(parsed) => parsed,
            Err(refusal) => return Verdict::Refuse(refusal),
        };
        let verdict = engine.store.read(|db| {
            let engagement = db.engagement()?;
            let task = frame.purpose.task();
            let situation = Situation {
                policy: &self.policy,
                map,
                labels: &self.labels,
                is_question: frame.is_question,
                has_task_grant: frame.granted_at == Some(self.labels.influence()),
                confirmed_destinations: &task
                    .map(|task| db.confirmed_destinations(task))
                    .transpose()?
                    .unwrap_or_default(),
                // An engagement may have begun since the session did.
                mode: self.session.as_ref().map(|session| {
                    if session.mode == Mode::Yolo && engagement.is_some() { Mode::Ask } else { session.mode }
                }),
                has_sandbox: sandbox::support() != Support::None,
            };
            let examiner = Examiner { db, map, known_urls: &frame.known_urls, engagement: engagement.as_ref() };
            Ok(examiner.examine(parsed).map_or_else(Verdict::Refuse, |call| situation.decide(call)))
        });
        verdict.unwrap_or_else(|error| Verdict::Refuse(Refusal::because(Rule::CheckFailed, format!("{error:#}"))))
    }
}
