//! Asks a service who is in a group: for its list, or about each person whom circlet knows.

use crate::channel::{CountsMembers, ListsMembers};
use crate::installation::Installation;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::chat_id::ChatId;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use circlet_core::room::{AudienceReason, Room};
use circlet_core::time::{HOUR, MINUTE};
use futures_util::{StreamExt, TryStreamExt, stream};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

/// Longer than any service caches a group's members.
pub(super) const JOINER_WINDOW: Duration = MINUTE.saturating_mul(2);
/// With more joiners than this at once, a group counts as strangers' until they have settled.
const MAX_JOINERS: usize = 20;

pub(super) const CHECKS_AT_ONCE: usize = 8;
/// With more people enrolled than this, another group is not searched for each of them.
const MAX_ENROLLED_CANDIDATES: usize = 100;

/// What a check has found.
pub(super) struct Census {
    pub reason: AudienceReason,
    pub members: Vec<Identity>,
    /// Those who were looked for, and are not there.
    pub absent: Vec<Identity>,
    pub unknown: Option<u32>,
    /// The service's own, if it gives one.
    pub count: Option<usize>,
    /// The circles that enrolled groups give to members, who may never have spoken to circlet.
    pub enrolled: HashMap<Identity, Circle>,
}

impl Census {
    pub fn public() -> Self {
        Self {
            reason: AudienceReason::Public,
            members: Vec::new(),
            absent: Vec::new(),
            unknown: None,
            count: None,
            enrolled: HashMap::new(),
        }
    }
}

pub(super) async fn list(service: &dyn ListsMembers, group: &ChatId, candidates: &Candidates) -> Result<Census> {
    let Some(members) = service.members(group).await? else { return Ok(Census::public()) };
    // Either the list is cached from before they joined, or they have gone again.
    let doubtful = candidates.joiners.iter().filter(|joiner| !members.contains(joiner)).count() as u32;
    let reason = if doubtful == 0 { AudienceReason::Confirmed } else { AudienceReason::Strangers };
    let absent = not_among(&members, &candidates.likely);
    Ok(Census { reason, members, absent, unknown: Some(doubtful), ..Census::public() })
}

/// The people to ask a service about.
pub(super) struct Candidates {
    /// The speaker, and those in the trust list who were there at the last check.
    likely: Vec<Identity>,
    /// Those whose joining was announced so lately that the service's count may not have them yet.
    pub joiners: Vec<Identity>,
    /// Everyone else in the trust list who uses this service.
    unlikely: Vec<Identity>,
    /// The last check was over an hour ago.
    is_stale: bool,
    /// How many readers were unknown at the last check. If it failed or there was none, there may have been one.
    unknown_before: u32,
    pub has_enrolled_people: bool,
}

/// `None` for an enrolled group, which needs no census.
pub(super) fn candidates(installation: &Installation, room: &Room, speaker: &Identity) -> Result<Option<Candidates>> {
    installation.store.read(|db| {
        if store::enrolments::of_group(db, room.place)?.is_some() {
            return Ok(None);
        }
        let last_found: BTreeSet<_> = store::rooms::members(db, room.place)?.into_iter().collect();
        let joiners = store::movements::joined_since(db, room.place, db.now - JOINER_WINDOW)?;
        let listed = store::people::placed_from(db, Circle::Others)?;
        let enrolled = listed.iter().filter(|person| person.rests_on_enrolment()).count();
        let is_worth_asking = |person: &Person| {
            enrolled <= MAX_ENROLLED_CANDIDATES || person.placed.is_some() || last_found.contains(&person.identity)
        };
        let mut people: BTreeSet<_> =
            listed.into_iter().filter(is_worth_asking).map(|person| person.identity).collect();
        // A count from before a joiner came would take them for a stranger who was last found as the speaker.
        let found_before = last_found.iter().filter(|_| !joiners.is_empty());
        people.extend(found_before.chain([speaker]).cloned());
        people.retain(|person| {
            person.channel() == room.address.channel()
                && installation.channels.is_individual(person)
                && !joiners.contains(person)
        });
        let (likely, unlikely) =
            people.into_iter().partition(|person| last_found.contains(person) || person == speaker);
        Ok(Some(Candidates {
            likely,
            joiners,
            unlikely,
            is_stale: db.now.since(room.checked) > HOUR,
            unknown_before: room.unknown_readers.unwrap_or(1),
            has_enrolled_people: enrolled > 0,
        }))
    })
}

pub(super) async fn count(service: &dyn CountsMembers, group: &ChatId, candidates: &Candidates) -> Result<Census> {
    let Candidates { likely, joiners, unlikely, is_stale, unknown_before, .. } = candidates;
    let asked: Vec<_> = likely.iter().chain(joiners.iter().take(MAX_JOINERS)).cloned().collect();
    let (is_public, mut members) = tokio::try_join!(service.is_public(group), present(service, group, asked.clone()))?;
    // Counted last, so that someone who joins during the check is not missed.
    let mut count = service.member_count(group).await?;
    // Each question is a request, so the unlikely are asked about only when they could be all who are missing.
    let could_add_up = !is_public && count <= members.len() + unlikely.len();
    if count > members.len() && !unlikely.is_empty() && (*is_stale || could_add_up) {
        members.extend(present(service, group, unlikely.clone()).await?);
        count = service.member_count(group).await?;
    }
    let mut unknown = count.saturating_sub(members.len()) as u32;
    // A count from before a joiner came would take them for one of the readers who were unknown.
    if joiners.iter().any(|joiner| members.contains(joiner)) {
        unknown = unknown.max(*unknown_before);
    }
    let reason = match is_public {
        true => AudienceReason::Public,
        false if count == members.len() && unknown == 0 && joiners.len() <= MAX_JOINERS => AudienceReason::Confirmed,
        false => AudienceReason::Strangers,
    };
    let absent = not_among(&members, &asked);
    Ok(Census { reason, members, absent, unknown: Some(unknown), count: Some(count), ..Census::public() })
}

async fn present(service: &dyn CountsMembers, group: &ChatId, people: Vec<Identity>) -> Result<Vec<Identity>> {
    let check =
        |person: Identity| async move { anyhow::Ok(service.is_member(group, &person).await?.then_some(person)) };
    let found: Vec<_> = stream::iter(people).map(check).buffer_unordered(CHECKS_AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

pub(super) fn not_among(members: &[Identity], people: &[Identity]) -> Vec<Identity> {
    let members: HashSet<_> = members.iter().collect();
    people.iter().filter(|who| !members.contains(who)).cloned().collect()
}

/// The least trusted member's circle, if every reader is accounted for.
pub(super) fn audience(
    db: &Db,
    reason: AudienceReason,
    members: &[Identity],
    enrolled: &HashMap<Identity, Circle>,
) -> Result<Circle> {
    if reason != AudienceReason::Confirmed || members.is_empty() {
        return Ok(Circle::Others);
    }
    let mut least = Circle::Owner;
    for member in members {
        let person = store::people::get(db, member)?;
        let lent = enrolled.get(member).filter(|_| !person.blocked);
        least = least.less_trusted(lent.map_or(person.circle, |lent| lent.more_trusted(person.circle)));
        if least == Circle::Others {
            break;
        }
    }
    Ok(least)
}
