//! Asks the owners where someone new belongs.

use crate::channel::Channels;
use crate::posts;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::post::{Button, Content, Post, Readers};
use circlet_core::request::Press;
use circlet_core::room::Room;
use circlet_core::text;
use circlet_core::time::{DAY, HOUR};

const INTRODUCTIONS_AN_HOUR: usize = 5;

/// Asks the owners, once, where a newcomer belongs.
pub(crate) fn introduce(db: &Db, channels: &Channels, person: &Person, room: &Room) -> Result<()> {
    let is_unknown =
        person.identity.channel().is_some() && channels.is_individual(&person.identity) && !person.is_listed();
    let key = format!("introduced {}", person.identity);
    // With no slot free they are not noted, so their next message tries again.
    if !is_unknown || store::meta::was_done(db, &key)? || !take_slot(db)? {
        return Ok(());
    }
    store::meta::first_time(db, &key, db.now + DAY * 365)?;
    let button = |circle: Circle| Button {
        label: circle.to_string(),
        press: Press::Place(person.identity.clone(), circle).to_string(),
    };
    for owner in store::people::owners(db)? {
        let place = if room.is_group() { room.label() } else { Phrase::DirectChat.text(owner.language()) };
        let text = text::reveal(&Phrase::Newcomer.with(owner.language(), &[&person.label(), &place]));
        let card = Content::Card { text, buttons: Circle::ALL.map(button).into(), approval: None };
        posts::send(db, &store::rooms::direct(db, &owner.identity)?, Post::new(card, Readers::AnyoneInRoom))?;
    }
    Ok(())
}

/// False when the owners have been asked about enough newcomers within this hour.
fn take_slot(db: &Db) -> Result<bool> {
    for slot in 0..INTRODUCTIONS_AN_HOUR {
        if store::meta::first_time(db, &format!("introduction {slot}"), db.now + HOUR)? {
            return Ok(true);
        }
    }
    Ok(false)
}
