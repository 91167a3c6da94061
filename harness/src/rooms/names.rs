//! How people and rooms are named to the model.

use crate::store::{self, Db};
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::person::Person;
use circlet_core::record::{Record, Role};
use circlet_core::text;
use circlet_core::visibility::PlaceKind;
use std::collections::HashMap;

/// Anyone can take any name, so one that two of the people at hand share gets its identity.
pub(crate) struct Names {
    /// `None` for a name that is shared.
    holders: HashMap<String, Option<Identity>>,
}

impl Names {
    pub fn among<'a>(speaker: &Person, records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut holders = HashMap::from([(speaker.name().to_lowercase(), Some(speaker.identity.clone()))]);
        for record in records.into_iter().filter(|record| record.role == Role::Message) {
            let identity = if record.is_of(speaker) { Some(&speaker.identity) } else { record.identity.as_ref() };
            let holder = holders.entry(record.author.to_lowercase()).or_insert(identity.cloned());
            holder.take_if(|holder| Some(&*holder) != identity);
        }
        Self { holders }
    }

    pub fn of(&self, name: &str, identity: Option<&Identity>) -> String {
        let is_shared = self.holders.get(&name.to_lowercase()).is_some_and(Option::is_none);
        identity.filter(|_| is_shared).map_or_else(|| plain(name), |identity| format!("{} ({identity})", plain(name)))
    }
}

/// One short line that cannot pass for the end of one of code's own.
fn plain(name: &str) -> String {
    text::excerpt(name, 64).replace(['[', ']', '"'], "'")
}

/// A group's title is words of its members, so it is left out beside text that is more trusted than they were.
pub(crate) fn group_name(db: &Db, place: RoomId, beside: Circle) -> Result<String> {
    let title = store::rooms::title_for(db, place, beside)?;
    Ok(title.map_or("a group".into(), |title| format!("the group \"{}\"", plain(&title))))
}

/// Lists records for the model: each with its id, date, author and room.
pub(crate) struct Listing<'a> {
    pub db: &'a Db<'a>,
    pub names: Names,
    pub zone: Tz,
    /// Records of this place are listed without their room.
    pub here: Option<RoomId>,
    pub bytes_each: usize,
}

impl Listing<'_> {
    pub fn line(&self, record: &Record) -> Result<String> {
        let author = match (record.role, &record.identity) {
            // So that what one person has told is not taken for another's.
            (Role::Note | Role::Reply | Role::TaskResult, Some(identity)) => {
                let whom = store::people::get(self.db, identity)?;
                let name = if record.kind == PlaceKind::Group { whom.label() } else { whom.name() };
                format!("{} {}", if record.role == Role::Note { "note for" } else { "circlet to" }, plain(&name))
            }
            _ => self.names.of(&record.author, record.identity.as_ref()),
        };
        let room = match record.kind {
            _ if self.here == Some(record.place) => String::new(),
            PlaceKind::Group => format!(", in {}", group_name(self.db, record.place, record.influence)?),
            PlaceKind::Direct if record.role == Role::Imported => ", imported".into(),
            PlaceKind::Direct => ", in private".into(),
            PlaceKind::Published => ", published".into(),
        };
        let thread = if record.room == record.place { String::new() } else { format!(", thread {}", record.room) };
        // Further lines are indented, so that none can pass for another record.
        let words = text::cut_middle(&record.text, self.bytes_each).replace('\n', "\n  ");
        Ok(format!("#{} {} {author}{room}{thread}: {words}", record.id, record.time.to_minute(self.zone)))
    }
}
