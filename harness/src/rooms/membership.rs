//! What joining and leaving a group change.

use crate::audit::{self, AuditEvent};
use crate::channel::{Connector, ReaderLookup};
use crate::installation::Installation;
use crate::store::{self, Db, Wake};
use crate::{grants, rulings};
use anyhow::{Context, Result, bail};
use circlet_core::address::{Address, ChatRoom};
use circlet_core::chat_id::ChatId;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::room::Room;
use circlet_core::visibility::{Provenance, Viewer};
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) fn note_joining(db: &Db, place: RoomId, who: &Identity) -> Result<()> {
    store::movements::note(db, place, who, true)?;
    store::rooms::add_joiner(db, place, who)?;
    store::rooms::note_change_of_readers(db, place)
}

/// Ends their tasks, requests and jobs there, which would show them what is said from now on.
pub(crate) fn note_leaving(db: &Db, place: RoomId, who: &Identity) -> Result<()> {
    store::movements::note(db, place, who, false)?;
    store::rooms::remove_member(db, place, who)?;
    store::rooms::note_change_of_readers(db, place)?;
    store::tasks::remove_in(db, place, who)?;
    rulings::withdraw_where(db, who, |room, _| Ok(store::rooms::get(db, room)?.place == place))?;
    settle_enrolment(db, who)
}

/// Gives someone the circle that their enrolled groups now give them, and ends what rested on more.
pub(super) fn settle_enrolment(db: &Db, who: &Identity) -> Result<()> {
    let was = store::people::get(db, who)?.circle;
    if !store::enrolments::settle(db, who)? {
        return Ok(());
    }
    let person = store::people::get(db, who)?;
    if person.circle == was {
        return Ok(());
    }
    if !person.circle.is_at_least(was) {
        store::people::end_deputyship(db, &person)?;
    }
    db.wake(Wake::Screen(None));
    grants::end_unfounded(db)?;
    person.identities().try_for_each(|own| rulings::withdraw_unfounded(db, own))?;
    audit::record(db, AuditEvent::TrustChanged, who, json!({"by": "enrolment", "was": was, "circle": person.circle}))
}

/// A private group is recalled only by its members and the owner.
pub(crate) fn set_private(db: &Db, by: &Person, group: &Room, is_private: bool) -> Result<()> {
    store::rooms::set_private(db, group.place, is_private)?;
    audit::record(db, AuditEvent::GroupChanged, &by.identity, json!({"room": group.address, "private": is_private}))
}

/// Asks the service whether someone belongs to a group, by any of their identities there.
pub(crate) async fn belongs_now(installation: &Installation, person: &Person, place: RoomId) -> Result<bool> {
    let group = installation.store.read(|db| store::rooms::get(db, place))?;
    let own: Vec<_> = person.identities().filter(|own| own.channel() == group.address.channel()).cloned().collect();
    Ok(absent_from(installation, &group, &own).await?.len() < own.len())
}

/// Asks the services about each group that `viewer` would see one of `said` through, and leaves out those that not all
/// its readers are confirmed to belong to. Returns whether any was left out.
pub(crate) async fn confirm_membership(
    installation: &Installation,
    viewer: &mut Viewer,
    said: impl IntoIterator<Item = Provenance>,
) -> Result<bool> {
    let groups: BTreeSet<_> =
        said.into_iter().filter(|said| viewer.sees_by_membership(*said)).map(|said| said.place).collect();
    let mut has_narrowed = false;
    for place in groups {
        let (group, members) = installation
            .store
            .read(|db| Ok((store::rooms::get(db, place)?, as_members(db, place, viewer.readers())?)))?;
        let is_confirmed = match absent_from(installation, &group, &members.concat()).await {
            Ok(absent) => {
                if !absent.is_empty() {
                    installation.store.write(|db| absent.iter().try_for_each(|who| note_leaving(db, place, who)))?;
                }
                members.iter().all(|identities| identities.iter().any(|who| !absent.contains(who)))
            }
            Err(error) => {
                tracing::warn!("cannot check who is in {}, so it is not recalled: {error:#}", group.address);
                false
            }
        };
        if !is_confirmed {
            viewer.leave_out(place);
            has_narrowed = true;
        }
    }
    Ok(has_narrowed)
}

/// For each of `readers`, those of their identities that were last found in the group.
fn as_members(db: &Db, place: RoomId, readers: &[Identity]) -> Result<Vec<Vec<Identity>>> {
    let members = store::rooms::members(db, place)?;
    let of = |person: Person| person.identities().filter(|own| members.contains(own)).cloned().collect();
    readers.iter().map(|reader| store::people::get(db, reader).map(of)).collect()
}

/// What to change, if people can read a group or get into it without being let in.
pub(crate) async fn opening(installation: &Installation, group: &Room) -> Result<Option<Phrase>> {
    let (connector, id) = service_of(installation, group)?;
    match connector.readers() {
        ReaderLookup::Unknown => Ok(Some(Phrase::RaisePublic)),
        ReaderLookup::Listed(service) => service.opening(id).await,
        ReaderLookup::Counted(service) => Ok(service.is_public(id).await?.then_some(Phrase::RaisePublic)),
    }
}

pub(super) async fn is_public(installation: &Installation, group: &Room) -> Result<bool> {
    Ok(opening(installation, group).await?.is_some())
}

pub(crate) fn service_of<'a>(installation: &Installation, group: &'a Room) -> Result<(Arc<dyn Connector>, &'a ChatId)> {
    let connector = installation.channels.connector(&group.address).context("its channel is not connected")?;
    let Address::Chat(ChatRoom { id, .. }) = &group.address else { bail!("it is no group any more") };
    Ok((connector, id))
}

pub(super) async fn absent_from(
    installation: &Installation,
    group: &Room,
    people: &[Identity],
) -> Result<Vec<Identity>> {
    let (connector, id) = service_of(installation, group)?;
    let mut absent = people.to_vec();
    match connector.readers() {
        ReaderLookup::Unknown => bail!("its service does not say"),
        ReaderLookup::Listed(service) => absent = service.absent(id, people).await?,
        ReaderLookup::Counted(service) => {
            let answers =
                futures_util::future::try_join_all(people.iter().map(|who| service.is_member(id, who))).await?;
            let mut answers = answers.into_iter();
            absent.retain(|_| answers.next() != Some(true));
        }
    }
    Ok(absent)
}
