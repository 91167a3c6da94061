//! Finds out who can read a group.

use super::census::{self, CHECKS_AT_ONCE, Census, JOINER_WINDOW};
use super::enrolment::{self, GroupCheck};
use super::{large_groups, membership, viewers};
use crate::channel::{Connector, ReaderLookup};
use crate::installation::Installation;
use crate::store::{self, Db};
use anyhow::{Result, anyhow};
use circlet_core::address::{Address, ChatRoom};
use circlet_core::identity::Identity;
use circlet_core::post::MadeFor;
use circlet_core::room::{AudienceReason, Room};
use circlet_core::time::Moment;
use futures_util::{StreamExt, TryStreamExt, stream};

/// A group with its audience as it is now; any other room is returned as it is. `speaker` is looked for among the
/// members even if nobody trusts them.
pub(crate) async fn check_audience(installation: &Installation, room: Room, speaker: &Identity) -> Result<Room> {
    let Address::Chat(ChatRoom { is_group: true, id: group, .. }) = &room.address else { return Ok(room) };
    let (store, connector) = (&installation.store, installation.channels.connector(&room.address));
    let fail = |db: &Db, error: anyhow::Error| {
        tracing::warn!("cannot check who is in {}: {error:#}", room.address);
        after_failure(db, &room, speaker)
    };
    let readers = connector.as_deref().map(Connector::readers);
    if let Some(ReaderLookup::Counted(service)) = readers
        && let Some(room) = large_groups::recheck(installation, service, group, &room, speaker).await?
    {
        return Ok(room);
    }
    installation.censuses.forget(room.place);
    let began = installation.clock.now();
    let Some(candidates) = census::candidates(installation, &room, speaker)? else {
        let check = GroupCheck::make(installation, &room, speaker).await?;
        return store.write(|db| check.map_or_else(|error| fail(db, error), |check| check.keep(db, &room)));
    };
    let mut census = match readers {
        None => Err(anyhow!("its channel is not connected")),
        Some(ReaderLookup::Unknown) => Ok(Census::public()),
        Some(ReaderLookup::Listed(service)) => census::list(service, group, &candidates).await,
        Some(ReaderLookup::Counted(service)) => census::count(service, group, &candidates).await,
    };
    if let (Some(ReaderLookup::Listed(service)), Ok(census)) = (readers, &mut census) {
        census.enrolled = enrolment::circles_among(installation, service, &room, &census.members).await?;
    }
    if let Ok(found @ Census { reason: AudienceReason::Confirmed, .. }) = &census
        && candidates.has_enrolled_people
        && !are_still_enrolled(installation, found).await?
    {
        census = Err(anyhow!("a member's enrolled group cannot be checked"));
    }
    let lasting = match (readers, &census) {
        (Some(ReaderLookup::Counted(service)), Ok(census)) if candidates.joiners.is_empty() => {
            large_groups::lasting(installation, service, group, census, began).await?
        }
        _ => None,
    };
    let (room, has_changed) = store.write(|db| {
        let has_changed = lasting.is_some() && store::movements::any_since(db, room.place, began)?;
        let kept = census.map_or_else(|error| fail(db, error), |census| keep(db, &room, census, &candidates.joiners));
        Ok((kept?, has_changed))
    })?;
    if let Some(lasting) = lasting.filter(|_| !has_changed) {
        installation.censuses.keep(room.place, lasting);
    }
    Ok(room)
}

/// Those who have left their enrolled group lose its circle here. False if that cannot be found out for all.
async fn are_still_enrolled(installation: &Installation, census: &Census) -> Result<bool> {
    let mut people: Vec<_> =
        installation.store.read(|db| census.members.iter().map(|member| store::people::get(db, member)).collect())?;
    people.retain(|person| census.enrolled.get(&person.identity).is_none_or(|found| !found.is_at_least(person.circle)));
    let checks = stream::iter(people).map(|person| enrolment::confirm_enrolment(installation, person));
    let confirmed: Vec<_> = checks.buffer_unordered(CHECKS_AT_ONCE).try_collect().await?;
    Ok(confirmed.iter().all(|confirmed| !confirmed.has_failed))
}

/// Whether a room has readers for whom something was not made.
pub(crate) fn has_widened(db: &Db, room: &Room, made_for: &MadeFor) -> Result<bool> {
    let has_newcomer = match &made_for.members {
        Some(members) if room.is_group() => {
            let readers = viewers::known_readers(db, room)?;
            readers.is_empty() || !census::not_among(members, &readers).is_empty()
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
    let Census { reason, members, unknown, enrolled, .. } = census;
    store::rooms::set_audience(db, room.place, census::audience(db, reason, &members, &enrolled)?, reason, unknown)?;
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
