//! Asks a question, takes one changeable vote from each person, and closes.

use super::editing::Writer;
use super::error::ListError;
use super::messages;
use crate::store::{self, Db};
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::list::{self, List};
use circlet_core::person::Person;
use circlet_core::time::Moment;
use circlet_core::visibility::Provenance;

pub(crate) struct NewPoll<'a> {
    pub question: &'a str,
    pub options: &'a [String],
    pub closes: Option<Moment>,
    /// The first is where its result is posted.
    pub homes: Vec<Provenance>,
}

/// Stores a poll. The caller shows it.
pub(crate) fn ask(
    db: &Db,
    by: &Writer,
    NewPoll { question, options, closes, homes }: NewPoll,
) -> Result<List, ListError> {
    by.store(db, List { options: list::clean_options(options)?, closes, ..by.draft(question, homes)? })
}

/// The caller has checked that the voter was asked.
pub(crate) fn vote(db: &Db, voter: &Person, poll: &List, option: usize) -> Result<(), ListError> {
    let option = poll.options.get(option).filter(|_| poll.takes_votes(db.now)).ok_or(ListError::NoOpenPoll)?;
    for earlier in store::entries::of_list(db, poll.id)?.iter().filter(|vote| voter.is(&vote.identity)) {
        store::entries::remove(db, earlier.id)?;
    }
    // The choice is the voter's, and its words are the poll's.
    let by = Writer { authorship: voter.authorship().and(&poll.authorship), ..Writer::in_person(voter) };
    store::entries::add(db, poll.id, by.wording(option))?;
    Ok(messages::update(db, poll.id)?)
}

pub(crate) fn close(db: &Db, by: &Person, poll: &List, usual_zone: Tz) -> Result<(), ListError> {
    if !poll.takes_votes(db.now) {
        return Err(ListError::NoOpenPoll);
    }
    if !by.is_owner() && !by.is(&poll.creator) {
        return Err(ListError::NotItsCreator);
    }
    Ok(end(db, poll, usual_zone)?)
}

pub(crate) fn close_due(db: &Db, usual_zone: Tz) -> Result<()> {
    store::lists::due_to_close(db)?.iter().try_for_each(|poll| end(db, poll, usual_zone))
}

/// An edit tells nobody, so where the poll was first asked its result comes as a new message.
fn end(db: &Db, poll: &List, usual_zone: Tz) -> Result<()> {
    store::lists::close(db, poll.id)?;
    let first_place = poll.homes[0].place;
    for room in store::lists::rooms_showing(db, poll.id)? {
        let room = store::rooms::get(db, room)?;
        if room.place == first_place {
            messages::show(db, poll, &room, usual_zone, None)?;
        }
    }
    messages::update(db, poll.id)
}
