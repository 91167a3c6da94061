//! Empties a room's outbox in order, checking just before each send that its readers are still the ones meant.

use super::{Delivery, Engine, Next, Undelivered};
use crate::phrases::Phrase;
use crate::store::{Db, MadeFor, Outgoing, Parcel, Post, Role, Room, RoomId};
use crate::time::DAY;
use crate::{Address, Circle};
use anyhow::{Result, bail};
use std::sync::atomic::{AtomicBool, Ordering};

impl Engine {
    pub(super) async fn deliver_next(&self, room: RoomId) -> Result<Next> {
        let Some(channel) = self.channel.get() else { return Ok(Next::Idle) };
        let next = self.store.read(|db| db.next_outgoing(room)?.map(|next| Ok((next, db.room(room)?))).transpose())?;
        let Some((outgoing, mut room)) = next else { return Ok(Next::Idle) };
        let post = &outgoing.post;
        if let Some(made_for) =
            post.made_for.as_ref().filter(|made_for| made_for.circle != Circle::Others || made_for.members.is_some())
        {
            room = self.check_audience(room, &made_for.speaker).await?;
            if self.store.read(|db| has_widened(db, &room, made_for))? {
                return self.store.write(|db| divert(db, &room, &outgoing, made_for)).map(|()| Next::Again);
            }
        }
        let (approval, card) = match &post.parcel {
            Parcel::Card { approval, .. } => (*approval, None),
            Parcel::Closing { approval, .. } => (None, self.store.read(|db| db.card_message(room.place, *approval))?),
            Parcel::Markdown(_) | Parcel::Plain(_) | Parcel::File { .. } => (None, None),
        };
        let is_discarded = AtomicBool::new(false);
        let sent = |message, is_last| {
            let noted = self.store.write(|db| {
                db.note_shown(room.place, message, post.record, approval)?;
                if is_last { discard(db, &outgoing) } else { db.note_part_sent(outgoing.id) }
            });
            match noted {
                Ok(()) => is_discarded.store(is_last, Ordering::Relaxed),
                Err(error) => tracing::warn!("a sent message could not be noted, and may be sent again: {error:#}"),
            }
        };
        match channel
            .deliver(Delivery { to: &room.address, post, parts_done: outgoing.parts_done, card, sent: &sent })
            .await
        {
            Ok(()) => {}
            Err(Undelivered::Later(_, Some(wait))) => {
                tokio::time::sleep(wait).await;
                return Ok(Next::Again);
            }
            Err(Undelivered::Later(why, None)) if self.clock.now().since(outgoing.created) < DAY * 7 => {
                bail!("Telegram: {why}")
            }
            Err(Undelivered::Moved(new))
                if let Address::Telegram { chat, .. } = room.address
                    && chat != new =>
            {
                return self.store.write(|db| db.move_group(chat, new)).map(|()| Next::Again);
            }
            Err(lasting) => {
                tracing::warn!("a message to {} is given up: {lasting:?}", room.address);
                return self.store.write(|db| give_up(db, &room, &outgoing)).map(|()| Next::Again);
            }
        }
        if !is_discarded.into_inner() {
            self.store.write(|db| discard(db, &outgoing))?;
        }
        Ok(Next::Again)
    }
}

/// Tells whoever believes that it was sent.
fn give_up(db: &Db, room: &Room, outgoing: &Outgoing) -> Result<()> {
    discard(db, outgoing)?;
    let Post { parcel, record, made_for: Some(made_for), .. } = &outgoing.post else { return Ok(()) };
    let speaker = db.person(&made_for.speaker)?;
    if let Parcel::File { name, .. } = parcel {
        return db.tell(room, Phrase::FileNotDelivered.with(speaker.language(), &[name]));
    }
    let record = record.map(|id| db.record(id)).transpose()?.flatten();
    let Some(release) = record.filter(|record| record.role == Role::Broadcast) else { return Ok(()) };
    db.erase(release.id)?;
    db.tell(&db.direct_room(&speaker.identity)?, Phrase::NotDelivered.with(speaker.language(), &[&room.label()]))
}

fn has_widened(db: &Db, room: &Room, made_for: &MadeFor) -> Result<bool> {
    let has_newcomer = match made_for.members.as_ref().filter(|_| room.is_group() && made_for.circle != Circle::Others)
    {
        Some(members) => db.members(room.place)?.iter().any(|member| !members.contains(member)),
        None => false,
    };
    Ok(has_newcomer || !room.assumed_audience().is_at_least(made_for.circle))
}

/// Sends the post to its speaker in private, unless they may no longer read it either.
fn divert(db: &Db, room: &Room, outgoing: &Outgoing, made_for: &MadeFor) -> Result<()> {
    let speaker = db.person(&made_for.speaker)?;
    let said = outgoing.post.record.filter(|_| room.is_group());
    let private = db.direct_room(&speaker.identity)?;
    let record = said.map(|record| db.move_record(record, &private)).transpose()?.flatten();
    if !speaker.circle.is_at_least(made_for.circle) || !room.is_group() {
        tracing::info!("a message to {} is withheld: its reader is no longer trusted with it", room.address);
        if record.or(outgoing.post.record).is_some() && !speaker.blocked {
            db.tell(&private, Phrase::Withheld.with(speaker.language(), &[&made_for.circle]))?;
        }
        return discard(db, outgoing);
    }
    db.drop_outgoing(outgoing.id)?;
    db.tell(&private, Phrase::SentPrivately.with(speaker.language(), &[&room.label()]))?;
    let made_for = Some(MadeFor { members: None, ..made_for.clone() });

    db.post(&private, Post { made_for, record, reply_to: None, ..outgoing.post.clone() })
}

fn discard(db: &Db, outgoing: &Outgoing) -> Result<()> {
    if let Parcel::File { copy, .. } = &outgoing.post.parcel {
        // It may be gone already, after a crash.
        let _ = std::fs::remove_file(copy);
    }
    db.drop_outgoing(outgoing.id)
}
