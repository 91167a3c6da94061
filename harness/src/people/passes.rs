//! Tokens, sign-in links and portal sessions.

use super::error::PeopleError;
use super::trust::{self, TrustChange};
use crate::audit::{self, AuditEvent};
use crate::channel::Channels;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_core::person::Person;
use circlet_core::time::{DAY, MINUTE, Moment};
use serde_json::json;
use std::time::Duration;

pub const SIGN_IN_LIFE: Duration = MINUTE.saturating_mul(15);

pub const SESSION_LIFE: Duration = DAY.saturating_mul(30);

/// Returns the pass's secret.
pub(super) fn issue(
    db: &Db,
    by: &Identity,
    purpose: PassPurpose,
    holder: Option<&Identity>,
    circle: Option<Circle>,
    expires: Option<Moment>,
) -> Result<String, PeopleError> {
    if expires.is_some_and(|expires| expires <= db.now) {
        return Err(PeopleError::ExpiresInThePast);
    }
    let details = json!({"purpose": purpose, "for": holder, "circle": circle, "expires": expires});
    audit::record(db, AuditEvent::PassIssued, by, details)?;
    Ok(store::passes::issue(db, purpose, holder, circle, expires)?)
}

/// Puts a pass's holder into the trust list, unless they are in it: a new pass never moves or unblocks anyone.
fn enlist(
    db: &Db,
    channels: &Channels,
    by: &Identity,
    holder: &Identity,
    circle: Option<Circle>,
) -> Result<(), PeopleError> {
    trust::free_the_name(db, by, holder)?;
    let person = store::people::get(db, holder)?;
    if person.blocked {
        return Err(PeopleError::Blocked(holder.clone()));
    }
    let circle = match circle {
        _ if person.placed.is_some() => return Ok(()),
        Some(circle) => circle,
        // Trust that has lapsed is renewed only on request, and a chat user needs no entry to be a stranger.
        None if person.until.is_some() || holder.channel().is_some() => return Ok(()),
        None => holder.starting_circle(),
    };
    trust::change_trust(db, channels, by, holder, TrustChange::place(circle)).map(drop)
}

/// `circle` is for an agent that is not in the trust list yet.
pub(crate) fn create_token(
    db: &Db,
    channels: &Channels,
    by: &Identity,
    agent: &Identity,
    circle: Option<Circle>,
    expires: Option<Moment>,
) -> Result<String, PeopleError> {
    trust::ensure_owner(db, by)?;
    if !matches!(agent, Identity::Agent(_)) {
        return Err(PeopleError::NotAnAgent(agent.clone()));
    }
    enlist(db, channels, by, agent, circle)?;
    issue(db, by, PassPurpose::Bearer, Some(agent), None, expires)
}

pub(crate) fn create_metrics_token(db: &Db, by: &Identity, expires: Option<Moment>) -> Result<String, PeopleError> {
    trust::ensure_owner(db, by)?;
    issue(db, by, PassPurpose::Metrics, None, None, expires)
}

/// The code of a single-use sign-in link. Anyone may have their own; only an owner makes one for another.
pub(crate) fn sign_in_code(
    db: &Db,
    channels: &Channels,
    by: &Identity,
    identity: &Identity,
    circle: Option<Circle>,
    life: Duration,
) -> Result<String, PeopleError> {
    if by != identity {
        trust::ensure_owner(db, by)?;
    }
    let is_person = matches!(identity, Identity::Portal(_) | Identity::Chat { .. }) && channels.is_individual(identity);
    if !is_person {
        return Err(PeopleError::CannotSignIn(identity.clone()));
    }
    enlist(db, channels, by, identity, circle)?;
    issue(db, by, PassPurpose::SignIn, Some(identity), None, Some(db.now + life))
}

/// Who holds this token or session, unless they are blocked.
pub(crate) fn holder(db: &Db, purpose: PassPurpose, secret: &str) -> Result<Option<Person>> {
    let Some(pass) = store::passes::valid(db, purpose, secret)? else { return Ok(None) };
    let person = pass.identity.map(|identity| store::people::get(db, &identity)).transpose()?;
    Ok(person.filter(|person| !person.blocked))
}

/// Uses a sign-in code up, and returns the secret of a new session.
pub(crate) fn sign_in(db: &Db, code: &str) -> Result<Option<String>> {
    let Some(Pass { id, identity: Some(identity), .. }) = store::passes::valid(db, PassPurpose::SignIn, code)? else {
        return Ok(None);
    };
    store::passes::remove(db, id)?;
    store::people::note_seen(db, &identity, None, None)?;
    audit::record(db, AuditEvent::SignedIn, &identity, json!({}))?;
    store::passes::issue(db, PassPurpose::Session, Some(&identity), None, Some(db.now + SESSION_LIFE)).map(Some)
}
