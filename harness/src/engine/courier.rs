//! Empties a room's outbox in order, checking just before each send that its readers are still the ones meant.

use crate::background::Next;
use crate::channel::{Capabilities, Connector, Delivery, Undelivered};
use crate::installation::Installation;
use crate::store::outbox::Outgoing;
use crate::store::{self, Db};
use crate::{posts, recall, rooms};
use anyhow::{Result, bail};
use circlet_core::address::Address;
use circlet_core::chat_id::MessageId;
use circlet_core::ids::RoomId;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::{Content, MadeFor, Post, Readers};
use circlet_core::record::Role;
use circlet_core::room::Room;
use circlet_core::time::DAY;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How long a post is tried again before it is given up.
const PATIENCE: Duration = DAY.saturating_mul(7);

pub(super) struct Courier {
    pub installation: Arc<Installation>,
}

impl Courier {
    pub(super) async fn deliver_next(&self, room: RoomId) -> Result<Next> {
        let next = self.installation.store.read(|db| {
            store::outbox::next(db, room)?.map(|outgoing| Ok((outgoing, store::rooms::get(db, room)?))).transpose()
        })?;
        let Some((outgoing, mut room)) = next else { return Ok(Next::Idle) };
        let Some((connector, capabilities)) = self
            .installation
            .channels
            .connector(&room.address)
            .zip(self.installation.channels.capabilities(&room.address))
        else {
            return Ok(Next::Idle);
        };
        if let Readers::Only(made_for) = &outgoing.post.readers
            && made_for.is_restricted()
        {
            room = rooms::check_audience(&self.installation, room, &made_for.speaker).await?;
            if self.installation.store.read(|db| has_widened(db, &room, made_for))? {
                self.installation.store.write(|db| divert(db, &room, &outgoing, made_for))?;
                return Ok(Next::Again);
            }
        }
        match self.send(&*connector, capabilities, &room, &outgoing).await? {
            Ok(()) => {}
            Err(Undelivered::Later(_, Some(wait))) => tokio::time::sleep(wait).await,
            Err(Undelivered::Later(why, None)) if self.installation.clock.now().since(outgoing.created) < PATIENCE => {
                bail!("{}: {why}", room.address)
            }
            Err(Undelivered::Moved(new)) if new != room.address.clone().in_thread(None) => {
                self.installation.store.write(|db| store::rooms::move_group(db, &room.address.in_thread(None), &new))?
            }
            Err(lasting) => {
                tracing::warn!("a message to {} is given up: {lasting:?}", room.address);
                self.installation.store.write(|db| give_up(db, &room, &outgoing))?;
            }
        }
        Ok(Next::Again)
    }

    /// Hands a post to its connector, and notes each part as it goes out. The outer error is the store's.
    async fn send(
        &self,
        connector: &dyn Connector,
        capabilities: Capabilities,
        room: &Room,
        outgoing: &Outgoing,
    ) -> Result<Result<(), Undelivered>> {
        let mut post = outgoing.post.clone();
        let (request, card) = match &post.content {
            Content::Card { approval, .. } => (*approval, None),
            Content::Closing { approval, .. } => {
                (None, self.installation.store.read(|db| store::shown::card_message(db, room.place, *approval))?)
            }
            Content::Markdown(_) | Content::Plain(_) | Content::File { .. } => (None, None),
        };
        if matches!(post.content, Content::Closing { .. }) && card.is_none() {
            return self.installation.store.write(|db| discard(db, outgoing)).map(Ok);
        }
        if !capabilities.buttons || !capabilities.edits {
            let language = match room.address.person() {
                Some(reader) => self.installation.store.read(|db| store::people::get(db, &reader))?.language(),
                None => Language::default(),
            };
            post.content = within(capabilities, post.content, language);
        }
        let is_noted = AtomicBool::new(false);
        let sent = |message: MessageId, is_last| {
            let noted = self.installation.store.write(|db| {
                store::shown::note(db, room.place, &message, post.record, request.filter(|_| is_last))?;
                if is_last { discard(db, outgoing) } else { store::outbox::note_part_sent(db, outgoing.id) }
            });
            match noted {
                Ok(()) => is_noted.store(true, Ordering::Relaxed),
                Err(error) => tracing::warn!("a sent message could not be noted, and may be sent again: {error:#}"),
            }
        };
        let outcome = connector
            .deliver(Delivery { to: &room.address, post: &post, parts_done: outgoing.parts_done, card, sent: &sent })
            .await;
        // With nothing noted, there was nothing left to send.
        if outcome.is_ok() && !is_noted.into_inner() {
            self.installation.store.write(|db| discard(db, outgoing))?;
        }
        Ok(outcome)
    }
}

