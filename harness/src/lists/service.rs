//! What a person does to lists outside a chat, each in a transaction of its own.

use super::editing::{self, Writer};
use super::error::ListError;
use super::{access, export, removal};
use crate::installation::Installation;
use crate::rooms;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::EntryId;
use circlet_core::list::{Entry, List};
use circlet_core::person::Person;
use circlet_core::visibility::Viewer;
use std::sync::Arc;

/// A method that names no person acts for the owner at the terminal.
pub struct Lists {
    pub(crate) installation: Arc<Installation>,
}

pub struct NamedEntry {
    pub entry: Entry,
    pub author: String,
}

impl Lists {
    fn as_owner<T>(&self, work: impl FnOnce(&Db, &Viewer, &Person) -> Result<T, ListError>) -> Result<T, ListError> {
        self.installation.store.try_write(|db| {
            let owner = store::people::get(db, &Identity::Terminal)?;
            work(db, &rooms::viewer_of(db, &owner, &self.installation.policy())?, &owner)
        })
    }

    /// Each with the number of its entries.
    pub fn all(&self) -> Result<Vec<(List, usize)>, ListError> {
        self.as_owner(|db, viewer, _| {
            let seen = store::lists::all(db)?.into_iter().filter(|list| list.is_seen_by(viewer));
            seen.map(|list| Ok((list.clone(), store::entries::count(db, list.id)?))).collect()
        })
    }

    pub fn create(&self, name: &str, circle: Circle) -> Result<List, ListError> {
        self.as_owner(|db, viewer, owner| {
            editing::create(db, &Writer::in_person(owner), viewer, name, List::open_to(circle))
        })
    }

    pub fn add(&self, name: &str, text: &str) -> Result<EntryId, ListError> {
        self.as_owner(|db, viewer, owner| {
            editing::add(db, &Writer::in_person(owner), &access::find(db, viewer, owner, name)?, text)
        })
    }

    pub fn entries(&self, name: &str) -> Result<Vec<NamedEntry>, ListError> {
        self.as_owner(|db, viewer, owner| {
            let named =
                |entry: Entry| Ok(NamedEntry { author: store::people::get(db, &entry.identity)?.name(), entry });
            store::entries::of_list(db, access::find(db, viewer, owner, name)?.id)?.into_iter().map(named).collect()
        })
    }

    pub fn csv(&self, name: &str) -> Result<String, ListError> {
        let zone = self.installation.config.timezone;
        self.as_owner(|db, viewer, owner| Ok(export::csv(db, &access::find(db, viewer, owner, name)?, zone)?))
    }

    pub fn remove(&self, name: &str) -> Result<(), ListError> {
        self.as_owner(|db, viewer, owner| removal::remove(db, owner, &access::find(db, viewer, owner, name)?))?;
        Ok(self.installation.store.scrub()?)
    }
}
