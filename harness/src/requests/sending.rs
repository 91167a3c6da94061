//! Sends a request's card to those who decide it.

use crate::cards::{self, MAX_SHOWN};
use crate::channel::Capabilities;
use crate::installation::Installation;
use crate::store::{self, Db};
use crate::{posts, rooms};
use anyhow::Result;
use circlet_core::decider::Decider;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::person::Person;
use circlet_core::post::{Content, Post, Readers};
use circlet_core::request::{Request, RequestedCall};

/// Sends the card, in private, to those who decide. Returns the rooms that it went to.
pub(crate) fn send_cards(installation: &Installation, db: &Db, request: &Request) -> Result<Vec<RoomId>> {
    // An agent or a terminal has no chat in which a person could confirm.
    let mut deciders = match (request.question.decider, &request.identity) {
        (Decider::Speaker, Identity::Chat { .. } | Identity::Portal(_)) => {
            vec![store::people::get(db, &request.identity)?]
        }
        (Decider::Speaker, Identity::Agent(_) | Identity::Terminal) | (Decider::Owner, _) => store::people::owners(db)?,
    };
    if request.question.decider == Decider::Owner {
        deciders.extend(store::people::listed(db)?.into_iter().filter(|person| request.is_for_deputy(person)));
    }
    deciders.iter().map(|decider| send_card(installation, db, request, decider)).collect()
}

pub(super) fn send_card(installation: &Installation, db: &Db, request: &Request, decider: &Person) -> Result<RoomId> {
    let room = store::rooms::direct(db, &decider.identity)?;
    let card = cards::card_for(db, request, decider, decider.language())?;
    // The card shows what the turn has read, so it is withheld from someone who loses trust while it waits.
    let least = if decider.identity == request.identity && !decider.is_owner() {
        request.question.labels.circle()
    } else {
        decider.circle
    };
    let readers = Readers::up_to(least, &decider.identity);
    let capabilities = installation.channels.capabilities(&room.address);
    let room_for_call = room_for_call(capabilities);
    if capabilities.is_some() && !card.fits(room_for_call) {
        let file = rooms::exact_file(installation, &format!("request-{}.txt", card.id), card.call.as_bytes())?;
        posts::send(db, &room, Post::new(file, readers.clone()))?;
    }
    if capabilities.is_some() && !request.is_for_deputy(decider) {
        for question in request.question.steps.iter().chain([&request.question]) {
            if let Some(file) = file_to_send(installation, question)? {
                posts::send(db, &room, Post::new(file, readers.clone()))?;
            }
        }
    }
    let text = card.text(decider.language(), room_for_call);
    let content = Content::Card { text, buttons: card.buttons, approval: Some(card.id) };
    posts::send(db, &room, Post::new(content, readers)).map(|()| room.id)
}

/// A copy of the file that a call would send to others, so that the person sees what they confirm.
fn file_to_send(installation: &Installation, question: &RequestedCall) -> Result<Option<Content>> {
    let Some(file) = question.release.as_ref().and_then(|release| release.terms.file.as_ref()) else {
        return Ok(None);
    };
    // If it cannot be read now, it will not be sent either.
    let Ok(bytes) = rooms::read_sent_file(file) else { return Ok(None) };
    rooms::masked_file(installation, &file.path.file_name().unwrap_or_default().to_string_lossy(), &bytes).map(Some)
}

/// How much of a call fits on one card beside its other lines, in UTF-16 units.
pub(super) fn room_for_call(capabilities: Option<Capabilities>) -> usize {
    capabilities.map_or(MAX_SHOWN, |can| MAX_SHOWN.min(can.max_length * 7 / 10))
}
