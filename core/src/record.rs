//! Records: all that was said, with its labels. A record's text and labels never change; it can only be erased.

use crate::authorship::{Authors, Authorship};
use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::{RecordId, RoomId, TurnId};
use crate::message::Message;
use crate::person::Person;
use crate::room::Room;
use crate::text;
use crate::time::Moment;
use crate::visibility::{Filing, PlaceKind, Provenance};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

words! {
    pub enum Role {
        Message = "message",
        Reply = "reply",
        Broadcast = "broadcast",
        Reminder = "reminder",
        Note = "note",
        TaskResult = "task-result",
        HourDigest = "hour-digest",
        DayDigest = "day-digest",
        Imported = "imported",
        /// Stands for the older part of a conversation. Search finds its sources instead.
        Summary = "summary",
        /// Code's own word to a portal user or an agent. No model sees it.
        Notice = "notice",
    }
}

/// The tool calls that led to a reply, with their results.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange(pub Vec<Message>);

#[derive(Clone, Debug)]
pub struct Record {
    pub id: RecordId,
    pub room: RoomId,
    pub place: RoomId,
    pub kind: PlaceKind,
    pub privacy: Circle,
    pub influence: Circle,
    /// `None` in a record of store format 1.
    pub authors: Option<Authors>,
    pub role: Role,
    pub identity: Option<Identity>,
    pub author: String,
    pub time: Moment,
    pub text: String,
    pub turn: Option<TurnId>,
    pub exchange: Option<Exchange>,
    pub covers: Option<RecordId>,
    pub source_id: Option<String>,
}

impl Record {
    pub fn provenance(&self) -> Provenance {
        Provenance { place: self.place, kind: self.kind, privacy: self.privacy }
    }

    /// They wrote it, or circlet did for them.
    pub fn is_of(&self, person: &Person) -> bool {
        self.identity.as_ref().is_some_and(|identity| person.is(identity))
    }

    pub fn may_be_forgotten_by(&self, person: &Person) -> bool {
        person.is_owner() || self.is_of(person)
    }

    pub fn authorship(&self) -> Authorship {
        // Without a list, a record that is less trusted than its room must have drawn on something from outside it.
        let presumed = || Authors {
            people: self.identity.iter().cloned().collect(),
            outsiders: !self.influence.is_at_least(self.privacy),
            ..Authors::default()
        };
        Authorship { influence: self.influence, authors: self.authors.clone().unwrap_or_else(presumed) }
    }

    pub fn filing(&self) -> Filing {
        let is_digest = matches!(self.role, Role::HourDigest | Role::DayDigest);
        Filing { provenance: self.provenance(), influence: self.influence, is_digest }
    }
}

/// A record to be written.
pub struct NewRecord {
    pub room: RoomId,
    pub provenance: Provenance,
    pub authorship: Authorship,
    pub role: Role,
    /// Whose it is, and who may therefore forget it.
    pub identity: Option<Identity>,
    pub author: String,
    pub time: Moment,
    pub text: String,
    pub turn: Option<TurnId>,
    pub exchange: Option<Exchange>,
    pub covers: Option<RecordId>,
    pub source_id: Option<String>,
    pub fingerprint: Option<String>,
    /// Forgetting any of these erases this one too.
    pub sources: Vec<RecordId>,
}

impl NewRecord {
    /// Something that circlet says in a room.
    pub fn new(room: &Room, role: Role, authorship: impl Into<Authorship>, text: String, time: Moment) -> Self {
        Self {
            room: room.id,
            provenance: room.provenance(),
            authorship: authorship.into(),
            role,
            identity: None,
            author: "circlet".into(),
            time,
            text,
            turn: None,
            exchange: None,
            covers: None,
            source_id: None,
            fingerprint: None,
            sources: Vec::new(),
        }
    }

    #[must_use]
    pub fn by(self, person: &Person) -> Self {
        Self { identity: Some(person.identity.clone()), author: person.name(), ..self }
    }
}

/// Of one record in a list of them.
pub const SHOWN_BYTES: usize = 1200;

pub fn describe_record(record: &Record, zone: Tz) -> String {
    format!(
        "#{} {} {}: {}",
        record.id,
        record.time.to_minute(zone),
        record.author,
        text::cut_middle(&record.text, SHOWN_BYTES)
    )
}
