//! Takes a recipient's typed answer back to whoever wrote to them. No model sees it on the way.

use super::batch::{Batch, Heading, Words};
use crate::rulings;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::chat_id::MessageId;
use circlet_core::circle::Circle;
use circlet_core::ids::{RelayId, RoomId};
use circlet_core::person::Person;
use circlet_core::policy::Policy;
use circlet_core::relay::{Addressee, Relay};
use circlet_core::request::Request;

fn answered_by(request: &Request) -> Option<RelayId> {
    request.question.release.as_ref()?.terms.answers
}

/// The relay that a reply to this message answers: the one that it shows, or the one whose drafted answer it offers.
pub(crate) fn replied_to(db: &Db, place: RoomId, message: &MessageId) -> Result<Option<RelayId>> {
    if let Some(record) = store::shown::record(db, place, message)? {
        return store::relays::answerable(db, record);
    }
    let request = store::shown::request(db, place, message)?.map(|id| store::requests::get(db, id)).transpose()?;
    Ok(request.flatten().filter(|request| request.ruling.is_none()).as_ref().and_then(answered_by))
}

/// `None` unless it was sent to this person, and can be answered.
pub(crate) fn relay_for(db: &Db, person: &Person, id: RelayId) -> Result<Option<Relay>> {
    let Some(relay) = store::relays::get(db, id)?.filter(|relay| relay.takes_replies) else { return Ok(None) };
    let reader = store::rooms::get(db, relay.room)?.address.person();
    Ok(Some(relay).filter(|_| !person.blocked && reader.is_some_and(|reader| person.is(&reader))))
}

/// Whoever was written to may answer, whatever their row says. Their own words take the place of a waiting draft.
pub(crate) fn reply(db: &Db, policy: &Policy, person: &Person, relay: &Relay, text: &str) -> Result<()> {
    for request in store::requests::pending_of(db, person)? {
        if answered_by(&request) == Some(relay.id) {
            rulings::withdraw(db, &request, Some(person))?;
        }
    }
    let to = Addressee { address: Address::direct(&relay.sender), least: Circle::Others };
    let words =
        Words { heading: Heading::Answer, text, authorship: person.authorship(), turn: None, sources: Vec::new() };
    Batch::send(db, policy, person, 1, true, |batch| batch.words(&to, words, None))
}
