//! What joining and leaving a group change.

use crate::channel::ReaderLookup;
use crate::installation::Installation;
use crate::rulings;
use crate::store::{self, Db};
use anyhow::{Context, Result, bail};
use circlet_core::address::{Address, ChatRoom};
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::person::Person;
use circlet_core::room::Room;
use circlet_core::visibility::{Provenance, Viewer};
use std::collections::BTreeSet;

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
    rulings::withdraw_where(db, who, |room, _| Ok(store::rooms::get(db, room)?.place == place)).map(drop)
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

async fn absent_from(installation: &Installation, group: &Room, people: &[Identity]) -> Result<Vec<Identity>> {
    let connector = installation.channels.connector(&group.address).context("its channel is not connected")?;
    let Address::Chat(ChatRoom { id, .. }) = &group.address else { bail!("it is no group any more") };
    let mut absent = people.to_vec();
    match connector.readers() {
        ReaderLookup::Unknown => bail!("its service does not say"),
        ReaderLookup::Listed(service) => {
            let members = service.members(id).await?.context("it has no list of members")?;
            absent.retain(|who| !members.contains(who));
        }
        ReaderLookup::Counted(service) => {
            let answers =
                futures_util::future::try_join_all(people.iter().map(|who| service.is_member(id, who))).await?;
            let mut answers = answers.into_iter();
            absent.retain(|_| answers.next() != Some(true));
        }
    }
    Ok(absent)
}
