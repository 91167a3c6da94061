//! Holds the authors of a text against the present: how far each is trusted now, and whether they may read a room.

use super::viewers;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::labels::Labels;
use circlet_core::phrases::Phrase;
use circlet_core::room::Room;
use std::collections::HashMap;

pub(crate) struct AuthorCheck<'a> {
    db: &'a Db<'a>,
    room: RoomId,
    /// Those who are known to read the room.
    readers: Vec<Identity>,
    /// Each author's circle, and whether they are among the readers.
    standings: HashMap<Identity, (Circle, bool)>,
}

pub(crate) struct Assessment {
    /// No text is more trusted than its authors are now.
    pub influence: Circle,
    /// Whose trust has made it fall, in words for a card.
    pub lowered_by: Option<String>,
    /// An author who may not read the room, in words for a card.
    pub exposed_by: Option<String>,
}

impl<'a> AuthorCheck<'a> {
    pub fn new(db: &'a Db<'a>, room: &Room, speaker: &Identity) -> Result<Self> {
        let mut readers = viewers::known_readers(db, room)?;
        readers.push(speaker.clone());
        Ok(Self { db, room: room.id, readers, standings: HashMap::new() })
    }

    fn standing_of(&mut self, author: &Identity) -> Result<(Circle, bool)> {
        if let Some(standing) = self.standings.get(author) {
            return Ok(*standing);
        }
        let person = store::people::get(self.db, author)?;
        let standing = (person.circle, self.readers.iter().any(|reader| person.is(reader)));
        self.standings.insert(author.clone(), standing);
        Ok(standing)
    }

    pub fn assess(&mut self, Authorship { influence, authors }: &Authorship) -> Result<Assessment> {
        let mut found = Assessment {
            influence: *influence,
            lowered_by: None,
            exposed_by: authors.outsiders.then(|| Phrase::CauseOutside.to_store(&[])),
        };
        for author in &authors.people {
            let (circle, is_reader) = self.standing_of(author)?;
            found.lower(circle, || Phrase::CauseDemoted.to_store(&[&author]));
            if circle != Circle::Owner && !is_reader {
                found.exposed_by.get_or_insert_with(|| Phrase::CauseAuthor.to_store(&[&author]));
            }
        }
        if authors.projects.iter().any(|session| *session != self.room) {
            let what = || Phrase::CauseTerminal.to_store(&[]);
            found.lower(Circle::Insiders, what);
            found.exposed_by.get_or_insert_with(what);
        }
        Ok(found)
    }

    /// Works a turn's labels out afresh.
    pub fn refresh(&mut self, labels: &mut Labels) -> Result<()> {
        let Assessment { influence, lowered_by, exposed_by } = self.assess(&labels.authorship())?;
        labels.lower(influence, &lowered_by.unwrap_or_default());
        if let Some(what) = exposed_by {
            labels.expose(what);
        }
        Ok(())
    }
}

impl Assessment {
    fn lower(&mut self, circle: Circle, what: impl FnOnce() -> String) {
        if !circle.is_at_least(self.influence) {
            (self.influence, self.lowered_by) = (circle, Some(what()));
        }
    }
}
