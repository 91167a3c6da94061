//! Finds people for an owner.

use super::service::People;
use crate::store;
pub use crate::store::roster::{PeopleOrder, PeopleSearch, Standing};
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::person::Person;

const SPENDING_DAYS: u64 = 30;
/// A search by name looks at no more people than this.
const MAX_NAMESAKES: u32 = 200;

pub struct RosterEntry {
    pub person: Person,
    /// Of the last 30 days.
    pub tokens: i64,
    pub cost: f64,
}

impl People {
    /// One entry for each identity that is in the trust list or has spoken, unless it was removed.
    pub fn search(&self, search: &PeopleSearch, limit: u32) -> Result<Vec<RosterEntry>> {
        let first_day = self.installation.today() - chrono::Days::new(SPENDING_DAYS - 1);
        self.installation.store.read(|db| {
            let entry =
                |(identity, tokens, cost)| Ok(RosterEntry { person: store::people::get(db, &identity)?, tokens, cost });
            store::roster::search(db, search, first_day, limit)?.into_iter().map(entry).collect()
        })
    }

    /// The identities of the person whom `words` identify, or else those that have the words in their name.
    pub fn called(&self, words: &str) -> Result<Vec<Identity>> {
        match self.installation.channels.read_identity(words) {
            Ok(identity) => Ok(self.get(&identity)?.identities().cloned().collect()),
            Err(_) => self.installation.store.read(|db| store::roster::identities_called(db, words, MAX_NAMESAKES)),
        }
    }

    pub fn deputies(&self) -> Result<Vec<Person>> {
        self.installation.store.read(store::people::deputies)
    }

    /// Whether a pass for this identity would open somebody's past. A removed name starts afresh.
    pub fn has_account(&self, identity: &Identity) -> Result<bool> {
        self.installation.store.read(|db| {
            let starts_afresh = identity.channel().is_none() && store::departures::was_removed(db, identity)?;
            Ok(store::people::get(db, identity)?.id.is_some() && !starts_afresh)
        })
    }
}
