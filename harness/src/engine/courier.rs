//! Empties a room's outbox in order, checking just before each send that its readers are still the ones meant.

use crate::background::Next;
use crate::channel::{Capabilities, Connector, Delivery, Undelivered};
use crate::installation::Installation;
use crate::store::outbox::Outgoing;
use crate::store::{self, Db};
use crate::{lists, posts, recall, relays, rooms};
use anyhow::{Result, bail};
use circlet_core::address::Address;
use circlet_core::chat_id::MessageId;
use circlet_core::identity::Identity;
use circlet_core::ids::{ListId, RoomId};
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::{Button, Content, ListMessage, MadeFor, Post, Readers};
use circlet_core::record::Role;
use circlet_core::room::{AudienceReason, Room};
use circlet_core::time::{DAY, MINUTE};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

/// How long a post is tried again before it is given up.
const PATIENCE: Duration = DAY.saturating_mul(7);
/// How long it waits for a check of an enrolled reader, who after that counts as a stranger.
const CHECK_PATIENCE: Duration = MINUTE.saturating_mul(2);
const RECHECK: Duration = Duration::from_secs(5);

pub(super) struct Courier {
    pub installation: Arc<Installation>,
}

#[derive(Debug, thiserror::Error)]
#[error("its reader's enrolment cannot be checked just now")]
struct CheckLater;

/// What a post comes to, once its readers have been checked.
struct Ready {
    content: Content,
    /// The earlier message that it is an edit of.
    replaces: Option<MessageId>,
}

impl Courier {
    pub(super) async fn deliver_next(&self, room: RoomId) -> Result<Next> {
        let next = self.installation.store.read(|db| {
            store::outbox::next(db, room)?.map(|outgoing| Ok((outgoing, store::rooms::get(db, room)?))).transpose()
        })?;
        let Some((outgoing, room)) = next else { return Ok(Next::Idle) };
        let (store, channels) = (&self.installation.store, &self.installation.channels);
        let Some((connector, capabilities)) =
            channels.connector(&room.address).zip(channels.capabilities(&room.address))
        else {
            return Ok(Next::Idle);
        };
        let ready = match outgoing.post.list {
            Some((list, what)) => self.write_list(room.clone(), &outgoing, capabilities, list, what).await,
            None => self.check_readers(room.clone(), &outgoing).await,
        };
        let ready = match ready {
            Ok(Some(ready)) => ready,
            Ok(None) => return Ok(Next::Again),
            Err(error) if error.is::<CheckLater>() => return Ok(Next::After(RECHECK)),
            Err(error) => return Err(error),
        };
        match self.send(&*connector, capabilities, &room, &outgoing, ready).await? {
            Ok(()) => {}
            Err(Undelivered::Later(_, Some(wait))) => tokio::time::sleep(wait).await,
            Err(Undelivered::Later(why, None)) if self.age_of(&outgoing) < PATIENCE => bail!("{}: {why}", room.address),
            Err(Undelivered::Moved(new)) if new != room.address.clone().in_thread(None) => {
                store.write(|db| store::rooms::move_group(db, &room.address.in_thread(None), &new))?
            }
            Err(lasting) => {
                tracing::warn!("a message to {} is given up: {lasting:?}", room.address);
                store.write(|db| give_up(db, &room, &outgoing))?;
            }
        }
        Ok(Next::Again)
    }

    fn age_of(&self, outgoing: &Outgoing) -> Duration {
        self.installation.clock.now().since(outgoing.created)
    }

    /// The room with its audience as it is now.
    async fn checked(&self, room: Room, outgoing: &Outgoing, speaker: &Identity) -> Result<Room> {
        let installation = &self.installation;
        let Some(reader) = room.address.person().filter(|_| room.reason == AudienceReason::Enrolled) else {
            return rooms::check_audience(installation, room, speaker).await;
        };
        let reader = installation.store.read(|db| store::people::get(db, &reader))?;
        let confirmed = rooms::confirm_enrolment(installation, reader).await?;
        if confirmed.has_failed && self.age_of(outgoing) < CHECK_PATIENCE {
            bail!(CheckLater);
        }
        Ok(Room { audience: confirmed.person.circle, ..room })
    }