/// Tells whoever believes that it was sent.
fn give_up(db: &Db, room: &Room, outgoing: &Outgoing) -> Result<()> {
    discard(db, outgoing)?;
    let Post { content, record, readers: Readers::Only(made_for), .. } = &outgoing.post else { return Ok(()) };
    let speaker = store::people::get(db, &made_for.speaker)?;
    if let Content::File { name, .. } = content {
        return posts::tell(db, room, Phrase::FileNotDelivered.with(speaker.language(), &[name]));
    }
    let record = record.map(|id| store::records::get(db, id)).transpose()?.flatten();
    let Some(release) = record.filter(|record| record.role == Role::Broadcast) else { return Ok(()) };
    recall::erase(db, release.id)?;
    posts::tell(
        db,
        &store::rooms::direct(db, &speaker.identity)?,
        Phrase::NotDelivered.with(speaker.language(), &[&room.label()]),
    )
}

fn has_widened(db: &Db, room: &Room, made_for: &MadeFor) -> Result<bool> {
    let has_newcomer = match &made_for.members {
        Some(members) if room.is_group() && !members.is_empty() => {
            let readers = rooms::known_readers(db, room)?;
            readers.is_empty() || readers.iter().any(|reader| !members.contains(reader))
        }
        _ => false,
    };
    Ok(has_newcomer || !room.assumed_audience().is_at_least(made_for.circle))
}

/// Sends the post to its speaker in private, unless they may no longer read it either.
fn divert(db: &Db, room: &Room, outgoing: &Outgoing, made_for: &MadeFor) -> Result<()> {
    let speaker = store::people::get(db, &made_for.speaker)?;
    // Someone who has left the group must not get its talk in private either. Its record stays for the owner alone.
    if room.is_group() && store::movements::has_left(db, room.place, &speaker.identity)? {
        if let Some(record) = outgoing.post.record {
            store::records::refile(db, record, &store::rooms::find_or_add(db, &Address::Archive("withheld".into()))?)?;
        }
        return discard(db, outgoing);
    }
    let said = outgoing.post.record.filter(|_| room.is_group());
    let private = store::rooms::direct(db, &speaker.identity)?;
    let record = said.map(|record| store::records::refile(db, record, &private)).transpose()?.flatten();
    if !speaker.circle.is_at_least(made_for.circle) || !room.is_group() {
        tracing::info!("a message to {} is withheld: its reader is no longer trusted with it", room.address);
        if record.or(outgoing.post.record).is_some() && !speaker.blocked {
            posts::tell(db, &private, Phrase::Withheld.with(speaker.language(), &[&made_for.circle]))?;
        }
        return discard(db, outgoing);
    }
    store::outbox::remove(db, outgoing.id)?;
    posts::tell(db, &private, Phrase::SentPrivately.with(speaker.language(), &[&room.label()]))?;
    let readers = Readers::up_to(made_for.circle, &made_for.speaker);

    posts::send(db, &private, Post { readers, record, reply_to: None, ..outgoing.post.clone() })
}

fn discard(db: &Db, outgoing: &Outgoing) -> Result<()> {
    if let Content::File { copy, .. } = &outgoing.post.content {
        // It may be gone already, after a crash.
        let _ = std::fs::remove_file(copy);
    }
    store::outbox::remove(db, outgoing.id)
}

/// The content in a form that a service with these capabilities can show.
fn within(capabilities: Capabilities, content: Content, language: Language) -> Content {
    match content {
        Content::Card { text, buttons, .. } if !capabilities.buttons => {
            posts::with_typed_answers(&text, &buttons, language)
        }
        // The ruling and the card's heading are enough beside a card that stays.
        Content::Closing { text, .. } if !capabilities.edits => {
            Content::Plain(text.lines().take(2).collect::<Vec<_>>().join("\n"))
        }
        content => content,
    }
}
