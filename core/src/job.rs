//! A permitted action that queues for a resource.

use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::{JobId, RoomId, TurnId};
use crate::labels::Labels;
use crate::post::{MadeFor, Readers};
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
    /// Of what its turn made. That can be more private than the turn's circle, as after a failed check of a group.
    pub privacy: Circle,
    pub state: JobState,
    pub created: Moment,
}

impl Job {
    pub fn line(&self) -> String {
        format!("job {} · {} on {} · {}", self.id, self.action, self.resource, self.state)
    }

    /// Its result stays as private as the turn that queued it, even if `room` has widened since.
    pub fn provenance(&self, room: &Room) -> Provenance {
        Provenance { privacy: room.audience.more_trusted(self.made_for()), ..room.provenance() }
    }

    pub fn readers(&self) -> Readers {
        let members = self.labels.recalled_for().map(Vec::from);
        Readers::Only(MadeFor { circle: self.made_for(), speaker: self.identity.clone(), members })
    }

    fn made_for(&self) -> Circle {
        self.privacy.more_trusted(self.labels.circle())
    }
}
