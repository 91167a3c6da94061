//! Chooses the records that a turn recalls: on a cue, or because the message strongly matches one.

use super::services::TurnServices;
use crate::context::TurnContext;
use crate::recall::Search;
use crate::rooms::AuthorCheck;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::circle::Circle;
use circlet_core::phrases::Phrase;
use circlet_core::policy::Depth;
use circlet_core::record::{Record, Role, SHOWN_BYTES};

/// What recall without a cue may add to a prompt: its records, each with the heading of its line.
const UNCUED_BYTES: usize = 2700;
const HEADING_BYTES: usize = 64;
/// How many strong matches are looked through for one that the turn may take.
const STRONG_MATCHES: usize = 20;

/// Which records a turn takes without asking for them.
#[derive(Clone, Copy)]
struct Taking {
    least: Circle,
    may_expose: bool,
    bytes: usize,
}

impl Taking {
    fn admits(self, record: &Record, authors: &mut AuthorCheck) -> Result<bool> {
        let now = authors.assess(&record.authorship())?;
        Ok(now.influence.is_at_least(self.least) && (self.may_expose || now.exposed_by.is_none()))
    }
}

/// Returns the depth that the turn ends up with, and how many records it recalled. A turn can do without them, so a
/// failed search is only logged.
pub(super) async fn recall(
    services: &TurnServices,
    context: &mut TurnContext,
    checkpoint: &mut Checkpoint,
    depth: Depth,
    asked: &str,
) -> (Depth, usize) {
    let found = find(services, context, checkpoint, depth, asked).await;
    let Some((depth, found, replies)) =
        found.inspect_err(|error| tracing::warn!("recall failed: {error:#}")).ok().flatten()
    else {
        return (depth, 0);
    };
    for record in found.iter().chain(&replies) {
        context.labels.absorb(record.authorship(), &Phrase::CauseRecalled.to_store(&[&record.id]));
        checkpoint.recalled.push(record.id);
    }
    checkpoint.recalled.sort();
    checkpoint.recalled.dedup();
    if context.policy.row(context.labels.circle()).has_tool("memory_search") {
        checkpoint
            .remarks
            .push("Less trusted records are not recalled on their own; memory_search would find more.".into());
    }
    (depth, found.len())
}

/// The depth, the records, and the replies to those that are messages. `None` for a turn that recalls nothing.
async fn find(
    services: &TurnServices,
    context: &TurnContext,
    checkpoint: &Checkpoint,
    depth: Depth,
    asked: &str,
) -> Result<Option<(Depth, Vec<Record>, Vec<Record>)>> {
    let (labels, store) = (&context.labels, &services.installation.store);
    let is_task = checkpoint.purpose.task().is_some();
    let is_uncued = depth == Depth::CONVERSATION && context.policy.depth(depth).recall == 0;
    let depth = if is_uncued { Depth::RECALL } else { depth };
    let limit = context.policy.depth(depth).recall as usize;
    if limit == 0
        || depth > context.policy.row(labels.circle()).max_depth
        || !services.installation.config.memory.enabled
    {
        return Ok(None);
    }
    // An order must not lose its rights to something that nobody asked for.
    let keeps_rights = is_uncued && !checkpoint.restraints.is_question;
    let taking = Taking {
        least: if is_task || keeps_rights {
            labels.influence().more_trusted(Circle::Insiders)
        } else {
            Circle::Insiders
        },
        may_expose: !keeps_rights || labels.exposed_by().is_some(),
        bytes: if is_uncued { UNCUED_BYTES } else { usize::MAX },
    };
    let search = Search {
        least_influence: taking.least,
        with_digests: depth == Depth::DEEP,
        without: [&checkpoint.history[..], &checkpoint.notes, &checkpoint.published, &checkpoint.requests].concat(),
        ..Search::new(asked, context.viewer.clone(), limit, context.zone)
    };
    let found = if is_uncued {
        let strong = services.recall.strong_matches(Search { limit: STRONG_MATCHES, ..search.clone() }).await?;
        if strong.is_empty() || store.read(|db| take(db, context, strong, taking))?.0.is_empty() {
            return Ok(None);
        }
        services.recall.search_by_words(search).await?
    } else {
        services.recall.search(search).await?
    };
    let (found, replies) = store.read(|db| take(db, context, found, taking))?;
    Ok(Some((depth, found, replies)))
}

/// Those of `found` that the turn takes, and then the replies to them, best first for as long as there is room.
fn take(db: &Db, context: &TurnContext, found: Vec<Record>, taking: Taking) -> Result<(Vec<Record>, Vec<Record>)> {
    let mut authors = AuthorCheck::new(db, &context.room, &context.person.identity)?;
    let mut room = taking.bytes;
    let mut taken = |records: Vec<Record>| {
        let mut kept = Vec::new();
        for record in records {
            let bytes = record.text.len().min(SHOWN_BYTES) + HEADING_BYTES;
            if bytes <= room && taking.admits(&record, &mut authors)? {
                room -= bytes;
                kept.push(record);
            }
        }
        anyhow::Ok(kept)
    };
    let found = taken(found)?;
    let mut replies = Vec::new();
    for turn in found.iter().filter(|record| record.role == Role::Message).filter_map(|record| record.turn) {
        let is_new = |reply: &Record| found.iter().all(|record| record.id != reply.id);
        let is_seen = |reply: &Record| reply.role == Role::Reply && context.viewer.sees(reply.provenance());
        replies.extend(store::records::last_word_of(db, turn)?.filter(is_seen).filter(is_new));
    }
    Ok((found, taken(replies)?))
}
