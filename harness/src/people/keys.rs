//! The public keys by which a person in an encrypted chat is known. A change counts only once an owner accepts it.

use super::error::PeopleError;
use super::service::People;
use super::trust;
use crate::audit::{self, AuditEvent};
use crate::posts;
use crate::store::{self, Db, Wake};
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::phrases::Phrase;
use circlet_core::post::Button;
use circlet_core::request::Press;
use circlet_core::text;
use circlet_core::time::{DAY, MINUTE};
use serde_json::json;

impl People {
    /// The keys that count for someone who shows `shown` now. The first are taken as they come, and so are those of a
    /// stranger, who has no trust that could be stolen.
    pub fn known_keys(&self, who: &Identity, shown: &[String]) -> Result<Vec<String>> {
        let store = &self.installation.store;
        let (known, person) = store.read(|db| Ok((store::known_keys::of(db, who)?, store::people::get(db, who)?)))?;
        if shown.is_empty() || known == shown || !known.is_empty() && person.is_listed() {
            return Ok(known);
        }
        store.write(|db| store::known_keys::set(db, who, shown)).map(|()| shown.into())
    }

    /// Asks the owners whether `keys` are to count from now on. The last of them is the new one.
    pub fn propose_keys(&self, who: &Identity, keys: &[String]) -> Result<()> {
        let code = text::sha256(format!("{who} {}", keys.join(" ")))[..16].to_owned();
        self.installation.store.write(|db| {
            store::known_keys::propose(db, who, keys, &code)?;
            // Whoever holds the account can make keys as fast as they like. One that must wait is asked about when it is
            // next met.
            let asked = format!("keys {code}");
            if store::meta::was_done(db, &asked)?
                || !store::meta::first_time(db, &format!("keys of {who}"), db.now + MINUTE)?
            {
                return Ok(());
            }
            store::meta::first_time(db, &asked, db.now + DAY * 7)?;
            let (label, key) = (store::people::get(db, who)?.label(), keys.last().map_or("", String::as_str));
            for owner in store::people::owners(db)?.into_iter().filter(|owner| owner.identity != *who) {
                let language = owner.language();
                let text = Phrase::KeysChanged.with(language, &[&text::reveal(&label), &text::reveal(key)]);
                let press = Press::AcceptKeys(code.clone()).to_string();
                let button = Button { label: Phrase::AcceptKeys.text(language), press };
                posts::offer(db, &store::rooms::direct(db, &owner.identity)?, text, vec![button], language)?;
            }
            Ok(())
        })
    }

    /// Those whose new keys wait for an owner.
    pub fn with_changed_keys(&self) -> Result<Vec<Identity>> {
        Ok(self.installation.store.read(store::known_keys::proposals)?.into_iter().map(|(who, _)| who).collect())
    }

    pub fn accept_keys(&self, by: &Identity, who: &Identity) -> Result<(), PeopleError> {
        self.installation.store.try_write(|db| {
            trust::ensure_owner(db, by)?;
            let proposal = store::known_keys::proposals(db)?.into_iter().find(|(other, _)| other == who);
            let (_, code) = proposal.ok_or_else(|| PeopleError::NoNewKeys(who.clone()))?;
            accept_keys(db, by, &code).map(drop).map_err(PeopleError::from)
        })
    }
}

/// For an owner's press. False when no proposal has that code any more.
pub(crate) fn accept_keys(db: &Db, by: &Identity, code: &str) -> Result<bool> {
    let Some(who) = store::known_keys::accept(db, code)? else { return Ok(false) };
    // Posts to them have been held.
    db.wake(Wake::Everything);
    audit::record(db, AuditEvent::KeysAccepted, &who, json!({"by": by})).map(|()| true)
}
