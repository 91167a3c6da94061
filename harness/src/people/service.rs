//! The use cases on people, each in a transaction of its own.

use super::error::PeopleError;
use super::invitations::Invitation;
use super::trust::{self, TrustChange};
use super::{invitations, links, passes};
use crate::channel::Channel;
use crate::installation::Installation;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_core::person::Person;
use circlet_core::time::{DAY, MINUTE, Moment};
use std::sync::Arc;

/// The store's key that ends the offer of a first sign-in link.
const OWNER_HAS_VISITED: &str = "portal-owner-has-visited";

/// `by` is always the verified identity of whoever asks.
pub struct People {
    pub(crate) installation: Arc<Installation>,
}

impl People {
    pub fn get(&self, identity: &Identity) -> Result<Person> {
        self.installation.store.read(|db| store::people::get(db, identity))
    }

    /// Those who were placed, enrolled or blocked, most trusted first.
    pub fn listed(&self) -> Result<Vec<Person>> {
        self.installation.store.read(store::people::listed)
    }

    /// Those placed or enrolled in `circle` or a more trusted one.
    pub fn placed_from(&self, circle: Circle) -> Result<Vec<Person>> {
        self.installation.store.read(|db| store::people::placed_from(db, circle))
    }

    /// Whether anyone in a chat service is an owner.
    pub fn has_chat_owner(&self) -> Result<bool> {
        self.installation.store.read(store::people::has_chat_owner)
    }

    /// Whether this change would leave no lasting owner in a chat service or the portal. Only the terminal may make it.
    pub fn takes_the_last_owner(&self, identity: &Identity, change: &TrustChange) -> Result<bool> {
        self.installation.store.read(|db| trust::takes_the_last_owner(db, &store::people::get(db, identity)?, change))
    }

    /// Whether they have written in a chat service's direct chat, which circlet cannot begin.
    pub fn has_opened_a_chat(&self, person: &Person) -> Result<bool> {
        Ok(self.installation.store.read(|db| store::people::last_chat(db, person))?.is_some())
    }

    /// It is on the disk when this returns, so that no power cut gives trust back.
    pub fn change_trust(&self, by: &Identity, identity: &Identity, change: TrustChange) -> Result<Person, PeopleError> {
        self.write_to_disk(|db| trust::change_trust(db, &self.installation.channels, by, identity, change))
    }

    /// Makes `other` the same person as `identity`, in that one's circle.
    pub fn link(&self, by: &Identity, identity: &Identity, other: &Identity) -> Result<Person, PeopleError> {
        self.write_to_disk(|db| links::link(db, &self.installation.channels, by, identity, other))
    }

    /// Returns the person that the identity is from now on.
    pub fn unlink(&self, by: &Identity, identity: &Identity) -> Result<Person, PeopleError> {
        self.write_to_disk(|db| links::unlink(db, by, identity))
    }

    /// A link into a circle, in the channel with this prefix or else in the first that is set up.
    pub async fn invite(
        &self,
        by: &Identity,
        invitation: impl Into<Invitation>,
        prefix: Option<&str>,
    ) -> Result<String, PeopleError> {
        let invitation = invitation.into();
        let is_wanted = |channel: &&dyn Channel| prefix.is_none_or(|prefix| channel.profile().prefix == prefix);
        let wanted: Vec<_> = self.installation.channels.all().filter(is_wanted).collect();
        for channel in wanted {
            let account = match self.installation.channel_state(channel.profile()).account()? {
                Some(account) => Some(account),
                None => channel.find_account(&self.installation.config).await?,
            };
            if let Some(account) = account {
                return self
                    .installation
                    .store
                    .try_write(|db| invitations::invite(db, channel, &account, by, &invitation));
            }
        }
        Err(PeopleError::NoChannel)
    }

    /// `circle` is for an agent that is not in the trust list yet.
    pub fn create_token(
        &self,
        by: &Identity,
        agent: &Identity,
        circle: Option<Circle>,
        expires: Option<Moment>,
    ) -> Result<String, PeopleError> {
        self.installation
            .store
            .try_write(|db| passes::create_token(db, &self.installation.channels, by, agent, circle, expires))
    }

    pub fn create_metrics_token(&self, by: &Identity, expires: Option<Moment>) -> Result<String, PeopleError> {
        self.installation.store.try_write(|db| passes::create_metrics_token(db, by, expires))
    }

