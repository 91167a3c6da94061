//! The chat commands about a group and its audience.

use crate::context::TurnContext;
use crate::rooms::{self, RoomError};
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::phrases::Phrase;
use circlet_core::room::AudienceReason;

pub(super) fn who_am_i(db: &Db, TurnContext { person, room, labels, policy, .. }: &TurnContext) -> Result<String> {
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
            lines.push(if has_blocked_member { Phrase::RaiseBlocked } else { room.reason.remedy() }.text(language));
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

/// `/enrol CIRCLE`, or `/enrol off`.
pub(super) fn enrol(db: &Db, TurnContext { person, room, .. }: &TurnContext, argument: &str) -> Result<String> {
    let say = |phrase: Phrase| Ok(phrase.text(person.language()));
    let circle = match argument.parse::<Circle>() {
        _ if !room.is_group() => return say(Phrase::GroupsOnly),
        Ok(circle) => Some(circle),
        Err(_) if argument.eq_ignore_ascii_case("off") => None,
        Err(_) => return say(Phrase::EnrolUsage),
    };
    match (rooms::enrol(db, person, &room.address, circle), circle) {
        (Ok(_), Some(circle)) => Ok(Phrase::NowEnrolled.with(person.language(), &[&circle])),
        (Ok(_) | Err(RoomError::NotEnrolled(_)), None) => say(Phrase::NoLongerEnrolled),
        (Err(RoomError::NoCircleToEnrolIn), _) => say(Phrase::EnrolUsage),
        (Err(RoomError::PublicGroup(_)), _) => say(Phrase::RaisePublic),
        (Err(error), _) => Err(error.into()),
    }
}
