//! Keeps one message of a list in each room that shows it. The courier writes it as it sends it, so that it is up to
//! date and its readers are checked then.

use super::rendering;
use crate::posts;
use crate::store::{self, Db, Wake};
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::address::Address;
use circlet_core::ids::{ListId, RelayId, RoomId};
use circlet_core::list::List;
use circlet_core::post::{Content, ListMessage, Post, Readers};
use circlet_core::room::Room;

/// For a room that is sent nothing, and so has no limit of its own.
const STORED_LENGTH: usize = 16_000;

fn post_of(list: ListId, what: ListMessage) -> Post {
    Post { list: Some((list, what)), ..Post::new(Content::Plain(String::new()), Readers::AnyoneInRoom) }
}

fn enqueue(db: &Db, list: ListId, room: RoomId, what: ListMessage, relay: Option<RelayId>) -> Result<()> {
    store::outbox::add(db, room, &Post { relay, ..post_of(list, what) })
}

/// Shows a list at the end of a room's talk. The portal draws it anew at each look. An agent or a terminal gets it as
/// it is now, so there the caller must know that the room sees it.
pub(crate) fn show(db: &Db, list: &List, room: &Room, usual_zone: Tz, relay: Option<RelayId>) -> Result<()> {
    if matches!(room.address, Address::Portal(_)) {
        return posts::send(db, room, post_of(list.id, ListMessage::Send));
    }
    if room.address.channel().is_none() {
        let shown = rendering::render(db, list, room, usual_zone, STORED_LENGTH)?;
        return posts::offer(db, room, shown.text, shown.buttons, shown.language);
    }
    if !store::lists::expect_message(db, list.id, room.id)? {
        enqueue(db, list.id, room.id, ListMessage::Retire, None)?;
    }
    enqueue(db, list.id, room.id, ListMessage::Send, relay)
}

/// Shows it in a chat that has no message of it yet.
pub(crate) fn show_once(db: &Db, list: ListId, room: &Room) -> Result<()> {
    if matches!(room.address, Address::Portal(_)) {
        return posts::send(db, room, post_of(list, ListMessage::Send));
    }
    if room.address.channel().is_some() && store::lists::expect_message(db, list, room.id)? {
        enqueue(db, list, room.id, ListMessage::Send, None)?;
    }
    Ok(())
}

/// Many changes in a row make one edit.
pub(super) fn update(db: &Db, list: ListId) -> Result<()> {
    db.wake(Wake::Screen(None));
    for room in store::lists::rooms_showing(db, list)? {
        if !store::lists::has_waiting_post(db, list, room)? {
            enqueue(db, list, room, ListMessage::Update, None)?;
        }
    }
    Ok(())
}

pub(super) fn retire(db: &Db, list: ListId) -> Result<()> {
    db.wake(Wake::Screen(None));
    store::portal_posts::remove_listings(db)?;
    let rooms = store::lists::rooms_showing(db, list)?;
    rooms.into_iter().try_for_each(|room| enqueue(db, list, room, ListMessage::Retire, None))
}
