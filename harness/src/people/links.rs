//! Makes two identities one person, and parts them again.

use super::error::PeopleError;
use super::trust;
use crate::audit::{self, AuditEvent};
use crate::channel::Channels;
use crate::store::{self, Db};
use crate::{grants, later};
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use serde_json::json;

/// An owner makes `other` the same person as `identity`, in that one's circle.
pub(super) fn link(
    db: &Db,
    channels: &Channels,
    by: &Identity,
    identity: &Identity,
    other: &Identity,
) -> Result<Person, PeopleError> {
    trust::ensure_owner(db, by)?;
    [identity, other].into_iter().try_for_each(|identity| trust::free_the_name(db, by, identity))?;
    // Unlinking gives no trust back, so a typo or the wrong order must not take it away.
    let (person, joiner) = (store::people::get(db, identity)?, store::people::get(db, other)?);
    let is_lowered = joiner.placed.is_some() && !person.circle.is_at_least(joiner.circle);
    if is_lowered && (joiner.is_owner() || person.id.is_none()) {
        return Err(PeopleError::LinkWouldLower(other.clone(), joiner.circle));
    }
    join(db, channels, by, identity, other)
}

/// The caller has checked that `by` may give `other` the trust of `identity`.
pub(super) fn join(
    db: &Db,
    channels: &Channels,
    by: &Identity,
    identity: &Identity,
    other: &Identity,
) -> Result<Person, PeopleError> {
    let (person, joiner) = (store::people::get(db, identity)?, store::people::get(db, other)?);
    ensure_linkable(channels, &person, &joiner)?;
    store::people::link(db, identity, other)?;
    // Unplaced identities of different kinds start in different circles.
    if store::people::get(db, identity)?.circle != person.circle {
        store::people::set_trust(db, &Person { placed: Some(person.circle), until: None, ..person.clone() })?;
    }
    let together = store::people::get(db, identity)?;
    if let Some(zone) = together.timezone.as_ref().filter(|_| person.timezone != joiner.timezone) {
        later::move_to_zone(db, &together, zone.parse().unwrap_or(chrono_tz::UTC))?;
    }
    audit::record(db, AuditEvent::Linked, other, json!({"by": by, "to": identity, "was": joiner.circle}))?;
    Ok(trust::end_what_is_unfounded(db, other)?)
}

pub(super) fn ensure_linkable(channels: &Channels, person: &Person, joiner: &Person) -> Result<(), PeopleError> {
    for Person { identity, blocked, .. } in [person, joiner] {
        if *identity == Identity::Terminal {
            return Err(PeopleError::TerminalIsOwner);
        } else if !channels.is_individual(identity) {
            return Err(PeopleError::NotAPerson(identity.clone()));
        } else if *blocked {
            return Err(PeopleError::Blocked(identity.clone()));
        }
    }
    match joiner.linked.first() {
        _ if person.is(&joiner.identity) => {
            Err(PeopleError::AlreadyOne(person.identity.clone(), joiner.identity.clone()))
        }
        Some(linked) => Err(PeopleError::LinkedElsewhere(joiner.identity.clone(), linked.clone())),
        None => Ok(()),
    }
}

/// An owner makes an identity a person of its own. It has the trust that it had before it was linked, or the
/// person's if that is less. What was said in its rooms has always been filed there, and so goes with it.
pub(super) fn unlink(db: &Db, by: &Identity, identity: &Identity) -> Result<Person, PeopleError> {
    trust::ensure_owner(db, by)?;
    let person = store::people::get(db, identity)?;
    if person.linked.is_empty() {
        return Err(PeopleError::NotLinked(identity.clone()));
    }
    grants::end_unfounded(db)?;
    store::people::unlink(db, identity)?;
    for part in [identity, &person.linked[0]] {
        keep_within(db, part, &person)?;
        trust::end_what_is_unfounded(db, part)?;
    }
    let (own, rest) = (store::people::get(db, identity)?, store::people::get(db, &person.linked[0])?);
    let (own_places, other_places) = (store::rooms::direct_places(db, &own)?, store::rooms::direct_places(db, &rest)?);
    store::notes::restore(db, &own_places, &other_places)?;
    store::notes::restore(db, &other_places, &own_places)?;
    audit::record(db, AuditEvent::Unlinked, identity, json!({"by": by, "was": person.circle, "circle": own.circle}))?;
    Ok(own)
}

/// Parting gives nobody more than they had `together`, or for longer.
fn keep_within(db: &Db, identity: &Identity, together: &Person) -> Result<()> {
    let mut own = store::people::get(db, identity)?;
    if !together.circle.is_at_least(own.circle) {
        (own.placed, own.until) = (Some(together.circle), None);
    }
    if own.placed.is_some() && together.placed.is_some() {
        own.until = own.until.into_iter().chain(together.until).min();
    }
    own.deputy_until = own.deputy_until.min(together.deputy_until);
    own.blocked = together.blocked;
    store::people::set_trust(db, &own)
}
