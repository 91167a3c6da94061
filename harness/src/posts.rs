//! Puts a post before a room's readers.

use crate::store::portal_posts::PortalPost;
use crate::store::{self, Db, Wake};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::chat_command::CommandName;
use circlet_core::circle::Circle;
use circlet_core::mask;
use circlet_core::person::Person;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::{Button, Content, Post, Readers};
use circlet_core::record::{NewRecord, Role};
use circlet_core::room::Room;

/// A chat service is sent the post. Every other reader looks at their room's records, so there a post becomes one.
pub(crate) fn send(db: &Db, room: &Room, post: Post) -> Result<()> {
    put(db, room, post, false)
}

/// As [`send`], for a post that quotes stored words. A portal chat loses it when anything is erased.
pub(crate) fn send_listing(db: &Db, room: &Room, post: Post) -> Result<()> {
    put(db, room, post, true)
}

fn put(db: &Db, room: &Room, mut post: Post, is_listing: bool) -> Result<()> {
    // A card is masked by its writer, in a way that cannot hide part of a call.
    if let Content::Markdown(text) | Content::Plain(text) = &mut post.content {
        *text = mask::secrets(text).into_owned();
    }
    if room.address.channel().is_some() {
        return store::outbox::add(db, room.id, &post);
    }
    db.wake(Wake::Screen(Some(room.id)));
    let is_portal = matches!(room.address, Address::Portal(_));
    let (text, is_markdown, buttons) = match post.content {
        Content::Markdown(text) => (text, true, Vec::new()),
        Content::Plain(text) => (text, false, Vec::new()),
        Content::Card { text, buttons, approval: None } if is_portal => (text, false, buttons),
        // The portal draws a request's card from the request.
        Content::Card { .. } | Content::Closing { .. } | Content::File { .. } => return Ok(()),
    };
    let notice = NewRecord { turn: post.ends, ..NewRecord::new(room, Role::Notice, Circle::Owner, text, db.now) };
    let record = post.record.map_or_else(|| store::records::add(db, notice), Ok)?;
    if !is_portal {
        return Ok(());
    }
    let list = post.list.map(|(list, _)| list);
    store::portal_posts::add(db, record, &PortalPost { is_markdown, buttons, list, is_listing })
}

/// Posts a message of code's own.
pub(crate) fn tell(db: &Db, room: &Room, text: String) -> Result<()> {
    send(db, room, Post::new(Content::Plain(text), Readers::AnyoneInRoom))
}

/// Posts a question of code's own. Where nothing shows buttons, the answers are to be typed.
pub(crate) fn offer(db: &Db, room: &Room, text: String, buttons: Vec<Button>, language: Language) -> Result<()> {
    send(db, room, Post::new(with_buttons(room, text, buttons, language), Readers::AnyoneInRoom))
}

pub(crate) fn with_buttons(room: &Room, text: String, buttons: Vec<Button>, language: Language) -> Content {
    match room.address {
        Address::Chat(_) | Address::Portal(_) => Content::Card { text, buttons, approval: None },
        Address::Agent(_) | Address::Terminal(_) | Address::Archive(_) => with_typed_answers(&text, &buttons, language),
    }
}

/// The answers go first: the call ends a card, so that nothing in it can pass for one of code's lines.
pub(crate) fn with_typed_answers(text: &str, buttons: &[Button], language: Language) -> Content {
    if buttons.is_empty() {
        return Content::Plain(text.into());
    }
    let answer = |button: &Button| format!("\n{}: /{} {}", button.label, CommandName::Press, button.press);
    let answers: String = buttons.iter().map(answer).collect();
    Content::Plain(format!("{}{answers}\n\n{text}", Phrase::AnswerByTyping.text(language)))
}

pub(crate) fn tell_owners(db: &Db, phrase: Phrase, values: &[&dyn std::fmt::Display]) -> Result<()> {
    let tell =
        |owner: &Person| tell(db, &store::rooms::direct(db, &owner.identity)?, phrase.with(owner.language(), values));
    store::people::owners(db)?.iter().try_for_each(tell)
}
