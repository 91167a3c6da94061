//! The released methods of `Db` for rooms and their readers.

use super::{agents, viewers};
use crate::channel::released::room;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{RoomId, TurnId};
use circlet_core::person::Person;
use circlet_core::policy::Policy;
use circlet_core::record::Record;
use circlet_core::room::Room;
use circlet_core::turn_log::TurnState;
use circlet_core::visibility::Viewer;

impl Db<'_> {
    deprecated! {
        "`engine.rooms.viewer_of`" =>
        pub fn viewer(&self, room: &Room, circle: Circle, policy: &Policy) -> Result<Viewer> {
            viewers::viewer(self, room, circle, policy)
        }
        "`engine.rooms.viewer_of`" =>
        pub fn viewer_of(&self, person: &Person, policy: &Policy) -> Result<Viewer> {
            viewers::viewer_of(self, person, policy)
        }
        "`engine.rooms.follow_up`" =>
        pub fn follow_up(&self, agent: &Identity, id: TurnId) -> Result<Option<(TurnState, String)>> {
            agents::follow_up(self, agent, id)
        }
        "`engine.rooms.news_for`" =>
        pub fn news_for(&self, agent: &Identity) -> Result<Vec<Record>> { agents::news_for(self, agent) }
        "`engine.intake.take_updates`" =>
        pub fn note_membership(&self, place: RoomId, left: Option<&Identity>) -> Result<()> {
            match left {
                Some(who) => super::note_leaving(self, place, who),
                None => store::rooms::note_change_of_readers(self, place),
            }
        }
        "`engine.intake.take_updates`" =>
        pub fn move_group(&self, old: i64, new: i64) -> Result<()> {
            store::rooms::move_group(self, &room(old), &room(new))
        }
    }
}