    /// `None` when the post is not for this room's readers any more, and has been dealt with.
    async fn check_readers(&self, mut room: Room, outgoing: &Outgoing) -> Result<Option<Ready>> {
        let (store, post) = (&self.installation.store, &outgoing.post);
        if let Readers::Only(made_for) = &post.readers
            && made_for.is_restricted()
        {
            room = self.checked(room, outgoing, &made_for.speaker).await?;
            if store.read(|db| rooms::has_widened(db, &room, made_for))? {
                store.write(|db| match post.relay {
                    Some(_) => give_up(db, &room, outgoing),
                    None => divert(db, &room, outgoing, made_for),
                })?;
                return Ok(None);
            }
        }
        let Content::Closing { approval, .. } = post.content else {
            return Ok(Some(Ready { content: post.content.clone(), replaces: None }));
        };
        match store.read(|db| store::shown::card_message(db, room.place, approval))? {
            Some(card) => Ok(Some(Ready { content: post.content.clone(), replaces: Some(card) })),
            None => store.write(|db| discard(db, outgoing)).map(|()| None),
        }
    }

    /// Writes a list's message from the list as it is now. `None` when there is none to send, or the room may not see it.
    async fn write_list(
        &self,
        room: Room,
        outgoing: &Outgoing,
        capabilities: Capabilities,
        id: ListId,
        what: ListMessage,
    ) -> Result<Option<Ready>> {
        let (installation, store) = (&self.installation, &self.installation.store);
        let (list, message) =
            store.read(|db| Ok((store::lists::get(db, id)?, store::lists::message(db, id, room.id)?)))?;
        let replaces = message.filter(|_| what != ListMessage::Send && capabilities.edits);
        let content = match list {
            _ if what != ListMessage::Send && replaces.is_none() => None,
            _ if what == ListMessage::Retire => {
                let text = Phrase::ListRetired.text(store.read(|db| language_in(db, &room))?);
                Some(Content::Card { text, buttons: Vec::new(), approval: None })
            }
            Some(list) => {
                let room = self.checked(room.clone(), outgoing, &list.creator).await?;
                let mut viewer =
                    store.read(|db| rooms::viewer(db, &room, room.assumed_audience(), &installation.policy()))?;
                rooms::confirm_membership(installation, &mut viewer, list.homes).await?;
                // It is read afresh, since it may have become more private while the service was asked.
                store.read(|db| {
                    let Some(list) = store::lists::get(db, id)?.filter(|list| list.is_seen_by(&viewer)) else {
                        return Ok(None);
                    };
                    let shown = lists::render(db, &list, &room, installation.config.timezone, capabilities.max_length)?;
                    Ok(Some(Content::Card { text: shown.text, buttons: shown.buttons, approval: None }))
                })?
            }
            None => None,
        };
        if content.is_none() {
            store.write(|db| give_up(db, &room, outgoing))?;
        }
        Ok(content.map(|content| Ready { content, replaces }))
    }

