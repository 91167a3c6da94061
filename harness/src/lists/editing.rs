//! Makes lists, and writes and ticks their entries. Each change is a row of its own, so that none overwrites another.

use super::error::ListError;
use super::messages;
use crate::store::entries::NewWording;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::ids::{EntryId, ListId, TurnId};
use circlet_core::list::{self, List, MAX_ENTRIES, MAX_LISTS};
use circlet_core::person::Person;
use circlet_core::visibility::{Provenance, Viewer};

/// Who writes, and whose words they write.
pub(crate) struct Writer<'a> {
    pub person: &'a Person,
    pub authorship: Authorship,
    pub turn: Option<TurnId>,
}

impl<'a> Writer<'a> {
    /// Someone who types or presses themselves.
    pub fn in_person(person: &'a Person) -> Self {
        Self { person, authorship: person.authorship(), turn: None }
    }

    pub(super) fn wording(&'a self, text: &'a str) -> NewWording<'a> {
        NewWording { text, identity: &self.person.identity, authorship: &self.authorship, turn: self.turn }
    }

    /// A list that has yet to be stored.
    pub(super) fn draft(&self, name: &str, homes: Vec<Provenance>) -> Result<List, ListError> {
        Ok(List {
            id: ListId(0),
            name: list::clean_name(name)?,
            homes,
            creator: self.person.identity.clone(),
            authorship: self.authorship.clone(),
            options: Vec::new(),
            closes: None,
            is_closed: false,
        })
    }

    pub(super) fn store(&self, db: &Db, list: List) -> Result<List, ListError> {
        let is_own = |list: &&List| self.person.is(&list.creator) && !list.is_closed;
        if store::lists::all(db)?.iter().filter(is_own).count() >= MAX_LISTS {
            return Err(ListError::TooMany);
        }
        Ok(List { id: store::lists::add(db, &list, self.turn)?, ..list })
    }
}

/// Its name must differ from those of the lists that `viewer` sees beside it.
pub(crate) fn create(db: &Db, by: &Writer, viewer: &Viewer, name: &str, home: Provenance) -> Result<List, ListError> {
    let new = by.draft(name, vec![home])?;
    let is_beside = |other: &List| match new.circle() {
        Some(_) => other.circle().is_some(),
        None => other.is_at_home_with(viewer),
    };
    let clashes = |other: &List| {
        !other.is_poll() && other.is_seen_by(viewer) && is_beside(other) && list::is_same_name(&other.name, &new.name)
    };
    match store::lists::all(db)?.into_iter().find(clashes) {
        Some(other) => Err(ListError::NameTaken(other.id)),
        None => by.store(db, new),
    }
}

fn ensure_plain(list: &List) -> Result<(), ListError> {
    if list.is_poll() { Err(ListError::IsAPoll) } else { Ok(()) }
}

fn ensure_has(db: &Db, list: &List, id: EntryId) -> Result<(), ListError> {
    ensure_plain(list)?;
    store::entries::get(db, id)?.filter(|entry| entry.list == list.id).map(drop).ok_or(ListError::NoSuchEntry(id))
}

pub(crate) fn add(db: &Db, by: &Writer, list: &List, text: &str) -> Result<EntryId, ListError> {
    ensure_plain(list)?;
    if store::entries::count(db, list.id)? >= MAX_ENTRIES {
        return Err(ListError::Full);
    }
    let id = store::entries::add(db, list.id, by.wording(&list::clean_entry(text)?))?;
    messages::update(db, list.id)?;
    Ok(id)
}

pub(crate) fn reword(db: &Db, by: &Writer, list: &List, id: EntryId, text: &str) -> Result<(), ListError> {
    ensure_has(db, list, id)?;
    store::entries::reword(db, id, by.wording(&list::clean_entry(text)?))?;
    Ok(messages::update(db, list.id)?)
}

pub(crate) fn tick(db: &Db, by: &Writer, list: &List, id: EntryId, done: bool) -> Result<(), ListError> {
    ensure_has(db, list, id)?;
    store::entries::tick(db, id, done, by.turn)?;
    Ok(messages::update(db, list.id)?)
}

/// Removes the ticked entries, and returns how many there were.
pub(crate) fn clear(db: &Db, list: &List) -> Result<usize, ListError> {
    ensure_plain(list)?;
    let mut done = store::entries::of_list(db, list.id)?;
    done.retain(|entry| entry.done);
    done.iter().try_for_each(|entry| store::entries::remove(db, entry.id))?;
    messages::update(db, list.id)?;
    Ok(done.len())
}

/// For words that nobody has confirmed: a room's own list becomes as private as what is said there now.
pub(crate) fn keep_as_private_as(db: &Db, list: &List, said: Provenance) -> Result<()> {
    let raised = |home: &Provenance| Provenance { privacy: home.privacy.more_trusted(said.privacy), ..*home };
    store::lists::set_homes(db, list.id, list.homes.iter().map(raised).collect())
}
