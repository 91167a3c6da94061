//! A place where a reply is read.

use crate::address::Address;
use crate::authorship::{Authors, Authorship};
use crate::circle::Circle;
use crate::ids::{RecordId, RoomId};
use crate::phrases::Phrase;
use crate::time::{HOUR, Moment};
use crate::visibility::{PlaceKind, Provenance};

words! {
    /// Why a group has the audience that it has.
    pub enum AudienceReason {
        Unchecked = "unchecked",
        Confirmed = "confirmed",
        /// An owner has put all who belong to it into a circle. A direct room has this when its person's circle is that.
        Enrolled = "enrolled",
        Public = "public",
        Strangers = "strangers",
        Failed = "failed",
    }
}

impl AudienceReason {
    pub fn phrase(self) -> Phrase {
        match self {
            Self::Confirmed => Phrase::AudienceConfirmed,
            Self::Enrolled => Phrase::AudienceEnrolled,
            Self::Public => Phrase::AudiencePublic,
            Self::Strangers => Phrase::AudienceStrangers,
            Self::Failed | Self::Unchecked => Phrase::AudienceUnchecked,
        }
    }

    /// What would give a group a more trusted audience.
    pub fn remedy(self) -> Phrase {
        match self {
            Self::Confirmed => Phrase::RaiseConfirmed,
            Self::Enrolled => Phrase::RaiseEnrolled,
            Self::Public => Phrase::RaisePublic,
            Self::Strangers => Phrase::RaiseStrangers,
            Self::Failed | Self::Unchecked => Phrase::RaiseUnchecked,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Room {
    pub id: RoomId,
    pub address: Address,
    /// The room itself, or for a topic its chat.
    pub place: RoomId,
    pub title: Option<String>,
    /// The least trusted reader: a direct room's person, or a group's as last confirmed.
    pub audience: Circle,
    pub reason: AudienceReason,
    pub checked: Moment,
    pub conversation_start: RecordId,
    pub cleaned_to: RecordId,
    /// The lowest influence that an agent has been shown here since its last idle hour, and by whom.
    pub floor: Circle,
    pub floor_authors: Authors,
    /// How many of a group's readers were not accounted for at the last check, if the service says.
    pub unknown_readers: Option<u32>,
    pub last_active: Moment,
}

impl Room {
    pub fn is_group(&self) -> bool {
        self.address.kind() == PlaceKind::Group
    }

    /// The audience that decisions go by: a failed check means strangers.
    pub fn assumed_audience(&self) -> Circle {
        let is_known = matches!(self.reason, AudienceReason::Confirmed | AudienceReason::Enrolled);
        if self.is_group() && !is_known { Circle::Others } else { self.audience }
    }

    /// The labels of what is said here now. A failed check does not publish it to strangers.
    pub fn provenance(&self) -> Provenance {
        Provenance { place: self.place, kind: self.address.kind(), privacy: self.audience }
    }

    pub fn is_idle(&self, now: Moment) -> bool {
        now.since(self.last_active) >= HOUR
    }

    pub fn floor_authorship(&self) -> Authorship {
        Authorship { influence: self.floor, authors: self.floor_authors.clone() }
    }

    pub fn label(&self) -> String {
        self.title.as_ref().map_or_else(|| self.address.to_string(), |title| format!("{title} ({})", self.address))
    }

    /// Named by id, which outlasts a group's change of address.
    pub fn inbox_folder(&self) -> String {
        inbox_folder(self.place)
    }
}

/// From the workspace.
pub fn inbox_folder(place: RoomId) -> String {
    format!("inbox/room-{place}")
}
