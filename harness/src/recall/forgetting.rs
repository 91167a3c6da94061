//! What people do to records: erase them, and open them to a circle. The model can do neither on its own.

use crate::audit::Event;
use crate::store::{Db, Draft, Person, Record, RecordId, Role, Wake};
use crate::visibility::{Kind, Provenance, Viewer};
use crate::{Address, Circle, Engine};
use anyhow::Result;
use serde_json::json;

const MAX_NOTICE_BYTES: usize = 32_000;

fn notice_board() -> Address {
    Address::Archive("notices".into())
}

impl Record {
    pub fn may_be_forgotten_by(&self, person: &Person) -> bool {
        person.is_owner() || self.identity.as_ref() == Some(&person.identity)
    }
}

impl Db<'_> {
    /// Returns how many records went, or `None` if this is no record of theirs. [`Engine::purge`] must follow.
    pub fn forget(&self, id: RecordId, by: &Person) -> Result<Option<usize>> {
        if self.record(id)?.is_none_or(|record| !record.may_be_forgotten_by(by)) {
            return Ok(None);
        }
        let count = self.erase(id)?;
        self.audit(Event::Forgotten, &by.identity, json!({"record": id, "erased": count})).map(|()| Some(count))
    }

    /// Publishes a text to `circle` and the circles above it.
    pub fn announce(
        &self,
        by: &Person,
        circle: Circle,
        influence: Circle,
        text: &str,
        sources: Vec<RecordId>,
    ) -> Result<RecordId> {
        anyhow::ensure!(
            (1..=MAX_NOTICE_BYTES).contains(&text.trim().len()),
            "a notice is 1 to {MAX_NOTICE_BYTES} bytes"
        );
        let room = self.room_at(&notice_board())?;
        let provenance = Provenance { place: room.place, kind: Kind::Published, privacy: circle };
        let id = self.add_record(Draft {
            provenance,
            sources,
            ..Draft::new(&room, Role::Broadcast, influence, text.into(), self.now).by(by)
        })?;
        self.wake(Wake::Screen(None));
        self.audit(Event::Published, &by.identity, json!({"record": id, "circle": circle})).map(|()| id)
    }

    /// Newest first.
    pub fn notices(&self, viewer: &Viewer, limit: usize) -> Result<Vec<Record>> {
        let Some(room) = self.known_room(&notice_board())? else { return Ok(Vec::new()) };
        let all = self.records_with_role(room.id, Role::Broadcast, RecordId(0))?;
        Ok(all.into_iter().rev().filter(|record| viewer.sees(record.provenance())).take(limit).collect())
    }
}

impl Engine {
    /// Removes what is left of erased records from the indexes and from the store's write-ahead log.
    pub fn purge(&self) -> Result<()> {
        if self.home.root().join("memory").exists() {
            self.update_index(&mut |_| ())?;
        }
        self.store.scrub()
    }
}
