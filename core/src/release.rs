//! Words on their way to another room.

use crate::address::Address;
use crate::circle::Circle;
use serde::{Deserialize, Serialize};

/// Words for another room.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub to: Destination,
    pub readers: String,
    /// The audience of a group, as the card names it. A person reads as themselves whatever their circle.
    pub audience: Option<Circle>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Room(Address),
    Notices(Circle),
}

impl std::fmt::Display for Destination {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Room(address) => address.fmt(formatter),
            Self::Notices(circle) => write!(formatter, "notices:{circle}"),
        }
    }
}

impl Release {
    /// What a confirmation holds for. A group that has widened is another destination.
    pub fn destination(&self) -> String {
        self.audience.map_or_else(|| self.to.to_string(), |audience| format!("{}, {audience}", self.to))
    }
}
