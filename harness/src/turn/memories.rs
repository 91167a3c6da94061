//! Chooses the history and the notes that a turn is shown.

use super::services::TurnServices;
use crate::context::{ChosenHistory, TurnContext};
use crate::recall::{self, NOTES_AT_HAND};
use crate::rooms::AuthorCheck;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::allowance::{Allowances, KnownLinks};
use circlet_core::authorship::Authorship;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::circle::Circle;
use circlet_core::ids::RecordId;
use circlet_core::phrases::Phrase;
use circlet_core::policy::Depth;
use circlet_core::record::{Record, Role};
use std::cell::LazyCell;

/// A shorter history is not worth caching.
const LEAST_STEPPED: u32 = 8;

/// What a turn starts from.
pub(super) struct Surroundings<'a> {
    pub depth: Depth,
    pub asked: &'a str,
    pub has_own_history: bool,
}

/// The history, and the record after which it begins if some is left out. Past its limit it loses half of that at
/// once, so that the front of the prompt stays the same for many turns.
fn stepped_history(db: &Db, context: &TurnContext, depth: Depth) -> Result<(Vec<Record>, Option<RecordId>)> {
    let TurnContext { room, viewer, policy, .. } = context;
    let limit = policy.depth(depth).history;
    if depth == Depth::BARE && limit > 0 && policy.row(context.labels.circle()).max_depth > depth {
        return Ok((back_to_last_exchange(db, context, limit)?, None));
    }
    if limit < LEAST_STEPPED || limit != policy.depth(Depth::CONVERSATION).history {
        return Ok((store::records::history(db, room, viewer, RecordId(0), limit)?, None));
    }
    let start = store::rooms::history_start(db, room.id)?;
    let mut history = store::records::history(db, room, viewer, start, limit.saturating_mul(2))?;
    let summaries = usize::from(history.first().is_some_and(|first| first.role == Role::Summary));
    let excess = (history.len() - summaries).saturating_sub(limit as usize).next_multiple_of(limit as usize / 2);
    let last_dropped = history.drain(summaries..summaries + excess).next_back().map(|record| record.id);
    Ok((history, last_dropped.or(Some(start)).filter(|start| *start > room.conversation_start)))
}

/// At least `limit` records. A plain "yes" answers what the speaker was last asked, whatever was said in between.
fn back_to_last_exchange(db: &Db, context: &TurnContext, limit: u32) -> Result<Vec<Record>> {
    let TurnContext { room, viewer, policy, person, .. } = context;
    let mut history =
        store::records::history(db, room, viewer, RecordId(0), limit.max(policy.depth(Depth::CONVERSATION).history))?;
    let is_own_request = |record: &Record| {
        record.role == Role::Message && record.turn.is_some() && record.identity.as_ref() == Some(&person.identity)
    };
    let last_reply = history.iter().rposition(|record| record.role == Role::Reply);
    let exchange = history.iter().rposition(is_own_request).filter(|_| room.is_group()).or(last_reply);
    history.drain(..history.len().saturating_sub(limit as usize).min(exchange.unwrap_or(usize::MAX)));
    Ok(history)
}

/// Adds the room's history and notes. Returns the record after which the room's history now begins, if that is not the
/// start of its conversation.
pub(super) fn surround(
    services: &TurnServices,
    db: &Db,
    context: &mut TurnContext,
    checkpoint: &mut Checkpoint,
    Surroundings { depth, asked, has_own_history }: Surroundings,
) -> Result<Option<RecordId>> {
    let limit = context.policy.depth(depth).history;
    let (mut history, start) = if has_own_history { Default::default() } else { stepped_history(db, context, depth)? };
    history.retain(|record| depth > Depth::BARE || record.role != Role::Summary);
    history.retain(|record| !checkpoint.requests.contains(&record.id));
    let mut authors = AuthorCheck::new(db, &context.room, &context.person.identity)?;
    let has_dropped = drop_cleaned(&mut history, &mut authors, context)?;
    let cause = LazyCell::new(|| Phrase::CauseHistory.to_store(&[]));
    for record in &history {
        let lowers = !record.influence.is_at_least(context.labels.influence());
        context.labels.absorb(record.authorship(), if lowers { &cause } else { "" });
    }
    learn_links(db, &history, &mut checkpoint.allowances)?;
    let is_full = history.len() >= limit as usize;
    let oldest = history
        .first()
        .filter(|first| is_full || first.covers.is_some())
        .map(|first| first.covers.unwrap_or(first.id))
        .max(start);
    if has_dropped
        || !has_own_history
            && store::records::has_cleaned(db, &context.room, context.labels.circle(), oldest.unwrap_or_default())?
    {
        checkpoint
            .remarks
            .push("Less trusted exchanges were dropped from this conversation; memory_search still finds them.".into());
    }
    let has_notes = depth > Depth::BARE && services.installation.config.memory.enabled;
    let mut notes =
        if has_notes { store::notes::current(db, &context.room, &context.viewer, NOTES_AT_HAND)? } else { Vec::new() };
    drop_cleaned(&mut notes, &mut authors, context)?;
    if checkpoint.purpose.task().is_some() {
        notes = trusted_as(context.labels.influence(), notes, &mut authors)?;
    }
    let notes = recall::fitting_notes(notes, asked, db.now)?;
    for note in notes.iter() {
        context.labels.absorb(note.authorship(), &Phrase::CauseNote.to_store(&[&note.id]));
    }
    checkpoint.notes = notes.iter().map(|note| note.id).collect();
    checkpoint.history = history.iter().map(|record| record.id).collect();
    context.chosen_history = Some(ChosenHistory { records: history, last_erasure: store::records::last_erasure(db)? });
    Ok(start)
}

