//! A permitted action that queues for a resource.

use crate::identity::Identity;
use crate::ids::{JobId, RoomId, TurnId};
use crate::labels::Labels;
use crate::room::Room;
use crate::time::Moment;
use crate::visibility::Provenance;
use serde::Serialize;
use serde_json::Value;

words! {
    pub enum JobState {
        Waiting = "waiting",
        Running = "running",
        Done = "done",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Job {
    pub id: JobId,
    pub action: String,
    pub args: Value,
    pub resource: String,
    pub turn: TurnId,
    pub room: RoomId,
    pub identity: Identity,
    pub labels: Labels,
    pub state: JobState,
    pub created: Moment,
}

impl Job {
    pub fn line(&self) -> String {
        format!("job {} · {} on {} · {}", self.id, self.action, self.resource, self.state)
    }

    /// Its result stays as private as the turn that queued it, even if `room` has widened since.
    pub fn provenance(&self, room: &Room) -> Provenance {
        Provenance { privacy: room.audience.more_trusted(self.labels.circle()), ..room.provenance() }
    }
}
