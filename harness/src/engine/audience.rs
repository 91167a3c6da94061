//! Finds out who can read a group.

use super::{Channel, Engine};
use crate::store::{Person, Reason, Room};
use crate::time::HOUR;
use crate::{Address, Circle, Identity};
use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};

const CHECKS_AT_ONCE: usize = 8;

impl Engine {
    /// A group as it is now; any other room has no readers to find, and is returned as it was read. `speaker` is looked
    /// for among the members even if nobody trusts them.
    pub(crate) async fn check_audience(&self, room: Room, speaker: &Identity) -> Result<Room> {
        let (Address::Telegram { chat, .. }, true) = (&room.address, room.is_group()) else {
            return Ok(room);
        };
        let (known, mut people) =
            self.store.read(|db| Ok((db.members(room.place)?, db.people_from(Circle::Others)?)))?;
        if !people.iter().any(|person| person.identity == *speaker) {
            people.push(self.store.read(|db| db.person(speaker))?);
        }
        people.retain(|person| matches!(person.identity, Identity::Telegram(_)) && person.identity.is_individual());
        let (likely, unlikely) =
            people.into_iter().partition(|person| known.contains(&person.identity) || person.identity == *speaker);
        let is_stale = self.clock.now().since(room.checked) > HOUR;
        let census = async {
            census(self.channel.get().context("Telegram is not set up")?.as_ref(), *chat, likely, unlikely, is_stale)
                .await
        }
        .await;
        self.store.write(|db| {
            match census {
                Ok((reason, members)) => {
                    let circles =
                        members.iter().map(|member| Ok(db.person(member)?.circle)).collect::<Result<Vec<_>>>()?;
                    let least =
                        circles.into_iter().reduce(Circle::less_trusted).filter(|_| reason == Reason::Confirmed);
                    db.set_audience(room.place, least.unwrap_or(Circle::Others), reason, &members)?;
                }
                Err(error) => {
                    tracing::warn!("cannot check who is in {}: {error:#}", room.address);
                    db.note_failed_check(room.place)?;
                }
            }
            db.room(room.id)
        })
    }
}

/// Asks about the `unlikely` only when they could account for everyone else, or have not been asked about for a while.
async fn census(
    channel: &dyn Channel,
    group: i64,
    likely: Vec<Person>,
    unlikely: Vec<Person>,
    is_stale: bool,
) -> Result<(Reason, Vec<Identity>)> {
    let (is_public, mut members) = tokio::try_join!(channel.is_public(group), present(channel, group, likely))?;
    // Counted last, so that someone who joins during the check is not missed.
    let mut count = channel.member_count(group).await?;
    if count > members.len()
        && !unlikely.is_empty()
        && (is_stale || !is_public && count <= members.len() + unlikely.len())
    {
        members.extend(present(channel, group, unlikely).await?);
        count = channel.member_count(group).await?;
    }
    let reason = match is_public {
        true => Reason::Public,
        false if count == members.len() => Reason::Confirmed,
        false => Reason::Strangers,
    };
    Ok((reason, members))
}

async fn present(channel: &dyn Channel, group: i64, people: Vec<Person>) -> Result<Vec<Identity>> {
    let check = |person: Person| async move {
        anyhow::Ok(channel.is_member(group, &person.identity).await?.then_some(person.identity))
    };
    let found: Vec<_> = stream::iter(people).map(check).buffer_unordered(CHECKS_AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}