/// The records that a checkpoint names as its history, less those that have been forgotten since.
pub(super) fn history(db: &Db, context: &mut TurnContext, checkpoint: &Checkpoint) -> Result<Vec<Record>> {
    match context.chosen_history.take() {
        Some(chosen) if chosen.last_erasure == store::records::last_erasure(db)? => Ok(chosen.records),
        _ => store::records::existing(db, &checkpoint.history),
    }
}

/// The newest come first, in case there are too many.
fn learn_links(db: &Db, history: &[Record], allowances: &mut Allowances) -> Result<()> {
    for record in history.iter().rev() {
        match (record.role, record.turn) {
            // The rest of a record may be a quotation of the model, or its reading of a picture.
            (Role::Message, _) if !record.text.starts_with('[') => {
                allowances.inherit_links(KnownLinks::of(&record.text))
            }
            // Pages, search results and forwards are all outsiders' words.
            (Role::Reply | Role::TaskResult, Some(turn)) if record.authorship().authors.outsiders => {
                allowances.inherit_links(store::turns::links(db, turn)?.unwrap_or_default());
            }
            _ => {}
        }
    }
    Ok(())
}

/// Takes out of a checkpoint all the earlier material that would lower or expose the labels that `context` has.
/// Returns what is left of the history.
pub(super) fn hide_less_trusted(db: &Db, context: &TurnContext, checkpoint: &mut Checkpoint) -> Result<Vec<Record>> {
    let mut authors = AuthorCheck::new(db, &context.room, &context.person.identity)?;
    let labels = &context.labels;
    let mut is_unwanted = |authorship: &Authorship| {
        let now = authors.assess(authorship)?;
        let exposes = now.exposed_by.is_some() && labels.exposed_by().is_none();
        anyhow::Ok(exposes || !now.influence.is_at_least(labels.influence()))
    };
    for passage in std::mem::take(&mut checkpoint.passages) {
        if !is_unwanted(&passage.authorship)? {
            checkpoint.passages.push(passage);
        }
    }
    let mut kept = |ids: &mut Vec<RecordId>| {
        let mut records = store::records::existing(db, ids)?;
        drop_exchanges(&mut records, |record| is_unwanted(&record.authorship()))?;
        *ids = records.iter().map(|record| record.id).collect();
        anyhow::Ok(records)
    };
    let history = kept(&mut checkpoint.history)?;
    kept(&mut checkpoint.notes)?;
    kept(&mut checkpoint.published)?;
    kept(&mut checkpoint.recalled)?;
    learn_links(db, &history, &mut checkpoint.allowances)?;
    Ok(history)
}

/// Those of `records` whose authors are still trusted at least as `least`.
fn trusted_as(least: Circle, records: Vec<Record>, authors: &mut AuthorCheck) -> Result<Vec<Record>> {
    let mut kept = Vec::new();
    for record in records {
        if authors.assess(&record.authorship())?.influence.is_at_least(least) {
            kept.push(record);
        }
    }
    Ok(kept)
}

/// The store cleans by the labels that records were written with. This also drops those that would lower or expose the
/// turn because of how their authors stand now. Returns whether it dropped any.
fn drop_cleaned(records: &mut Vec<Record>, authors: &mut AuthorCheck, context: &TurnContext) -> Result<bool> {
    let circle = context.labels.circle();
    drop_exchanges(records, |record| {
        if record.id > context.room.cleaned_to || circle == Circle::Others {
            return Ok(false);
        }
        let now = authors.assess(&record.authorship())?;
        Ok(!now.influence.is_at_least(circle) || now.exposed_by.is_some())
    })
}

/// A reply that is dropped takes its message along, which would otherwise look unanswered. Returns whether any was.
fn drop_exchanges(records: &mut Vec<Record>, mut is_unwanted: impl FnMut(&Record) -> Result<bool>) -> Result<bool> {
    let (mut dropped, mut their_turns) = (Vec::new(), Vec::new());
    for record in records.iter() {
        if is_unwanted(record)? {
            dropped.push(record.id);
            their_turns.extend(record.turn.filter(|_| record.role == Role::Reply));
        }
    }
    let is_answered_by_one =
        |record: &Record| record.role == Role::Message && record.turn.is_some_and(|turn| their_turns.contains(&turn));
    records.retain(|record| !dropped.contains(&record.id) && !is_answered_by_one(record));
    Ok(!dropped.is_empty())
}
