//! Changes of trust.

use super::error::PeopleError;
use crate::audit::{self, AuditEvent};
use crate::channel::Channels;
use crate::store::{self, Db, Wake};
use crate::{grants, posts, random, rulings};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::text;
use circlet_core::time::Moment;
use serde_json::json;

pub enum TrustChange {
    Place {
        circle: Circle,
        name: Option<String>,
        until: Option<Moment>,
    },
    Block,
    /// Back to where they started, and without tokens or sessions.
    Remove,
}

impl TrustChange {
    pub fn place(circle: Circle) -> Self {
        Self::Place { circle, name: None, until: None }
    }
}

pub(crate) fn ensure_owner(db: &Db, identity: &Identity) -> Result<(), PeopleError> {
    if store::people::get(db, identity)?.is_owner() { Ok(()) } else { Err(PeopleError::NotAnOwner) }
}

/// An owner changes someone's trust.
pub(crate) fn change_trust(
    db: &Db,
    channels: &Channels,
    by: &Identity,
    identity: &Identity,
    change: TrustChange,
) -> Result<Person, PeopleError> {
    ensure_owner(db, by)?;
    apply(db, channels, by, identity, change)
}

/// The caller has checked that `by` may make this change.
pub(super) fn apply(
    db: &Db,
    channels: &Channels,
    by: &Identity,
    identity: &Identity,
    change: TrustChange,
) -> Result<Person, PeopleError> {
    if *identity == Identity::Terminal {
        return Err(PeopleError::TerminalIsOwner);
    }
    if matches!(change, TrustChange::Place { .. }) {
        free_the_name(db, by, identity)?;
    }
    let mut person = store::people::get(db, identity)?;
    let was = person.circle;
    if *by != Identity::Terminal && takes_the_last_owner(db, &person, &change)? {
        return Err(PeopleError::LastOwner(identity.clone()));
    }
    match change {
        TrustChange::Place { .. } if !channels.is_individual(identity) => {
            return Err(PeopleError::NotAPerson(identity.clone()));
        }
        TrustChange::Place { until: Some(until), .. } if until <= db.now => {
            return Err(PeopleError::TrustEndsInThePast);
        }
        TrustChange::Place { circle, name, until } => {
            (person.placed, person.until, person.blocked) = (Some(circle), until, false);
            person.given_name = name.map(|name| text::excerpt(&name, 64)).or(person.given_name);
        }
        TrustChange::Block => person.blocked = true,
        TrustChange::Remove if person.placed.is_none() && person.until.is_none() && !person.blocked => {
            let refusal = if person.enrolled.is_some() { PeopleError::OnlyEnrolled } else { PeopleError::NotListed };
            return Err(refusal(identity.clone()));
        }
        TrustChange::Remove => {
            (person.placed, person.until, person.blocked, person.given_name) = (None, None, false, None);
            revoke(db, by, PassPurpose::ALL, |pass| pass.identity.as_ref().is_some_and(|holder| person.is(holder)))?;
            store::departures::note_removed(db, &person)?;
        }
    }
    if !person.clone().settled(db.now).circle.is_at_least(was) {
        person.deputy_until = None;
    }
    grants::end_unfounded(db)?;
    store::people::set_trust(db, &person)?;
    let person = end_what_is_unfounded(db, identity)?;
    let details =
        json!({"by": by, "was": was, "circle": person.circle, "until": person.until, "blocked": person.blocked});
    audit::record(db, AuditEvent::TrustChanged, identity, details)?;
    if person.is_owner() && was != Circle::Owner && *by != Identity::Terminal && by != identity {
        let giver = text::reveal(&store::people::get(db, by)?.label());
        posts::tell(db, &store::rooms::direct(db, identity)?, Phrase::YouAreOwner.with(person.language(), &[&giver]))?;
    }
    Ok(person)
}

/// An owner whose trust has an end, or who is a program, could not let the others back in.
pub(super) fn takes_the_last_owner(db: &Db, person: &Person, change: &TrustChange) -> Result<bool> {
    let owners = store::people::owners(db)?;
    let stays = matches!(change, TrustChange::Place { circle: Circle::Owner, until: None, .. });
    let is_one = owners.iter().any(|owner| person.is(&owner.identity));
    let has_successor = owners.iter().any(|owner| !person.is(&owner.identity) && owner.until.is_none());
    Ok(is_one && !stays && !has_successor)
}

/// After a change of someone's trust. Returns them as they stand now.
pub(super) fn end_what_is_unfounded(db: &Db, identity: &Identity) -> Result<Person> {
    let person = store::people::get(db, identity)?;
    grants::end_unfounded(db)?;
    for own in person.identities() {
        rulings::withdraw_unfounded(db, own)?;
        // Its cards name the circles as they were.
        store::links::remove_of(db, own)?;
    }
    Ok(person)
}

/// An owner chooses the names of portal users and agents, and may give one that was removed to somebody else. Its past
/// then moves to a name of its own.
pub(super) fn free_the_name(db: &Db, by: &Identity, identity: &Identity) -> Result<()> {
    if identity.channel().is_some() || !store::departures::was_removed(db, identity)? {
        return Ok(());
    }
    let spelled = identity.to_string();
    let former = format!("{}.former-{}", &spelled[..spelled.floor_char_boundary(48)], random::hex(3)).parse()?;
    store::departures::rename(db, identity, &former)?;
    tracing::warn!("{identity} was removed before, so it starts afresh; its past is now that of {former}");
    audit::record(db, AuditEvent::NameReused, identity, json!({"by": by, "former": former}))
}

/// Returns how many passes were revoked.
pub(crate) fn revoke(db: &Db, by: &Identity, purposes: &[PassPurpose], which: impl Fn(&Pass) -> bool) -> Result<usize> {
    let passes: Vec<_> = store::passes::list(db, purposes)?.into_iter().filter(which).collect();
    for pass in &passes {
        store::passes::remove(db, pass.id)?;
        db.wake(Wake::Screen(None));
        audit::record(db, AuditEvent::PassRevoked, by, json!({"purpose": pass.purpose, "for": pass.identity}))?;
        if let Some(holder) = &pass.identity {
            rulings::withdraw_unfounded(db, holder)?;
            if pass.purpose == PassPurpose::Bearer && !store::passes::has_token(db, holder)? {
                grants::end_all_of(db, holder)?;
            }
        }
    }
    Ok(passes.len())
}
