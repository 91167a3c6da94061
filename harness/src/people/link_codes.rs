//! People link their own identities: a code from one, typed by the other, and a press where it was asked for. Whatever
//! would give an identity more trust needs an owner's press too.

use super::links;
use crate::channel::Channels;
use crate::posts;
use crate::store::links::AskedLink;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::ids::LinkId;
use circlet_core::person::Person;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::Button;
use circlet_core::request::Press;
use circlet_core::room::Room;
use circlet_core::text;
use circlet_core::time::{DAY, MINUTE};
use std::time::Duration;

const CODE_LIFE: Duration = MINUTE.saturating_mul(10);

/// `/link [CODE]`, in a direct room. Returns the answer.
pub(crate) fn link_command(db: &Db, channels: &Channels, person: &Person, room: &Room, code: &str) -> Result<String> {
    let language = person.language();
    if code.is_empty() {
        store::links::remove_of(db, &person.identity)?;
        let code = store::links::add(db, &person.identity, room.id, db.now + CODE_LIFE)?;
        return Ok(Phrase::LinkCode.with(language, &[&code]));
    }
    let Some(link) = store::links::take_code(db, code, &person.identity)? else {
        return Ok(Phrase::BadLinkCode.text(language));
    };
    let asker = store::people::get(db, &link.asker)?;
    let (stays, joins) = in_order(&asker, person);
    if links::ensure_linkable(channels, stays, joins).is_err() {
        return store::links::remove_of(db, &link.asker).map(|()| Phrase::CannotLink.text(language));
    }
    let question = Phrase::LinkQuestion.with(asker.language(), &[&person.label(), &stays.circle]);
    let room = store::rooms::get(db, link.room)?;
    posts::offer(db, &room, text::reveal(&question), buttons(link.id, asker.language()), asker.language())?;
    Ok(Phrase::ConfirmLinkThere.text(language))
}

/// Returns what to tell the presser, or `None` if there is no such question for them.
pub(crate) fn answer_link(
    db: &Db,
    channels: &Channels,
    presser: &Person,
    id: LinkId,
    agrees: bool,
) -> Result<Option<Phrase>> {
    let is_theirs =
        |link: &AskedLink| if link.is_confirmed { presser.is_owner() } else { presser.identity == link.asker };
    let Some(AskedLink { asker, other: Some(other), .. }) = store::links::get(db, id)?.filter(is_theirs) else {
        return Ok(None);
    };
    let (asker, other) = (store::people::get(db, &asker)?, store::people::get(db, &other)?);
    let (stays, joins) = in_order(&asker, &other);
    if !agrees || links::ensure_linkable(channels, stays, joins).is_err() {
        store::links::remove_of(db, &asker.identity)?;
        for person in [&asker, &other].into_iter().filter(|person| person.identity != presser.identity) {
            tell(db, person, Phrase::NotLinked, &[])?;
        }
        return Ok(Some(Phrase::NotLinked));
    }
    let trust = |person: &Person| (person.circle, person.until, person.deputy_until);
    if trust(stays) != trust(joins) && !presser.is_owner() {
        ask_owners(db, id, stays, joins)?;
        tell(db, &other, Phrase::LinkAwaitsOwner, &[])?;
        return Ok(Some(Phrase::LinkAwaitsOwner));
    }
    links::join(db, channels, &presser.identity, &stays.identity, &joins.identity)?;
    let values: [&dyn std::fmt::Display; 3] = [&joins.label(), &stays.label(), &stays.circle];
    posts::tell_owners(db, Phrase::NowLinked, &values)?;
    for person in [&asker, &other].into_iter().filter(|_| !stays.is_owner()) {
        tell(db, person, Phrase::NowLinked, &values)?;
    }
    Ok(Some(Phrase::Linked))
}

/// Whose trust the two would have together, and who joins them.
fn in_order<'a>(asker: &'a Person, other: &'a Person) -> (&'a Person, &'a Person) {
    let rank = |person: &Person| (person.circle.number(), person.linked.is_empty(), person.placed.is_none());
    if rank(other) < rank(asker) { (other, asker) } else { (asker, other) }
}

fn ask_owners(db: &Db, id: LinkId, stays: &Person, joins: &Person) -> Result<()> {
    store::links::confirm(db, id, db.now + DAY)?;
    for owner in store::people::owners(db)? {
        let (language, room) = (owner.language(), store::rooms::direct(db, &owner.identity)?);
        let question = Phrase::LinkForOwner.with(language, &[&joins.label(), &stays.label(), &stays.circle]);
        posts::offer(db, &room, text::reveal(&question), buttons(id, language), language)?;
    }
    Ok(())
}

fn buttons(id: LinkId, language: Language) -> Vec<Button> {
    let button = |(label, agrees): (Phrase, bool)| Button {
        label: label.text(language),
        press: Press::Link(id, agrees).to_string(),
    };
    [(Phrase::LinkYes, true), (Phrase::LinkNo, false)].map(button).into()
}

fn tell(db: &Db, person: &Person, phrase: Phrase, values: &[&dyn std::fmt::Display]) -> Result<()> {
    posts::tell(db, &store::rooms::direct(db, &person.identity)?, phrase.with(person.language(), values))
}
