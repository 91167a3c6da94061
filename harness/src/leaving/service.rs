//! What an owner does for someone who leaves.

use super::{erasure, export};
use crate::installation::Installation;
use crate::people::{self, PeopleError, TrustChange};
use crate::recall::Recall;
use crate::store;
use crate::store::departures::Belongings;
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::RecordId;
use circlet_core::person::Person;
use serde_json::Value;
use std::sync::Arc;

pub struct Leaving {
    pub(crate) installation: Arc<Installation>,
    pub(crate) recall: Arc<Recall>,
}

impl Leaving {
    /// Hands `write` each of a person's records, tasks and files.
    pub fn export(&self, by: &Identity, identity: &Identity, mut write: impl FnMut(Value)) -> Result<(), PeopleError> {
        let person = self.known(by, identity)?;
        Ok(export::export(&self.installation, &person, None, &mut |entry| {
            write(entry);
            Ok(())
        })?)
    }

    /// Takes someone off the trust list, if they are on it, and erases all that is theirs. Returns how many records
    /// went.
    pub fn remove_and_erase(&self, by: &Identity, identity: &Identity) -> Result<usize, PeopleError> {
        let Installation { store, channels, .. } = &*self.installation;
        let person = self.known(by, identity)?;
        match store.try_write(|db| people::change_trust(db, channels, by, identity, TrustChange::Remove)) {
            Ok(_) | Err(PeopleError::NotListed(_) | PeopleError::OnlyEnrolled(_)) => {}
            Err(error) => return Err(error),
        }
        let count = erasure::erase(&self.installation, &person, by)?;
        store.write(|db| store::departures::forget_details(db, &person))?;
        self.recall.purge()?;
        Ok(count)
    }

    /// A mistyped identity must not pass for someone of whom nothing is stored.
    fn known(&self, by: &Identity, identity: &Identity) -> Result<Person, PeopleError> {
        let store = &self.installation.store;
        store.read(|db| Ok(people::ensure_owner(db, by)))??;
        let person = store.read(|db| store::people::get(db, identity))?;
        // The authors of an imported chat have records, and have never spoken to circlet.
        let has_records =
            || store.read(|db| Ok(!Belongings::of(db, &person)?.records_after(db, RecordId(0), 1)?.is_empty()));
        if person.id.is_some() || has_records()? { Ok(person) } else { Err(PeopleError::Unknown(identity.clone())) }
    }
}
