//! The use cases on requests, each in a transaction of its own.

use super::deputies::DeputyError;
use super::presses::{self, PressOutcome};
use crate::cards::{self, RequestCard};
use crate::installation::Installation;
use crate::{grants, store};
use anyhow::Result;
use circlet_core::grant::Grant;
use circlet_core::identity::Identity;
use circlet_core::ids::GrantId;
use circlet_core::person::Person;
use circlet_core::phrases::Language;
use circlet_core::request::{Press, Request};
use circlet_core::time::Moment;
use std::sync::Arc;

/// Lists the requests that wait, and takes people's presses.
pub struct Requests {
    pub(crate) installation: Arc<Installation>,
}

impl Requests {
    /// Oldest first.
    pub fn pending(&self) -> Result<Vec<Request>> {
        self.installation.store.read(store::requests::pending)
    }

    pub fn card(&self, request: &Request, language: Language) -> Result<RequestCard> {
        self.installation.store.read(|db| cards::card(db, request, language))
    }

    /// With only the answers that this person may give.
    pub fn card_for(&self, request: &Request, reader: &Person, language: Language) -> Result<RequestCard> {
        self.installation.store.read(|db| cards::card_for(db, request, reader, language))
    }

    /// Appoints a deputy until a time, or with `None` ends their term.
    pub fn appoint_deputy(&self, by: &Person, who: &Identity, until: Option<Moment>) -> Result<Person, DeputyError> {
        self.installation.store.try_write(|db| super::deputies::appoint(&self.installation, db, by, who, until))
    }

    /// The standing grants that this person may see and revoke, oldest first.
    pub fn grants(&self, person: &Person) -> Result<Vec<Grant>> {
        self.installation.store.read(|db| grants::seen_by(db, person))
    }

    /// Returns whether there was such a grant.
    pub fn revoke_grant(&self, by: &Person, id: GrantId) -> Result<bool> {
        self.installation.store.write(|db| grants::revoke(db, by, id))
    }

    pub fn press(&self, by: &Identity, press: &Press) -> Result<PressOutcome> {
        self.installation.store.write(|db| presses::press(db, &self.installation.channels, by, press))
    }
}
