//! Finds out who can read a group.

use super::enrolment::{self, GroupCheck};
use super::{membership, viewers};
use crate::channel::{Connector, CountsMembers, ListsMembers, ReaderLookup};
use crate::installation::Installation;
use crate::store::{self, Db};
use anyhow::{Result, anyhow};
use circlet_core::address::{Address, ChatRoom};
use circlet_core::chat_id::ChatId;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use circlet_core::post::MadeFor;
use circlet_core::room::{AudienceReason, Room};
use circlet_core::time::{HOUR, MINUTE, Moment};
use futures_util::{StreamExt, TryStreamExt, stream};
use std::time::Duration;

/// Longer than any service caches a group's members.
const JOINER_WINDOW: Duration = MINUTE.saturating_mul(2);
/// With more joiners than this at once, a group counts as strangers' until they have settled.
const MAX_JOINERS: usize = 20;

const CHECKS_AT_ONCE: usize = 8;
/// With more people enrolled than this, another group is not searched for each of them.
const MAX_ENROLLED_CANDIDATES: usize = 100;

/// What a check has found.
struct Census {
    reason: AudienceReason,
    members: Vec<Identity>,
    /// Those who were looked for, and are not there.
    absent: Vec<Identity>,
    unknown: Option<u32>,
}

impl Census {
    fn public() -> Self {
        Self { reason: AudienceReason::Public, members: Vec::new(), absent: Vec::new(), unknown: None }
    }
}

/// A group with its audience as it is now; any other room is returned as it is. `speaker` is looked for among the
/// members even if nobody trusts them.
pub(crate) async fn check_audience(installation: &Installation, room: Room, speaker: &Identity) -> Result<Room> {
    let Address::Chat(ChatRoom { is_group: true, id: group, .. }) = &room.address else { return Ok(room) };
    let (store, connector) = (&installation.store, installation.channels.connector(&room.address));
    let fail = |db: &Db, error: anyhow::Error| {
        tracing::warn!("cannot check who is in {}: {error:#}", room.address);
        after_failure(db, &room, speaker)
    };
    let Some(candidates) = candidates(installation, &room, speaker)? else {
        let check = GroupCheck::make(installation, &room, speaker).await?;
        return store.write(|db| check.map_or_else(|error| fail(db, error), |check| check.keep(db, &room)));
    };
    let mut census = match connector.as_deref().map(Connector::readers) {
        None => Err(anyhow!("its channel is not connected")),
        Some(ReaderLookup::Unknown) => Ok(Census::public()),
        Some(ReaderLookup::Listed(service)) => list(service, group, &candidates).await,
        Some(ReaderLookup::Counted(service)) => count(service, group, &candidates).await,
    };
    if let Ok(Census { reason: AudienceReason::Confirmed, members, .. }) = &census
        && candidates.has_enrolled_people
        && !are_still_enrolled(installation, members).await?
    {
        census = Err(anyhow!("a member's enrolled group cannot be checked"));
    }
    store.write(|db| census.map_or_else(|error| fail(db, error), |census| keep(db, &room, census, &candidates.joiners)))
}

/// Those who have left their enrolled group lose its circle here. False if that cannot be found out for all.
async fn are_still_enrolled(installation: &Installation, members: &[Identity]) -> Result<bool> {
    let people: Vec<_> =
        installation.store.read(|db| members.iter().map(|member| store::people::get(db, member)).collect())?;
    let checks = stream::iter(people).map(|person| enrolment::confirm_enrolment(installation, person));
    let confirmed: Vec<_> = checks.buffer_unordered(CHECKS_AT_ONCE).try_collect().await?;
    Ok(confirmed.iter().all(|confirmed| !confirmed.has_failed))
}

/// Whether a room has readers for whom something was not made.
pub(crate) fn has_widened(db: &Db, room: &Room, made_for: &MadeFor) -> Result<bool> {
    let has_newcomer = match &made_for.members {
        Some(members) if room.is_group() && !members.is_empty() => {
            let readers = viewers::known_readers(db, room)?;
            readers.is_empty() || readers.iter().any(|reader| !members.contains(reader))
        }
        _ => false,
    };
    Ok(has_newcomer || !room.assumed_audience().is_at_least(made_for.circle))
}

