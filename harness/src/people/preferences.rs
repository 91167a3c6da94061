//! What people settle for themselves.

use super::service::People;
use super::trust;
use crate::{later, store};
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::ids::PassId;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_core::person::Person;
use circlet_core::phrases::Language;
use circlet_core::{mask, text};

const MAX_NAME_CHARS: usize = 64;

pub struct Preferences {
    /// Without these two, their chat service's word counts.
    pub name: Option<String>,
    pub language: Option<Language>,
    pub zone: Tz,
}

fn is_session_of(person: &Person, pass: &Pass) -> bool {
    pass.purpose == PassPurpose::Session && pass.identity.as_ref().is_some_and(|holder| person.is(holder))
}

impl People {
    pub fn preferences(&self, person: &Person) -> Result<Preferences> {
        let (name, language) = self.installation.store.read(|db| store::people::choices(db, person))?;
        Ok(Preferences { name, language, zone: person.zone(self.installation.config.timezone) })
    }

    pub fn set_preferences(&self, person: &Person, Preferences { name, language, zone }: Preferences) -> Result<()> {
        let name = name.map(|name| text::excerpt(&text::reveal(&mask::secrets(&name)), MAX_NAME_CHARS));
        self.installation.store.write(|db| {
            store::people::set_choices(
                db,
                &person.identity,
                name.as_deref().filter(|name| !name.is_empty()),
                language,
            )?;
            if zone != person.zone(self.installation.config.timezone) {
                later::move_person(db, person, zone)?;
            }
            Ok(())
        })
    }

    /// A person's sessions, each with whether `secret` is its secret.
    pub fn sessions_of(&self, person: &Person, secret: &str) -> Result<Vec<(Pass, bool)>> {
        self.installation.store.read(|db| {
            let present = store::passes::valid(db, PassPurpose::Session, secret)?.map(|pass| pass.id);
            let mut sessions = store::passes::list(db, &[PassPurpose::Session])?;
            sessions.retain(|pass| is_session_of(person, pass) && pass.expires.is_none_or(|expires| db.now < expires));
            Ok(sessions.into_iter().map(|pass| (pass.clone(), present == Some(pass.id))).collect())
        })
    }

    /// Ends one of a person's own sessions, if there is such a one. That is on the disk when this returns.
    pub fn end_session(&self, person: &Person, id: PassId) -> Result<()> {
        let is_it = |pass: &Pass| pass.id == id && is_session_of(person, pass);
        self.installation.store.write(|db| trust::revoke(db, &person.identity, &[PassPurpose::Session], is_it))?;
        self.installation.store.sync()
    }
}
