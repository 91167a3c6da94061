//! Gives, honours and ends standing grants.

use crate::audit::{self, AuditEvent};
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::decider::Decider;
use circlet_core::grant::{Grant, GrantScope};
use circlet_core::identity::Identity;
use circlet_core::ids::{GrantId, RoomId};
use circlet_core::person::Person;
use serde_json::json;

pub(crate) fn give(db: &Db, by: &Identity, to: &Identity, room: RoomId, scope: &GrantScope) -> Result<()> {
    let id = store::grants::add(db, to, room, scope, by)?;
    audit::record(db, AuditEvent::GrantGiven, to, json!({"grant": id, "tool": scope.tool, "by": by}))
}

/// Trust can also lapse by the calendar, so a grant's ground is looked at whenever it is used.
fn is_founded(db: &Db, grant: &Grant) -> Result<bool> {
    let holder = store::people::get(db, &grant.identity)?;
    let needs_an_owner = grant.scope.decider == Decider::Owner || grant.granted_by != grant.identity;
    Ok(holder.circle.is_at_least(grant.scope.speaker)
        && !holder.blocked
        && (!needs_an_owner || store::people::get(db, &grant.granted_by)?.is_owner()))
}

pub(crate) fn is_covered(db: &Db, speaker: &Identity, room: RoomId, wanted: &GrantScope) -> Result<bool> {
    for grant in store::grants::held_in(db, speaker, room)? {
        if grant.scope.covers(wanted) && is_founded(db, &grant)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// An owner sees all grants, and anyone else their own.
pub(crate) fn seen_by(db: &Db, person: &Person) -> Result<Vec<Grant>> {
    let mut seen = Vec::new();
    for grant in store::grants::list(db)? {
        let has_its_task =
            grant.scope.task.map_or(Ok(true), |id| store::tasks::get(db, id).map(|task| task.is_some()))?;
        if (person.is_owner() || person.is(&grant.identity)) && has_its_task && is_founded(db, &grant)? {
            seen.push(grant);
        }
    }
    Ok(seen)
}

/// Returns whether there was such a grant among those that this person sees.
pub(crate) fn revoke(db: &Db, by: &Person, id: GrantId) -> Result<bool> {
    let Some(grant) = seen_by(db, by)?.into_iter().find(|grant| grant.id == id) else { return Ok(false) };
    end(db, &grant, Some(&by.identity)).map(|()| true)
}

/// Around a change of trust, so that a later promotion brings no grant back.
pub(crate) fn end_unfounded(db: &Db) -> Result<()> {
    for grant in store::grants::list(db)? {
        if !is_founded(db, &grant)? {
            end(db, &grant, None)?;
        }
    }
    Ok(())
}

/// Whoever is given a token under this name later is somebody else.
pub(crate) fn end_all_of(db: &Db, holder: &Identity) -> Result<()> {
    let grants = store::grants::list(db)?;
    grants.iter().filter(|grant| grant.identity == *holder).try_for_each(|grant| end(db, grant, None))
}

/// Those for the tools named `PROVIDER__…`.
pub(crate) fn end_for_tools_of(db: &Db, provider: &str) -> Result<()> {
    let (grants, start) = (store::grants::list(db)?, format!("{provider}__"));
    grants.iter().filter(|grant| grant.scope.tool.starts_with(&start)).try_for_each(|grant| end(db, grant, None))
}

fn end(db: &Db, grant: &Grant, by: Option<&Identity>) -> Result<()> {
    store::grants::remove(db, grant.id)?;
    audit::record(db, AuditEvent::GrantRevoked, &grant.identity, json!({"grant": grant.id, "by": by}))
}
