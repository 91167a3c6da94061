//! Changes of trust, and the passes that prove an identity. Only a person's own command or button leads here.

use crate::audit::Event;
use crate::phrases::Phrase;
use crate::store::{Db, Pass, Person, Purpose};
use crate::time::{DAY, MINUTE, Moment};
use crate::{Circle, Engine, Identity};
use anyhow::{Result, ensure};
use serde_json::json;
use std::time::Duration;

pub const SIGN_IN_LIFE: Duration = MINUTE.saturating_mul(15);
pub const SESSION_LIFE: Duration = DAY.saturating_mul(30);

pub enum Change {
    Place {
        circle: Circle,
        name: Option<String>,
        until: Option<Moment>,
    },
    Block,
    /// Back to where they started, and without tokens or sessions.
    Remove,
}

impl Change {
    pub fn place(circle: Circle) -> Self {
        Self::Place { circle, name: None, until: None }
    }
}

impl Engine {
    /// As [`Db::holder`], and notes the use. What only reads goes on while the store cannot be written.
    pub fn holder(&self, purpose: Purpose, secret: &str) -> Result<Option<Person>> {
        let (pass, person) =
            self.store.read(|db| Ok((db.valid_pass(purpose, secret)?, db.holder(purpose, secret)?)))?;
        // To the minute, so that most requests write nothing.
        let is_due = |pass: &Pass| pass.last_used.is_none_or(|last| self.clock.now().since(last) >= MINUTE);
        if let Some(pass) = pass.filter(is_due)
            && let Err(error) = self.store.write(|db| db.note_use(pass.id))
        {
            tracing::warn!("a use of a token or a session was not noted: {error:#}");
        }
        Ok(person)
    }
}

