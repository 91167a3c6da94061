//! Enrolment: whoever belongs to a private group has at least its circle, for as long as they do.
//!
//! Circlet learns of a member when they first speak or join, and asks the service again before it relies on that.

use super::census;
use super::error::RoomError;
use super::membership::{self, absent_from, is_public};
use crate::audit::{self, AuditEvent};
use crate::channel::ListsMembers;
use crate::installation::Installation;
use crate::posts;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::address::{Address, ChatRoom};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::room::{AudienceReason, Room};
use circlet_core::text;
use serde_json::json;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// All of a channel's updates wait while arrivals are looked for.
const ARRIVAL_PATIENCE: Duration = Duration::from_secs(5);
/// Each is a question to the service at every check. Blocked people who are known to belong are all asked about.
const BLOCKED_ASKED_ABOUT: usize = 10;

pub(crate) fn enrol(db: &Db, by: &Person, group: &Address, circle: Option<Circle>) -> Result<Room, RoomError> {
    if !by.is_owner() {
        return Err(RoomError::NotAnOwner);
    }
    let address = group.clone().in_thread(None);
    if address.person().is_some() {
        return Err(RoomError::NotAGroup(address));
    }
    let group = store::rooms::find_or_add(db, &address)?;
    let was = store::enrolments::of_group(db, group.place)?;
    match circle {
        Some(Circle::Owner | Circle::Others) => return Err(RoomError::NoCircleToEnrolIn),
        Some(_) if group.reason == AudienceReason::Public => return Err(RoomError::PublicGroup(address)),
        None if was.is_none() => return Err(RoomError::NotEnrolled(address)),
        Some(_) | None => {}
    }
    store::enrolments::set(db, group.place, circle)?;
    for member in store::rooms::members(db, group.place)? {
        // The group may have become public since they were found in it, so they must arrive as anyone does.
        if let (None, Some(circle)) = (was, circle)
            && gains(db, &member, circle)?
        {
            store::rooms::remove_member(db, group.place, &member)?;
        }
        membership::settle_enrolment(db, &member)?;
    }
    audit::record(
        db,
        AuditEvent::GroupChanged,
        &by.identity,
        json!({"room": address, "enrolled": circle, "was": was}),
    )?;
    Ok(group)
}

fn gains(db: &Db, who: &Identity, circle: Circle) -> Result<bool> {
    Ok(!store::people::get(db, who)?.circle.is_at_least(circle))
}

pub(super) fn enrolled_groups(db: &Db) -> Result<Vec<(Room, Circle)>> {
    store::enrolments::all(db)?.into_iter().map(|(place, circle)| Ok((store::rooms::get(db, place)?, circle))).collect()
}

/// The circles that the enrolled groups of `room`'s service give to `people` now. One that cannot be checked gives none.
pub(super) async fn circles_among(
    installation: &Installation,
    service: &dyn ListsMembers,
    room: &Room,
    people: &[Identity],
) -> Result<HashMap<Identity, Circle>> {
    let mut circles = HashMap::<_, Circle>::new();
    for (group, circle) in installation.store.read(enrolled_groups)? {
        let Address::Chat(ChatRoom { id, channel, .. }) = &group.address else { continue };
        if people.is_empty()
            || room.address.channel() != Some(channel)
            || !matches!(service.opening(id).await, Ok(None))
        {
            continue;
        }
        let Ok(absent) = service.absent(id, people).await else { continue };
        for who in census::not_among(&absent, people) {
            circles.entry(who).and_modify(|best| *best = best.more_trusted(circle)).or_insert(circle);
        }
    }
    Ok(circles)
}

/// Somebody whom the service has just confirmed in an enrolled group.
pub(crate) struct Arrival {
    pub group: Room,
    pub who: Identity,
    pub name: Option<String>,
}

/// Somebody whom an update is about.
pub(crate) struct Sighting<'a> {
    pub who: &'a Identity,
    pub name: Option<&'a str>,
    /// The group that they are said to have joined.
    pub joins: Option<&'a Address>,
}