    pub fn opens_metrics(&self, token: &str) -> Result<bool> {
        Ok(self.installation.store.read(|db| store::passes::valid(db, PassPurpose::Metrics, token))?.is_some())
    }

    /// It works once, within a day. `circle` is for someone who is not in the trust list yet.
    pub fn sign_in_link(
        &self,
        by: &Identity,
        identity: &Identity,
        circle: Option<Circle>,
    ) -> Result<String, PeopleError> {
        let code = self
            .installation
            .store
            .try_write(|db| passes::sign_in_code(db, &self.installation.channels, by, identity, circle, DAY))?;
        Ok(self.installation.sign_in_url(&code))
    }

    /// A link for `portal:owner`, until an owner has used the portal or that user has been demoted.
    pub fn first_owner_link(&self) -> Result<Option<String>, PeopleError> {
        let owner = Identity::Portal("owner".into());
        let person = self.get(&owner)?;
        let was_demoted = person.blocked || person.placed.is_some_and(|circle| circle != Circle::Owner);
        if was_demoted || self.installation.store.read(|db| store::meta::get::<bool>(db, OWNER_HAS_VISITED))?.is_some()
        {
            return Ok(None);
        }
        self.sign_in_link(&Identity::Terminal, &owner, Some(Circle::Owner)).map(Some)
    }

    /// Whom a sign-in code is for. Asking does not use it up.
    pub fn who_would_sign_in(&self, code: &str) -> Result<Option<Identity>> {
        Ok(self
            .installation
            .store
            .read(|db| store::passes::valid(db, PassPurpose::SignIn, code))?
            .and_then(|pass| pass.identity))
    }

    /// Uses a sign-in code up, and returns the secret of a new session.
    pub fn sign_in(&self, code: &str) -> Result<Option<String>> {
        self.installation.store.write(|db| {
            let Some(session) = passes::sign_in(db, code)? else { return Ok(None) };
            if passes::holder(db, PassPurpose::Session, &session)?.is_some_and(|person| person.is_owner()) {
                store::meta::set(db, OWNER_HAS_VISITED, true)?;
            }
            Ok(Some(session))
        })
    }

    pub fn sign_out(&self, session: &str) -> Result<()> {
        self.installation.store.write(|db| {
            let Some(Pass { id, identity: Some(holder), .. }) =
                store::passes::valid(db, PassPurpose::Session, session)?
            else {
                return Ok(());
            };
            trust::revoke(db, &holder, &[PassPurpose::Session], |pass| pass.id == id).map(drop)
        })
    }

    /// Who holds this token or session, unless they are blocked. It works even while the store cannot be written.
    pub fn holder(&self, purpose: PassPurpose, secret: &str) -> Result<Option<Person>> {
        let (pass, person) = self
            .installation
            .store
            .read(|db| Ok((store::passes::valid(db, purpose, secret)?, passes::holder(db, purpose, secret)?)))?;
        // The use is noted to the minute, so that most requests write nothing.
        let is_due =
            |pass: &Pass| pass.last_used.is_none_or(|last| self.installation.clock.now().since(last) >= MINUTE);
        if let Some(pass) = pass.filter(is_due)
            && let Err(error) = self.installation.store.write(|db| store::passes::note_use(db, pass.id))
        {
            tracing::warn!("a use of a token or a session was not noted: {error:#}");
        }
        Ok(person)
    }

    pub fn passes(&self, purposes: &[PassPurpose]) -> Result<Vec<Pass>> {
        self.installation.store.read(|db| store::passes::list(db, purposes))
    }

    /// Returns how many passes were revoked. That is on the disk when this returns.
    pub fn revoke(
        &self,
        by: &Identity,
        purposes: &[PassPurpose],
        which: impl Fn(&Pass) -> bool,
    ) -> Result<usize, PeopleError> {
        self.write_to_disk(|db| {
            trust::ensure_owner(db, by)?;
            Ok(trust::revoke(db, by, purposes, which)?)
        })
    }

    /// For a change that a power cut must not undo.
    fn write_to_disk<T>(&self, work: impl FnOnce(&Db) -> Result<T, PeopleError>) -> Result<T, PeopleError> {
        let value = self.installation.store.try_write(work)?;
        self.installation.store.sync()?;
        Ok(value)
    }
}
