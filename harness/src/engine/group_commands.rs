//! The chat commands about a group and its audience.

use crate::channel::ReaderLookup;
use crate::context::TurnContext;
use crate::installation::Installation;
use crate::rooms::{self, RoomError};
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::circle::Circle;
use circlet_core::phrases::Phrase;
use circlet_core::room::{AudienceReason, Room};
use circlet_core::text;
use circlet_core::time::MINUTE;

/// `/whoami`
pub(super) async fn who_am_i(installation: &Installation, context: &TurnContext) -> Result<String> {
    let opening = match context.room.reason {
        AudienceReason::Public => rooms::opening(installation, &context.room).await.ok().flatten(),
        _ => None,
    };
    installation.store.read(|db| standing(db, context, opening))
}

fn standing(db: &Db, context: &TurnContext, opening: Option<Phrase>) -> Result<String> {
    let TurnContext { person, room, labels, policy, .. } = context;
    let language = person.language();
    let mut lines = vec![Phrase::YouAre.with(language, &[&person.identity, &person.circle])];
    lines.extend(person.rests_on_enrolment().then(|| Phrase::YouAreEnrolled.text(language)));
    if room.is_group() {
        let group = room.address.clone().in_thread(None);
        lines.push(Phrase::GroupIs.with(language, &[&labels.circle(), &room.reason.phrase().text(language)]));
        lines.extend(room.unknown_readers.map(|count| Phrase::GroupUnknown.with(language, &[&count])));
        if room.assumed_audience() != Circle::Owner {
            let is_enrolled = store::enrolments::of_group(db, room.place)?.is_some();
            let has_blocked_member = is_enrolled && room.reason == AudienceReason::Strangers;
            let remedy = opening.unwrap_or(room.reason.remedy());
            lines.push(if has_blocked_member { Phrase::RaiseBlocked } else { remedy }.text(language));
        }
        let recalls_it = |circle: &Circle| {
            *circle != Circle::Owner
                && circle.is_at_least(room.audience)
                && policy.row(*circle).recall_groups.contains(&room.audience)
        };
        let circles: Vec<_> = Circle::ALL.into_iter().filter(recalls_it).map(Circle::name).collect();
        lines.push(match circles.is_empty() || store::rooms::private_groups(db)?.contains(&room.place) {
            true => Phrase::GroupRecalledByNobody.text(language),
            false => Phrase::GroupRecalledBy.with(language, &[&circles.join(", ")]),
        });
        lines.push(Phrase::GroupId.with(language, &[&group]));
    }
    lines.push(Phrase::OwnerRecallsAll.text(language));
    Ok(lines.join("\n"))
}

/// `/private [off]`. Any member may close a group, but opening it widens who can read its past, so that takes an owner.
pub(super) fn private(db: &Db, TurnContext { person, room, .. }: &TurnContext, argument: &str) -> Result<Phrase> {
    let is_private = match argument.to_lowercase().as_str() {
        _ if !room.is_group() => return Ok(Phrase::GroupsOnly),
        "" | "on" if person.circle == Circle::Others => return Ok(Phrase::MembersOnly),
        "" | "on" => true,
        "off" if person.is_owner() => false,
        "off" => return Ok(Phrase::OwnersOnly),
        _ => return Ok(Phrase::PrivateUsage),
    };
    rooms::set_private(db, person, room, is_private)?;
    Ok(if is_private { Phrase::NowPrivate } else { Phrase::NoLongerPrivate })
}

/// `/enrol CIRCLE [SET]`, or `/enrol off [SET]`. A set is a role or a workspace, in a service that has them.
pub(super) async fn enrol(installation: &Installation, context: &TurnContext, argument: &str) -> Result<String> {
    let TurnContext { person, room, .. } = context;
    let say = |phrase: Phrase| Ok(phrase.text(person.language()));
    let (word, set) = argument.split_once(char::is_whitespace).unwrap_or((argument, ""));
    let circle = match word.parse::<Circle>() {
        _ if !room.is_group() => return say(Phrase::GroupsOnly),
        Ok(circle) => Some(circle),
        Err(_) if word.eq_ignore_ascii_case("off") => None,
        Err(_) => return say(Phrase::EnrolUsage),
    };
    let group = match set.trim() {
        "" => room.clone(),
        name => match find_set(installation, room, name).await {
            Ok(Some(set)) => set,
            Ok(None) => return say(Phrase::EnrolUsage),
            Err(_) => return say(Phrase::RaiseUnchecked),
        },
    };
    if let (Some(_), Ok(Some(remedy))) = (circle, rooms::opening(installation, &group).await) {
        return say(remedy);
    }
    match (installation.store.try_write(|db| rooms::enrol(db, person, &group.address, circle)), circle) {
        (Ok(_), Some(circle)) if group.place != room.place => {
            Ok(Phrase::SetEnrolled.with(person.language(), &[&text::reveal(&group.label()), &circle]))
        }
        (Ok(_), Some(circle)) => Ok(Phrase::NowEnrolled.with(person.language(), &[&circle])),
        (Ok(_) | Err(RoomError::NotEnrolled(_)), None) => say(Phrase::NoLongerEnrolled),
        (Err(RoomError::NoCircleToEnrolIn), _) => say(Phrase::EnrolUsage),
        (Err(RoomError::PublicGroup(_)), _) => say(Phrase::RaisePublic),
        (Err(error), _) => Err(error.into()),
    }
}

async fn find_set(installation: &Installation, room: &Room, name: &str) -> Result<Option<Room>> {
    let (connector, here) = rooms::service_of(installation, room)?;
    let (ReaderLookup::Listed(service), Some(channel)) = (connector.readers(), room.address.channel()) else {
        return Ok(None);
    };
    let Some((id, title)) = service.find_set(here, name).await? else { return Ok(None) };
    installation.store.write(|db| {
        let set = store::rooms::find_or_add(db, &Address::group(channel, id.as_str()))?;
        store::rooms::set_title(db, set.place, &title)?;
        store::rooms::get(db, set.id).map(Some)
    })
}

/// `/closed`: makes a closed room for the members of this one who have a circle.
pub(super) async fn closed_room(installation: &Installation, context: &TurnContext) -> Result<Phrase> {
    let TurnContext { person, room, .. } = context;
    let service = rooms::service_of(installation, room).ok().filter(|_| room.is_group());
    let Some((connector, group)) = service else { return Ok(Phrase::GroupsOnly) };
    let Some(maker) = connector.room_maker() else { return Ok(Phrase::CannotMakeRooms) };
    if person.circle == Circle::Others {
        return Ok(Phrase::MembersOnly);
    }
    let key = format!("closed room {}", person.key());
    if !installation.store.write(|db| store::meta::first_time(db, &key, db.now + MINUTE))? {
        return Ok(Phrase::TooFast);
    }
    let members = installation.store.read(|db| store::people::placed_from(db, Circle::Insiders))?;
    let welcome: Vec<_> = members.into_iter().map(|member| member.identity).collect();
    let made = maker.make_closed_room(group, &person.identity, &welcome).await;
    let made = made.inspect_err(|error| tracing::warn!("no closed room is made for {}: {error:#}", room.address));
    Ok(if made.is_ok() { Phrase::ClosedRoomMade } else { Phrase::CannotMakeRooms })
}