/// Those who have joined an enrolled group, or belong to one that would raise their circle. A failed check raises nobody.
pub(crate) async fn find_arrivals(
    installation: &Arc<Installation>,
    sightings: &[Sighting<'_>],
) -> Result<Vec<Arrival>> {
    let doubtful = installation.store.read(|db| {
        let mut doubtful = Vec::new();
        for (group, circle) in enrolled_groups(db)? {
            let mut asked = Vec::new();
            for &Sighting { who, joins, .. } in sightings {
                let could_belong = who.channel() == group.address.channel() && installation.channels.is_individual(who);
                let would_gain = || anyhow::Ok(!store::people::is_blocked(db, who)? && gains(db, who, circle)?);
                if could_belong && !asked.contains(who) && (joins == Some(&group.address) || would_gain()?) {
                    asked.push(who.clone());
                }
            }
            doubtful.extend((!asked.is_empty()).then_some((group, asked)));
        }
        Ok(doubtful)
    })?;
    let name_of =
        |who: &Identity| sightings.iter().filter(|seen| seen.who == who).find_map(|seen| seen.name).map(String::from);
    let mut arrivals = Vec::new();
    for (group, asked) in doubtful {
        // It goes on past the wait, so that a connector gets to keep a long list for the next time.
        let (shared, wanted) = (installation.clone(), group.clone());
        let lookup = tokio::spawn(async move { members_among(&shared, &wanted, asked).await });
        match async { tokio::time::timeout(ARRIVAL_PATIENCE, lookup).await?? }.await {
            Ok(members) => arrivals.extend(members.into_iter().map(|who| Arrival {
                group: group.clone(),
                name: name_of(&who),
                who,
            })),
            Err(error) => tracing::warn!("cannot check who is in {}, so it enrols nobody: {error:#}", group.address),
        }
    }
    Ok(arrivals)
}

/// Nobody, if anyone could have joined.
async fn members_among(installation: &Installation, group: &Room, mut people: Vec<Identity>) -> Result<Vec<Identity>> {
    let absent = absent_from(installation, group, &people).await?;
    people.retain(|who| !absent.contains(who));
    if !people.is_empty() && is_public(installation, group).await? {
        people.clear();
    }
    Ok(people)
}

/// Counts someone among an enrolled group's members, and tells the owners if that raises their circle.
pub(crate) fn admit(db: &Db, Arrival { group, who, name }: &Arrival) -> Result<()> {
    let Some(circle) = store::enrolments::of_group(db, group.place)? else { return Ok(()) };
    store::people::note_known(db, who, name.as_deref())?;
    let was = store::people::get(db, who)?;
    store::rooms::add_member(db, group.place, who)?;
    store::movements::forget_leaving_of_members(db, group.place)?;
    membership::settle_enrolment(db, who)?;
    if was.blocked || was.circle.is_at_least(circle) {
        return Ok(());
    }
    posts::tell_owners(db, Phrase::EnrolledBy, &[&text::reveal(&was.label()), &circle, &text::reveal(&group.label())])
}

pub(crate) struct ConfirmedPerson {
    pub person: Person,
    /// A group could not be asked, and has given them nothing this time.
    pub has_failed: bool,
}

/// Asks whether someone still belongs to the group that they have their circle from.
pub(crate) async fn confirm_enrolment(installation: &Installation, person: Person) -> Result<ConfirmedPerson> {
    if !person.rests_on_enrolment() {
        return Ok(ConfirmedPerson { person, has_failed: false });
    }
    let store = &installation.store;
    let (mut enrolled, mut has_failed) = (None, false);
    for (place, circle, who) in store.read(|db| store::enrolments::of_person(db, &person))? {
        let group = store.read(|db| store::rooms::get(db, place))?;
        match absent_from(installation, &group, std::slice::from_ref(&who)).await {
            Ok(absent) if absent.is_empty() => {
                enrolled = Some(circle);
                break;
            }
            Ok(_) => store.write(|db| membership::note_leaving(db, place, &who))?,
            Err(error) => {
                tracing::warn!("cannot check whether {who} is still in {}: {error:#}", group.address);
                has_failed = true;
            }
        }
    }
    if enrolled != person.enrolled {
        store.write(|db| membership::settle_enrolment(db, &person.identity))?;
    }
    let person =
        store.read(|db| Ok(Person { enrolled, ..store::people::get(db, &person.identity)? }.settled(db.now)))?;
    Ok(ConfirmedPerson { person, has_failed })
}

/// What a check of an enrolled group has found. It needs no census: all that matters is that it is private, and that
/// nobody in it is blocked.
pub(super) struct GroupCheck {
    is_public: bool,
    present: Vec<Identity>,
    absent: Vec<Identity>,
}

impl GroupCheck {
    /// The outer error is the store's.
    pub async fn make(installation: &Installation, group: &Room, speaker: &Identity) -> Result<Result<Self>> {
        let (blocked, members) =
            installation.store.read(|db| Ok((store::people::blocked(db)?, store::rooms::members(db, group.place)?)))?;
        let is_there =
            |who: &Identity| who.channel() == group.address.channel() && installation.channels.is_individual(who);
        let (mut asked, unseen): (Vec<_>, Vec<_>) =
            blocked.into_iter().filter(is_there).partition(|who| members.contains(who));
        asked.extend(unseen.into_iter().take(BLOCKED_ASKED_ABOUT));
        asked.extend(Some(speaker.clone()).filter(is_there));
        let answers = tokio::try_join!(is_public(installation, group), absent_from(installation, group, &asked));
        Ok(answers.map(|(is_public, mut absent)| {
            asked.retain(|who| !absent.contains(who));
            absent.retain(|who| who == speaker || members.contains(who));
            Self { is_public, present: asked, absent }
        }))
    }

    pub fn keep(self, db: &Db, group: &Room) -> Result<Room> {
        self.absent.iter().try_for_each(|who| membership::note_leaving(db, group.place, who))?;
        let mut has_blocked_member = false;
        for who in self.present.into_iter().filter(|_| !self.is_public) {
            has_blocked_member |= store::people::is_blocked(db, &who)?;
            admit(db, &Arrival { group: group.clone(), who, name: None })?;
        }
        let (audience, reason) = match store::enrolments::of_group(db, group.place)? {
            _ if self.is_public => (Circle::Others, AudienceReason::Public),
            Some(circle) if !has_blocked_member => (circle, AudienceReason::Enrolled),
            Some(_) | None => (Circle::Others, AudienceReason::Strangers),
        };
        store::rooms::set_audience(db, group.place, audience, reason, None)?;
        store::rooms::get(db, group.id)
    }
}