impl Db<'_> {
    pub fn change_trust(&self, by: &Identity, identity: &Identity, change: Change) -> Result<Person> {
        ensure!(*identity != Identity::Terminal, "cli is always an owner: whoever has the terminal has the home");
        let is_block = matches!(change, Change::Block | Change::Remove);
        ensure!(
            identity.is_individual() || is_block,
            "{identity} is a group or a stand-in that many people share, not a person"
        );
        let mut person = self.person(identity)?;
        let was = person.circle;
        match change {
            Change::Place { circle, name, until } => {
                ensure!(until.is_none_or(|until| until > self.now), "the end of that trust is in the past");
                (person.placed, person.until, person.blocked) = (Some(circle), until, false);
                person.given_name = name.map(|name| crate::text::excerpt(&name, 64)).or(person.given_name);
            }
            Change::Block => person.blocked = true,
            Change::Remove => {
                ensure!(
                    person.placed.is_some() || person.until.is_some() || person.blocked,
                    "{identity} is not in the trust list"
                );
                (person.placed, person.until, person.blocked, person.given_name) = (None, None, false, None);
                self.revoke(by, Purpose::ALL, |pass| pass.identity.as_ref() == Some(identity))?;
            }
        }
        self.set_trust(&person)?;
        let person = self.person(identity)?;
        let details =
            json!({"by": by, "was": was, "circle": person.circle, "until": person.until, "blocked": person.blocked});
        self.audit(Event::TrustChanged, identity, details)?;
        Ok(person)
    }

    fn issue_audited(
        &self,
        by: &Identity,
        purpose: Purpose,
        holder: Option<&Identity>,
        circle: Option<Circle>,
        expires: Option<Moment>,
    ) -> Result<String> {
        ensure!(expires.is_none_or(|expires| expires > self.now), "that expiry is in the past");
        self.audit(
            Event::PassIssued,
            by,
            json!({"purpose": purpose, "for": holder, "circle": circle, "expires": expires}),
        )?;
        self.issue(purpose, holder, circle, expires)
    }

    /// Gives someone who exists only by a pass their place in the trust list.
    fn enlist(&self, by: &Identity, identity: &Identity) -> Result<()> {
        let person = self.person(identity)?;
        ensure!(!person.blocked, "{identity} is blocked");
        if person.placed.is_none()
            && person.until.is_none()
            && !matches!(identity, Identity::Telegram(_) | Identity::Terminal)
        {
            self.change_trust(by, identity, Change::place(identity.starting_circle()))?;
        }
        Ok(())
    }

    pub fn create_token(&self, by: &Identity, agent: &Identity, expires: Option<Moment>) -> Result<String> {
        ensure!(matches!(agent, Identity::Agent(_)), "a token is for an agent, such as agent:scout, not for {agent}");
        self.enlist(by, agent)?;
        self.issue_audited(by, Purpose::Bearer, Some(agent), None, expires)
    }

    pub fn create_metrics_token(&self, by: &Identity, expires: Option<Moment>) -> Result<String> {
        self.issue_audited(by, Purpose::Metrics, None, None, expires)
    }

    /// Returns how many passes were revoked.
    pub fn revoke(&self, by: &Identity, purposes: &[Purpose], which: impl Fn(&Pass) -> bool) -> Result<usize> {
        let passes: Vec<_> = self.passes(purposes)?.into_iter().filter(which).collect();
        for pass in &passes {
            self.drop_pass(pass.id)?;
            self.audit(Event::PassRevoked, by, json!({"purpose": pass.purpose, "for": pass.identity}))?;
        }
        Ok(passes.len())
    }

    /// Who holds this token or session, unless they are blocked.
    pub fn holder(&self, purpose: Purpose, secret: &str) -> Result<Option<Person>> {
        let Some(pass) = self.valid_pass(purpose, secret)? else { return Ok(None) };
        let person = pass.identity.map(|identity| self.person(&identity)).transpose()?;
        Ok(person.filter(|person| !person.blocked))
    }

    /// Returns the code, which lasts a day and works once.
    pub fn invite(&self, by: &Identity, circle: Circle) -> Result<String> {
        let has_owner = circle == Circle::Owner && self.has_telegram_owner()?;
        ensure!(!has_owner, "Telegram has an owner already: add another with `circlet trust set tg:ID owner`");
        self.issue_audited(by, Purpose::Invitation, None, Some(circle), Some(self.now + DAY))
    }

    /// Uses an invitation up, and returns the circle that its user is now in. It never lowers anyone.
    pub(crate) fn redeem(&self, person: &Person, code: &str) -> Result<Option<Circle>> {
        let Some(Pass { id, circle: Some(circle), .. }) = self.valid_pass(Purpose::Invitation, code)? else {
            return Ok(None);
        };
        if circle == Circle::Owner && self.has_telegram_owner()? {
            return Ok(None);
        }
        if person.circle.is_at_least(circle) && person.placed.is_some() {
            return Ok(Some(person.circle));
        }
        self.drop_pass(id)?;
        self.tell_owners(Phrase::InvitationUsed, &[&person.label(), &circle])?;
        self.change_trust(&person.identity, &person.identity, Change::place(circle))?;
        Ok(Some(circle))
    }

    /// Returns the code of a single-use sign-in link.
    pub fn sign_in_code(&self, by: &Identity, identity: &Identity, life: Duration) -> Result<String> {
        let is_person = matches!(identity, Identity::Portal(_) | Identity::Telegram(_)) && identity.is_individual();
        ensure!(is_person, "a sign-in link is for portal:NAME or tg:USER_ID, not for {identity}");
        self.enlist(by, identity)?;
        self.issue_audited(by, Purpose::SignIn, Some(identity), None, Some(self.now + life))
    }

    /// Uses a sign-in code up, and returns the secret of a new session.
    pub fn sign_in(&self, code: &str) -> Result<Option<String>> {
        let Some(Pass { id, identity: Some(identity), .. }) = self.valid_pass(Purpose::SignIn, code)? else {
            return Ok(None);
        };
        self.drop_pass(id)?;
        self.seen(&identity, None, None)?;
        self.audit(Event::SignedIn, &identity, json!({}))?;
        self.issue(Purpose::Session, Some(&identity), None, Some(self.now + SESSION_LIFE)).map(Some)
    }

    pub(crate) fn tell_owners(&self, phrase: Phrase, values: &[&dyn std::fmt::Display]) -> Result<()> {
        let tell =
            |owner: &Person| self.tell(&self.direct_room(&owner.identity)?, phrase.with(owner.language(), values));
        self.owners()?.iter().try_for_each(tell)
    }
}
