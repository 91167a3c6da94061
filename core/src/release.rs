//! Words on their way to another room.

use crate::address::Address;
use crate::circle::Circle;
use crate::ids::{ListId, RecordId, RelayId, WordingId};
use crate::relay::Addressee;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Words for another room. Its serde shape is part of the store's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub to: Destination,
    pub readers: String,
    /// The audience of a group or a list, as the card names it. A person reads as themselves whatever their circle.
    pub audience: Option<Circle>,
    pub text: String,
    #[serde(default)]
    pub terms: Terms,
}

/// What the guard has found out about a release, besides its words and its readers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub addressees: Vec<Addressee>,
    /// The circles of those who would be written to.
    pub reaches: Vec<Circle>,
    /// A less trusted circle may not do this, whatever its row says.
    pub needs: Option<Circle>,
    pub file: Option<SentFile>,
    pub replaces: Option<Replaced>,
    /// The message to which it is the drafted answer.
    pub answers: Option<RelayId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SentFile {
    pub path: PathBuf,
    /// Changes whenever the file does.
    pub version: String,
}

/// What a release changes, named by id so that forgetting it leaves no copy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replaced {
    Fact(RecordId),
    Entry(WordingId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Room(Address),
    /// Several rooms, each spelled as one would be alone, or a circle's people.
    Rooms(Vec<String>),
    /// An announcement, which is published and also sent.
    Notices(Circle),
    Facts(Circle),
    List(ListId),
    NewList(Circle),
}

impl std::fmt::Display for Destination {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Room(address) => address.fmt(formatter),
            Self::Rooms(rooms) => rooms.join("; ").fmt(formatter),
            Self::Notices(circle) => write!(formatter, "notices:{circle}"),
            Self::Facts(circle) => write!(formatter, "facts:{circle}"),
            Self::List(id) => write!(formatter, "list #{id}"),
            Self::NewList(circle) => write!(formatter, "lists:{circle}"),
        }
    }
}

impl Release {
    /// What a standing grant holds for. A group that has widened is another destination, and so is another file.
    pub fn destination(&self) -> String {
        let to = self.audience.map_or_else(|| self.to.to_string(), |audience| format!("{}, {audience}", self.to));
        match &self.terms.file {
            Some(file) => format!("{to}: {}", file.path.display()),
            None => to,
        }
    }

    /// What one confirmation holds for. With a file, that is its present content.
    pub fn target(&self) -> String {
        let version = self.terms.file.as_ref().map(|file| format!(" ({})", file.version));
        self.destination() + &version.unwrap_or_default()
    }
}
