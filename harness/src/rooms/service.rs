//! The use cases on rooms, each in a transaction of its own.

use super::error::RoomError;
use super::readership::{self, Readership};
use super::{agents, enrolment, files, membership, viewers};
use crate::installation::Installation;
use crate::{quotas, store};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{RecordId, RoomId, TurnId};
use circlet_core::input::MAX_UPLOAD_BYTES;
use circlet_core::person::Person;
use circlet_core::record::{Record, Role};
use circlet_core::room::Room;
use circlet_core::turn_log::TurnState;
use circlet_core::visibility::{Provenance, Viewer};
use std::sync::Arc;

/// A stretch of a room's conversation, oldest first.
pub struct ConversationPage {
    pub records: Vec<Record>,
    /// Where the page before this one ends, if there is one.
    pub earlier: Option<RecordId>,
}

/// A group with what an owner has decided about it.
pub struct Group {
    pub room: Room,
    pub enrolled: Option<Circle>,
    pub is_private: bool,
}

/// Finds rooms, and shows each reader what is theirs to see.
pub struct Rooms {
    pub(crate) installation: Arc<Installation>,
}

impl Rooms {
    /// The room at an address, which is added if it is new.
    pub fn at(&self, address: &Address) -> Result<Room> {
        match self.installation.store.read(|db| store::rooms::find(db, address))? {
            Some(room) => Ok(room),
            None => self.installation.store.write(|db| store::rooms::find_or_add(db, address)),
        }
    }

    pub fn get(&self, id: RoomId) -> Result<Room> {
        self.installation.store.read(|db| store::rooms::get(db, id))
    }

    pub fn groups(&self) -> Result<Vec<Room>> {
        self.installation.store.read(store::rooms::groups)
    }

    pub fn groups_with_settings(&self) -> Result<Vec<Group>> {
        self.installation.store.read(|db| {
            let private = store::rooms::private_groups(db)?;
            let group = |room: Room| {
                let enrolled = store::enrolments::of_group(db, room.place)?;
                Ok(Group { enrolled, is_private: private.contains(&room.place), room })
            };
            store::rooms::groups(db)?.into_iter().map(group).collect()
        })
    }

    /// An owner keeps a group's talk from those outside it, or opens it again.
    pub fn set_private(&self, by: &Person, group: &Room, is_private: bool) -> Result<(), RoomError> {
        if !by.is_owner() {
            return Err(RoomError::NotAnOwner);
        }
        self.installation.store.write(|db| membership::set_private(db, by, group, is_private))?;
        Ok(self.installation.store.sync()?)
    }

    /// Who can see what was said there. It is for something that `told` sees.
    pub fn readership(&self, told: &Person, said: Provenance) -> Result<Readership> {
        self.installation.store.read(|db| readership::readership(db, &self.installation.policy(), told, said))
    }

    /// Who can recall each group that this person is confirmed to belong to.
    pub async fn groups_of(&self, person: &Person) -> Result<Vec<Readership>> {
        let groups: Vec<_> = self.installation.store.read(|db| {
            store::rooms::groups_of(db, &person.identity)?.into_iter().map(|id| store::rooms::get(db, id)).collect()
        })?;
        let mut said: Vec<_> = groups.iter().map(Room::provenance).collect();
        let mut viewer = self.viewer_as(person)?;
        membership::confirm_membership(&self.installation, &mut viewer, said.clone()).await?;
        said.sort_by_key(|said| said.place);
        said.into_iter().filter(|said| viewer.sees(*said)).map(|said| self.readership(person, said)).collect()
    }

    /// Gives all who belong to a group at least `circle`, or with `None` ends that. It is on the disk when this returns.
    pub fn enrol(&self, by: &Person, group: &Address, circle: Option<Circle>) -> Result<Room, RoomError> {
        let room = self.installation.store.try_write(|db| enrolment::enrol(db, by, group, circle))?;
        self.installation.store.sync()?;
        Ok(room)
    }

    /// Each enrolled group with its circle.
    pub fn enrolled(&self) -> Result<Vec<(Room, Circle)>> {
        self.installation.store.read(enrolment::enrolled_groups)
    }

    /// A person with no more trust from enrolment than their chat service confirms now.
    pub async fn confirmed(&self, person: Person) -> Result<Person> {
        Ok(enrolment::confirm_enrolment(&self.installation, person).await?.person)
    }

    pub fn exists(&self, address: &Address) -> Result<bool> {
        Ok(self.installation.store.read(|db| store::rooms::find(db, address))?.is_some())
    }

    /// Newest first.
    pub fn terminal_sessions(&self, limit: u32) -> Result<Vec<Room>> {
        self.installation.store.read(|db| store::rooms::terminal_sessions(db, limit))
    }

    /// What someone may see in their direct chat.
    pub fn viewer_of(&self, identity: &Identity) -> Result<Viewer> {
        self.viewer_as(&self.installation.store.read(|db| store::people::get(db, identity))?)
    }

    /// As [`Self::viewer_of`], for someone whose circle has been confirmed.
    pub fn viewer_as(&self, person: &Person) -> Result<Viewer> {
        self.installation.store.read(|db| viewers::viewer_of(db, person, &self.installation.policy()))
    }

    /// Drops the less trusted exchanges from a room's conversation.
    pub fn clean(&self, address: &Address) -> Result<()> {
        self.installation.store.write(|db| store::rooms::clean(db, store::rooms::find_or_add(db, address)?.id))
    }

    /// The end of the present conversation or, with `before`, what was said before that record.
    pub fn conversation(
        &self,
        room: &Room,
        viewer: &Viewer,
        before: Option<RecordId>,
        limit: u32,
    ) -> Result<ConversationPage> {
        self.installation.store.read(|db| {
            let after = if before.is_some() { RecordId(0) } else { room.conversation_start };
            let mut records = store::records::in_room(db, room.id, after, before, limit)?;
            let oldest = records.first().map(|record| record.id).or(before).unwrap_or(RecordId(i64::MAX));
            let has_earlier = !store::records::in_room(db, room.id, RecordId(0), Some(oldest), 1)?.is_empty();
            records.retain(|record| viewer.sees(record.provenance()) && record.role != Role::Summary);
            Ok(ConversationPage { records, earlier: has_earlier.then_some(oldest) })
        })
    }

    /// Files are taken only from those who could have them read.
    pub fn takes_files_from(&self, person: &Person) -> bool {
        self.installation.policy().row(person.circle).has_tool("read")
    }

    /// Saves a person's file in the room's inbox, and returns its path from the workspace.
    pub fn hand_in(&self, room: &Room, person: &Person, name: &str, bytes: &[u8]) -> Result<String, RoomError> {
        if !self.takes_files_from(person) {
            return Err(RoomError::TakesNoFiles);
        }
        if bytes.len() > MAX_UPLOAD_BYTES {
            return Err(RoomError::FileTooBig);
        }
        quotas::take_file(&self.installation, person, bytes.len())??;
        Ok(files::save_in_inbox(&self.installation, room, room.provenance(), &person.authorship(), name, bytes)?)
    }

    /// How one of an agent's own requests stands: its state, and its answer once it has one.
    pub fn follow_up(&self, agent: &Identity, id: TurnId) -> Result<(TurnState, String), RoomError> {
        self.installation.store.write(|db| agents::follow_up(db, agent, id))?.ok_or(RoomError::NoSuchRequest)
    }

    /// The reminders, task results and messages that have come to an agent since it last asked.
    pub fn news_for(&self, agent: &Identity) -> Result<Vec<Record>> {
        self.installation.store.write(|db| agents::news_for(db, agent))
    }
}