fn keep(db: &Db, room: &Room, mut census: Census, known_joiners: &[Identity]) -> Result<Room> {
    for who in &census.absent {
        membership::note_leaving(db, room.place, who)?;
    }
    // Someone whose joining was announced while the service was being asked.
    let mut joiners = store::movements::joined_since(db, room.place, db.now - JOINER_WINDOW)?.into_iter();
    if census.reason == AudienceReason::Confirmed
        && joiners.any(|who| !known_joiners.contains(&who) && !census.members.contains(&who))
    {
        census.reason = AudienceReason::Strangers;
    }
    let Census { reason, members, unknown, .. } = census;
    store::rooms::set_audience(db, room.place, audience(db, reason, &members)?, reason, unknown)?;
    store::rooms::set_members(db, room.place, &members)?;
    store::movements::forget_leaving_of_members(db, room.place)?;
    store::rooms::get(db, room.id)
}

/// The turn is treated as a stranger's, while what is said stays at least as private as it was.
fn after_failure(db: &Db, room: &Room, speaker: &Identity) -> Result<Room> {
    store::rooms::note_failed_check(db, room.place)?;
    let mut room = store::rooms::get(db, room.id)?;
    // With no check since the readers last changed, all that is known of them is that the speaker is one.
    if room.checked == Moment(0) {
        room.audience = room.audience.more_trusted(store::people::get(db, speaker)?.circle);
    }
    Ok(room)
}

/// The least trusted member's circle, if every reader is accounted for.
fn audience(db: &Db, reason: AudienceReason, members: &[Identity]) -> Result<Circle> {
    if reason != AudienceReason::Confirmed || members.is_empty() {
        return Ok(Circle::Others);
    }
    members
        .iter()
        .try_fold(Circle::Owner, |least, member| Ok(least.less_trusted(store::people::get(db, member)?.circle)))
}

async fn list(service: &dyn ListsMembers, group: &ChatId, candidates: &Candidates) -> Result<Census> {
    let Some(members) = service.members(group).await? else { return Ok(Census::public()) };
    // Either the list is cached from before they joined, or they have gone again.
    let doubtful = candidates.joiners.iter().filter(|joiner| !members.contains(joiner)).count() as u32;
    let reason = if doubtful == 0 { AudienceReason::Confirmed } else { AudienceReason::Strangers };
    let absent = candidates.likely.iter().filter(|who| !members.contains(who)).cloned().collect();
    Ok(Census { reason, members, absent, unknown: Some(doubtful) })
}

/// The people to ask a service about.
struct Candidates {
    /// The speaker, and those in the trust list who were there at the last check.
    likely: Vec<Identity>,
    /// Those whose joining was announced so lately that the service's count may not have them yet.
    joiners: Vec<Identity>,
    /// Everyone else in the trust list who uses this service.
    unlikely: Vec<Identity>,
    /// The last check was over an hour ago.
    is_stale: bool,
    /// How many readers were unknown at the last check. If it failed or there was none, there may have been one.
    unknown_before: u32,
    has_enrolled_people: bool,
}

/// `None` for an enrolled group, which needs no census.
fn candidates(installation: &Installation, room: &Room, speaker: &Identity) -> Result<Option<Candidates>> {
    installation.store.read(|db| {
        if store::enrolments::of_group(db, room.place)?.is_some() {
            return Ok(None);
        }
        let last_found = store::rooms::members(db, room.place)?;
        let joiners = store::movements::joined_since(db, room.place, db.now - JOINER_WINDOW)?;
        let listed = store::people::placed_from(db, Circle::Others)?;
        let enrolled = listed.iter().filter(|person| person.rests_on_enrolment()).count();
        let is_worth_asking = |person: &Person| {
            enrolled <= MAX_ENROLLED_CANDIDATES || person.placed.is_some() || last_found.contains(&person.identity)
        };
        let mut people: Vec<_> = listed.into_iter().filter(is_worth_asking).map(|person| person.identity).collect();
        // A count from before a joiner came would take them for a stranger who was last found as the speaker.
        let found_before = last_found.iter().filter(|_| !joiners.is_empty());
        for person in found_before.chain([speaker]) {
            if !people.contains(person) {
                people.push(person.clone());
            }
        }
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

async fn count(service: &dyn CountsMembers, group: &ChatId, candidates: &Candidates) -> Result<Census> {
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
    let absent = asked.into_iter().filter(|who| !members.contains(who)).collect();
    Ok(Census { reason, members, absent, unknown: Some(unknown) })
}

async fn present(service: &dyn CountsMembers, group: &ChatId, people: Vec<Identity>) -> Result<Vec<Identity>> {
    let check =
        |person: Identity| async move { anyhow::Ok(service.is_member(group, &person).await?.then_some(person)) };
    let found: Vec<_> = stream::iter(people).map(check).buffer_unordered(CHECKS_AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}
