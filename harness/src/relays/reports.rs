//! Tells a sender whether their words have arrived.

use crate::posts;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::{BatchId, RelayId};
use circlet_core::phrases::{Language, Phrase};
use circlet_core::relay::{Relay, RelayState};
use circlet_core::text;

/// More recipients than this are counted, not named.
const MAX_NAMED: usize = 5;

/// Notes how one post of a relay has fared, once it has left the outbox. Returns the relay if that has failed it.
pub(crate) fn settle(db: &Db, id: RelayId, has_arrived: bool) -> Result<Option<Relay>> {
    let Some(relay) = store::relays::get(db, id)?.filter(|relay| relay.state == RelayState::Waiting) else {
        return Ok(None);
    };
    if has_arrived && store::relays::has_posts(db, &relay)? {
        return Ok(None);
    }
    store::relays::set_state(db, id, if has_arrived { RelayState::Delivered } else { RelayState::Failed })?;
    report_if_done(db, relay.batch)?;
    Ok(Some(relay).filter(|_| !has_arrived))
}

/// A mute is reported like any other failure, so that it need not be explained.
pub(super) fn report_if_done(db: &Db, batch: BatchId) -> Result<()> {
    if store::relays::is_batch_waiting(db, batch)? {
        return Ok(());
    }
    let relays = store::relays::of_batch(db, batch)?;
    let Some(first) = relays.first().filter(|first| first.sender != Identity::Terminal) else { return Ok(()) };
    let sender = store::people::get(db, &first.sender)?;
    let (arrived, failed): (Vec<_>, Vec<_>) = relays.iter().partition(|relay| relay.state == RelayState::Delivered);
    let mut lines = Vec::new();
    if !arrived.is_empty() && (first.reports_arrival || !failed.is_empty()) {
        lines.push(Phrase::Delivered.with(sender.language(), &[&names(db, &arrived, sender.language())?]));
    }
    if !failed.is_empty() {
        lines.push(Phrase::NotDelivered.with(sender.language(), &[&names(db, &failed, sender.language())?]));
    }
    if lines.is_empty() || sender.blocked {
        return Ok(());
    }
    posts::tell(db, &store::rooms::direct(db, &sender.identity)?, lines.join("\n"))
}

fn names(db: &Db, relays: &[&Relay], language: Language) -> Result<String> {
    if relays.len() > MAX_NAMED {
        return Ok(Phrase::Recipients.with(language, &[&relays.len()]));
    }
    let name = |relay: &&Relay| {
        let room = store::rooms::get(db, relay.room)?;
        room.address.person().map_or(Ok(room.label()), |reader| Ok(store::people::get(db, &reader)?.label()))
    };
    Ok(text::reveal(&relays.iter().map(name).collect::<Result<Vec<_>>>()?.join(", ")))
}
