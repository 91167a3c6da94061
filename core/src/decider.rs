//! Who decides a request.

use serde::{Deserialize, Serialize};

/// Whose word a request needs. An owner's always does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "bool", into = "bool")]
pub enum Decider {
    Owner,
    /// For a release within the speaker's own rights.
    Speaker,
}

/// It is stored as whether the owner is needed.
impl From<bool> for Decider {
    fn from(needs_owner: bool) -> Self {
        if needs_owner { Self::Owner } else { Self::Speaker }
    }
}

impl From<Decider> for bool {
    fn from(decider: Decider) -> Self {
        decider == Decider::Owner
    }
}