    /// Hands a post to its connector, and notes the part that goes out. The outer error is the store's.
    async fn send(
        &self,
        connector: &dyn Connector,
        capabilities: Capabilities,
        room: &Room,
        outgoing: &Outgoing,
        Ready { content, replaces }: Ready,
    ) -> Result<Result<(), Undelivered>> {
        let store = &self.installation.store;
        let request = if let Content::Card { approval, .. } = content { approval } else { None };
        let language = match content {
            Content::Card { .. } => store.read(|db| language_in(db, room))?,
            _ => Language::default(),
        };
        let content = within(capabilities, content, language);
        let Post { record, ends, relay, list, .. } = outgoing.post;
        let (readers, reply_to) = (outgoing.post.readers.clone(), outgoing.post.reply_to.clone());
        let post = Post { content, readers, record, ends, reply_to, relay, list };
        let note = |db: &Db, (message, is_last): &(MessageId, bool)| {
            store::shown::note(db, room.place, message, record, request.filter(|_| *is_last))?;
            match list {
                Some((id, ListMessage::Retire)) if store::lists::get(db, id)?.is_none() => {
                    store::lists::forget_message(db, id, room.id)?
                }
                Some((id, _)) => store::lists::set_message(db, id, room.id, message)?,
                None => {}
            }
            if *is_last { finish(db, outgoing) } else { store::outbox::note_part_sent(db, outgoing.id) }
        };
        let part = Mutex::new(None);
        let sent = |message, is_last| *part.lock() = Some((message, is_last));
        let Outgoing { id, parts_done, created, .. } = *outgoing;
        // The time tells this post from one of another home that the same account has served.
        let key = format!("{:x}-{id:x}-{parts_done:x}", created.0);
        let delivery =
            Delivery { to: &room.address, post: &post, key, language, parts_done, card: replaces, sent: &sent };
        let outcome = connector.deliver(delivery).await;
        match part.into_inner() {
            // Until this is noted, the lane must not go on: it would send the same part again.
            Some(part) => store.write_patiently(|db| note(db, &part)).await?,
            // There was nothing left to send.
            None if outcome.is_ok() => store.write_patiently(|db| finish(db, outgoing)).await?,
            None => {}
        }
        Ok(outcome)
    }
}

fn language_in(db: &Db, room: &Room) -> Result<Language> {
    room.address.person().map_or(Ok(Language::default()), |reader| Ok(store::people::get(db, &reader)?.language()))
}

fn finish(db: &Db, outgoing: &Outgoing) -> Result<()> {
    discard(db, outgoing)?;
    outgoing.post.relay.map_or(Ok(()), |relay| relays::settle(db, relay, true).map(drop))
}

/// Tells whoever believes that it was sent.
fn give_up(db: &Db, room: &Room, outgoing: &Outgoing) -> Result<()> {
    discard(db, outgoing)?;
    if let Some((list, ListMessage::Send)) = outgoing.post.list {
        store::lists::forget_message(db, list, room.id)?;
    }
    if let Some(relay) = outgoing.post.relay {
        // Or the room's history would hold words that its readers never got.
        let failed = relays::settle(db, relay, false)?.and_then(|relay| relay.record);
        return failed.map_or(Ok(()), |record| recall::erase(db, record).map(drop));
    }
    let Post { content, record, readers: Readers::Only(made_for), .. } = &outgoing.post else { return Ok(()) };
    let speaker = store::people::get(db, &made_for.speaker)?;
    if let Content::File { name, .. } = content {
        return posts::tell(db, room, Phrase::FileNotDelivered.with(speaker.language(), &[name]));
    }
    // A message from before store format 6 has no relay.
    let record = record.map(|id| store::records::get(db, id)).transpose()?.flatten();
    let Some(release) = record.filter(|record| record.role == Role::Broadcast) else { return Ok(()) };
    recall::erase(db, release.id)?;
    posts::tell(
        db,
        &store::rooms::direct(db, &speaker.identity)?,
        Phrase::NotDelivered.with(speaker.language(), &[&room.label()]),
    )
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
    let fits = |button: &Button| button.press.len() <= capabilities.max_press;
    match content {
        Content::Card { text, buttons, .. } if !capabilities.buttons || !buttons.iter().all(fits) => {
            posts::with_typed_answers(&text, &buttons, language)
        }
        // The ruling and the card's heading are enough beside a card that stays.
        Content::Closing { text, .. } if !capabilities.edits => {
            Content::Plain(text.lines().take(2).collect::<Vec<_>>().join("\n"))
        }
        content => content,
    }
}
