//! Spares a large group a question for each member at each check.
//!
//! Its last census stands while no change has been announced, and the service's count, the group's privacy and the
//! speaker's place in it are the same. Only one member swapped for another, both unannounced, would pass that. So the
//! census stands for an hour where every change is announced, and elsewhere for about as long as services cache counts.

use super::census::{self, Census, JOINER_WINDOW};
use crate::census_memo::WholeCensus;
use crate::channel::CountsMembers;
use crate::installation::Installation;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::chat_id::ChatId;
use circlet_core::identity::Identity;
use circlet_core::room::{AudienceReason, Room};
use circlet_core::time::{HOUR, Moment};

/// With this many known members or fewer, all are asked about every time.
const SMALL_GROUP: usize = 30;

/// What to remember of a census that was begun at `taken`, if the group is large.
pub(super) async fn lasting(
    installation: &Installation,
    service: &dyn CountsMembers,
    group: &ChatId,
    census: &Census,
    taken: Moment,
) -> Result<Option<WholeCensus>> {
    let Some(count) = census.count.filter(|_| census.members.len() > SMALL_GROUP) else { return Ok(None) };
    let (listed, rests_on_another_group) = installation.store.read(|db| {
        let members = census.members.iter().map(|member| store::people::get(db, member)).collect::<Result<Vec<_>>>()?;
        Ok((store::people::count_placed(db)?, members.iter().any(|member| member.rests_on_enrolment())))
    })?;
    let is_sure = !rests_on_another_group && service.announces_changes(group).await.unwrap_or(false);
    let stands_until = taken + if is_sure { HOUR } else { JOINER_WINDOW };
    Ok(Some(WholeCensus { taken, stands_until, reason: census.reason, count, listed }))
}

/// The room with its audience as it is now. `None` when that takes a whole census.
pub(super) async fn recheck(
    installation: &Installation,
    service: &dyn CountsMembers,
    group: &ChatId,
    room: &Room,
    speaker: &Identity,
) -> Result<Option<Room>> {
    let Some(last) = installation.censuses.standing(room.place, installation.clock.now()) else { return Ok(None) };
    // While nothing can be received, no change is heard of.
    let channel = room.address.channel().and_then(|prefix| installation.channels.find(prefix));
    let fault = channel.map(|channel| installation.channel_state(channel.profile()).fault()).transpose()?;
    if fault.flatten().is_some() {
        return Ok(None);
    }
    let is_askable = speaker.channel() == room.address.channel() && installation.channels.is_individual(speaker);
    let is_present = async { if is_askable { service.is_member(group, speaker).await } else { Ok(false) } };
    // A failure is left for the census to meet again and to report.
    let Ok((is_public, is_present, count)) =
        tokio::try_join!(service.is_public(group), is_present, service.member_count(group))
    else {
        return Ok(None);
    };
    if count != last.count || is_public != (last.reason == AudienceReason::Public) {
        return Ok(None);
    }
    installation.store.write(|db| confirm(db, room, last, speaker, is_present))
}

fn confirm(db: &Db, room: &Room, last: WholeCensus, speaker: &Identity, is_present: bool) -> Result<Option<Room>> {
    let stored = store::rooms::get(db, room.id)?;
    let is_announced = stored.checked == Moment(0);
    if is_announced || stored.reason != last.reason || store::enrolments::of_group(db, room.place)?.is_some() {
        return Ok(None);
    }
    let members = store::rooms::members(db, room.place)?;
    let has_unknown_readers = stored.unknown_readers != Some(0);
    // Somebody who has just been given a circle may be one of the unknown readers.
    if has_unknown_readers && store::people::count_placed(db)? != last.listed {
        return Ok(None);
    }
    match (members.contains(speaker), is_present) {
        (true, true) | (false, false) => {}
        (false, true) if has_unknown_readers && !store::movements::has_left(db, room.place, speaker)? => {
            store::rooms::add_member(db, room.place, speaker)?
        }
        _ => return Ok(None),
    }
    let audience = census::audience(db, last.reason, &members, &Default::default())?;
    store::rooms::set_audience(db, room.place, audience, last.reason, stored.unknown_readers)?;
    store::rooms::get(db, room.id).map(Some)
}
