//! Keeps each note once, lets a newer one replace it, and chooses among more than fit a prompt.

use crate::context::TurnContext;
use crate::rooms::AuthorCheck;
use crate::store::{self, Db};
use anyhow::{Context, Result, ensure};
use circlet_core::ids::{RecordId, TurnId};
use circlet_core::record::{NewRecord, Record, Role};
use circlet_core::room::Room;
use circlet_core::time::Moment;
use circlet_memory::{Entry, Index, Query, Shelf};

/// Older notes than so many are found by search alone.
pub(crate) const NOTES_AT_HAND: u32 = 500;
const MAX_SHOWN: usize = 50;
const MAX_SHOWN_BYTES: usize = 4000;

pub(crate) enum Saved {
    New(RecordId),
    Already(RecordId),
}

/// A note gives way only to words that are trusted at least as much, or a forward could put one out of mind.
pub(crate) fn save_note(
    db: &Db,
    turn: &TurnContext,
    id: TurnId,
    text: &str,
    replaces: Option<RecordId>,
) -> Result<Saved> {
    let uncleaned = Room { cleaned_to: RecordId(0), ..turn.room.clone() };
    let notes = store::notes::current(db, &uncleaned, &turn.viewer, u32::MAX)?;
    let mut authors = AuthorCheck::new(db, &turn.room, &turn.person.identity)?;
    let mut outdated = Vec::new();
    if let Some(old) = replaces {
        let note =
            notes.iter().find(|note| note.id == old).with_context(|| format!("#{old} is no note of this chat"))?;
        ensure!(
            turn.labels.influence().is_at_least(authors.assess(&note.authorship())?.influence),
            "#{old} is more trusted than some of what this turn has read, so it stays; the person can /forget it"
        );
        outdated.push(old);
    }
    // The same words are another fact when somebody else says them.
    let mut kept = None;
    for same in notes.iter().filter(|note| note.is_of(&turn.person) && gist(&note.text) == gist(text)) {
        if authors.assess(&same.authorship())?.influence.is_at_least(turn.labels.influence()) {
            kept = Some(same.id);
        } else {
            outdated.push(same.id);
        }
    }
    let note = match kept {
        Some(note) => store::notes::note_repeat(db, note, id).map(|()| note)?,
        None => {
            let draft = turn.draft(Role::Note, text.into(), id, db.now);
            store::records::add(db, NewRecord { sources: store::records::requests_of(db, id)?, ..draft })?
        }
    };
    outdated.into_iter().filter(|old| *old != note).try_for_each(|old| store::notes::replace(db, old, note))?;
    Ok(if kept.is_some() { Saved::Already(note) } else { Saved::New(note) })
}

/// Without case, spacing and a closing stop.
fn gist(text: &str) -> String {
    text.trim_end_matches(['.', '!', '。']).split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// As many as fit a prompt: those that match what was asked, and then the newest. They keep their order.
pub(crate) fn fitting_notes(mut notes: Vec<Record>, asked: &str, now: Moment) -> Result<Vec<Record>> {
    if notes.len() <= MAX_SHOWN && notes.iter().map(|note| note.text.len()).sum::<usize>() <= MAX_SHOWN_BYTES {
        return Ok(notes);
    }
    let mut index = Index::default();
    for (note, id) in notes.iter().zip(0..) {
        let (time, text) = (note.time.seconds(), note.text.clone());
        index.add(&Entry { id, shelf: Shelf(0), thread: id, time, author: String::new(), text });
    }
    let query = Query { text: asked, vector: None, now: now.in_zone(chrono_tz::UTC).fixed_offset(), limit: MAX_SHOWN };
    let matching = index.search(&query, &|_| true)?.into_iter().map(|hit| hit.id as usize);
    let (mut chosen, mut room) = (Vec::new(), MAX_SHOWN_BYTES);
    for note in matching.chain((0..notes.len()).rev()).map(|at| &notes[at]) {
        if chosen.len() < MAX_SHOWN && note.text.len() <= room && !chosen.contains(&note.id) {
            room -= note.text.len();
            chosen.push(note.id);
        }
    }
    notes.retain(|note| chosen.contains(&note.id));
    Ok(notes)
}
