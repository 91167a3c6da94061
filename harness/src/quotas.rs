//! Holds what people hand in against their daily quotas, and against the room on the disk.

use crate::installation::Installation;
use crate::posts;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::quota::{Amount, Quota};

/// The quotas that apply to someone, each with whose it is.
fn of(installation: &Installation, person: &Person) -> impl Iterator<Item = (String, Quota)> + use<> {
    let policy = installation.policy();
    let row = policy.row(person.circle);
    let both = [(person.key().to_string(), row.quota_of_each()), (person.circle.to_string(), row.quota_of_all())];
    both.into_iter().filter(|(_, quota)| quota.has_limit())
}

/// Whether this much more would fit today. The owners are told the first time that it does not.
fn has_room(installation: &Installation, db: &Db, person: &Person, more: Amount) -> Result<bool> {
    for (whose, quota) in of(installation, person) {
        if !quota.has_room(store::quotas::used(db, installation.today(), &whose)?, more) {
            // Once for a circle, since a crowd of strangers could each fill their own.
            if store::meta::first_time(db, &format!("quota in {}", person.circle), installation.end_of_today())? {
                posts::tell_owners(db, Phrase::OverQuotaBy, &[&whose])?;
            }
            return Ok(false);
        }
    }
    Ok(true)
}

/// Counts it, if it fits.
pub(crate) fn take(installation: &Installation, db: &Db, person: &Person, amount: Amount) -> Result<bool> {
    if !has_room(installation, db, person, amount)? {
        return Ok(false);
    }
    for (whose, _) in of(installation, person) {
        store::quotas::add(db, installation.today(), &whose, amount)?;
    }
    Ok(true)
}

/// Why a file is not saved.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum NoRoom {
    #[error("today's quota of bytes is used up")]
    InQuota,
    #[error("the disk is nearly full")]
    OnDisk,
}

impl NoRoom {
    pub fn phrase(self) -> Phrase {
        match self {
            Self::InQuota => Phrase::OverQuota,
            Self::OnDisk => Phrase::NoRoomForFiles,
        }
    }
}

/// For a look before a file is fetched. It counts nothing.
pub(crate) fn could_take_file(
    installation: &Installation,
    person: &Person,
    bytes: usize,
) -> Result<Result<(), NoRoom>> {
    if !person.is_owner() && installation.home.free_space()? < installation.config.storage.refuse_below {
        return Ok(Err(NoRoom::OnDisk));
    }
    let fits = installation.store.write(|db| has_room(installation, db, person, Amount::file(bytes)))?;
    Ok(if fits { Ok(()) } else { Err(NoRoom::InQuota) })
}

/// Counts a file that is about to be saved, if there is room for it.
pub(crate) fn take_file(installation: &Installation, person: &Person, bytes: usize) -> Result<Result<(), NoRoom>> {
    if let Err(no_room) = could_take_file(installation, person, bytes)? {
        return Ok(Err(no_room));
    }
    let fits = installation.store.write(|db| take(installation, db, person, Amount::file(bytes)))?;
    Ok(if fits { Ok(()) } else { Err(NoRoom::InQuota) })
}
