//! Who is asking where: what a turn's tools and guard need to know of it.

use crate::confirmer::Confirmer;
use crate::file_labels::FileView;
use crate::installation::Installation;
use crate::paths;
use crate::rooms::{self, AuthorCheck, Listing, Names};
use crate::store::{self, Db};
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::address::Address;
use circlet_core::allowance::Allowances;
use circlet_core::authorship::{Authors, Authorship};
use circlet_core::circle::Circle;
use circlet_core::ids::{RecordId, RoomId, TurnId};
use circlet_core::labels::Labels;
use circlet_core::person::Person;
use circlet_core::policy::Policy;
use circlet_core::post::{Content, MadeFor, Post, Readers};
use circlet_core::record::{NewRecord, Record, Role, SHOWN_BYTES};
use circlet_core::room::{AudienceReason, Room, inbox_folder};
use circlet_core::rule::Mode;
use circlet_core::task::Restraints;
use circlet_core::time::Moment;
use circlet_core::visibility::{Provenance, Viewer};
use circlet_models::Effort;
use std::path::PathBuf;
use std::sync::Arc;

/// The settings of a terminal session.
#[derive(Clone)]
pub struct TerminalSession {
    pub folder: PathBuf,
    pub mode: Mode,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub auto_compact: bool,
    pub confirmer: Arc<dyn Confirmer>,
}

/// A turn as it was before history, notes and recalled records came in.
pub(crate) struct CleanStart {
    pub labels: Labels,
    pub allowances: Allowances,
    /// Whose words its calls have returned since.
    pub results: Authorship,
}

/// The history that was chosen for a turn, kept so that its prompt need not read it again.
pub(crate) struct ChosenHistory {
    pub records: Vec<Record>,
    /// It is out of date once anything more has been erased.
    pub last_erasure: i64,
}

pub(crate) struct TurnContext {
    pub room: Room,
    pub person: Person,
    pub labels: Labels,
    pub policy: Arc<Policy>,
    pub viewer: Viewer,
    pub zone: Tz,
    pub session: Option<TerminalSession>,
    pub restraints: Restraints,
    /// What it makes is for this circle at the widest, whatever its own is.
    pub said_to: Circle,
    /// `None` once the turn can no longer start again.
    pub clean_start: Option<CleanStart>,
    pub chosen_history: Option<ChosenHistory>,
}

impl TurnContext {
    pub fn new(
        installation: &Installation,
        db: &Db,
        room: Room,
        person: Person,
        mut labels: Labels,
        session: Option<TerminalSession>,
    ) -> Result<Self> {
        labels.absorb(Authorship::person(&person.identity, labels.speaker()), "the speaker");
        let policy = installation.policy();
        let zone = person.zone(installation.config.timezone);
        Ok(Self {
            viewer: rooms::viewer(db, &room, labels.circle(), &policy)?,
            room,
            person,
            labels,
            policy,
            zone,
            session,
            restraints: Restraints::default(),
            said_to: Circle::Others,
            clean_start: None,
            chosen_history: None,
        })
    }

    /// A fresh turn of this person's in their direct chat, which need not exist yet.
    pub fn imagined(installation: &Installation, person: Person) -> Result<Self> {
        let (address, circle) = (Address::direct(&person.identity), person.circle);
        installation.store.read(|db| {
            let room = store::rooms::find(db, &address)?.unwrap_or(Room {
                id: RoomId(0),
                address,
                place: RoomId(0),
                title: None,
                audience: circle,
                reason: AudienceReason::Unchecked,
                checked: Moment(0),
                conversation_start: RecordId(0),
                cleaned_to: RecordId(0),
                floor: Circle::Owner,
                floor_authors: Authors::default(),
                unknown_readers: None,
                last_active: Moment(0),
            });
            Self::new(installation, db, room, person, Labels::new(circle, circle), None)
        })
    }

    /// For what this turn makes. It stays as private as the turn's circle even if the room has widened since.
    pub fn provenance(&self) -> Provenance {
        let privacy = self.room.audience.more_trusted(self.labels.circle()).more_trusted(self.said_to);
        Provenance { privacy, ..self.room.provenance() }
    }

    pub fn draft(&self, role: Role, text: String, turn: TurnId, now: Moment) -> NewRecord {
        let draft = NewRecord::new(&self.room, role, self.labels.authorship(), text, now);
        NewRecord {
            provenance: self.provenance(),
            identity: Some(self.person.identity.clone()),
            turn: Some(turn),
            ..draft
        }
    }

    /// Who may read what this turn makes.
    pub fn readers(&self) -> Readers {
        Readers::Only(self.made_for())
    }

    pub fn made_for(&self) -> MadeFor {
        MadeFor {
            circle: self.labels.circle().more_trusted(self.said_to),
            speaker: self.person.identity.clone(),
            members: self.labels.recalled_for().map(Vec::from),
        }
    }

    pub fn post(&self, content: Content) -> Post {
        Post::new(content, self.readers())
    }

    /// Holds the turn's authors against their present trust and the room's present readers.
    pub fn refresh_labels(&mut self, db: &Db) -> Result<()> {
        AuthorCheck::new(db, &self.room, &self.person.identity)?.refresh(&mut self.labels)
    }

    pub fn listing<'a>(&self, db: &'a Db<'a>, records: &[Record]) -> Listing<'a> {
        Listing { db, names: Names::among(&self.person, records), zone: self.zone, here: None, bytes_each: SHOWN_BYTES }
    }

    /// The folders that `{inbox}` stands for.
    pub fn inboxes(&self) -> Vec<String> {
        self.viewer.places().iter().copied().map(inbox_folder).collect()
    }

    pub fn files(&self, installation: &Installation) -> Result<FileView> {
        let base =
            self.session.as_ref().map_or_else(|| installation.home.workspace(), |session| session.folder.clone());
        let mut map = paths::map_with_inboxes(&installation.home, &base, &self.inboxes(), &self.policy);
        crate::extensions::open_skills(installation, &self.policy, self.labels.circle(), &mut map)?;
        FileView::load(installation, map, self.room.place, &self.viewer)
    }
}
