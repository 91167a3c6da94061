//! Fires the reminders and tasks that are due, expires requests and closes polls.

use crate::background::Next;
use crate::installation::Installation;
use crate::{later, lists, rulings, store};
use anyhow::Result;
use circlet_core::request::Ruling;
use circlet_core::time::MINUTE;

const FIRED_AT_ONCE: u32 = 200;

/// Looks at the clock at least every minute, since it may jump or the machine may sleep.
pub(super) fn fire_due(installation: &Installation) -> Result<Next> {
    let now = installation.clock.now();
    let next_due = installation.store.read(store::tasks::next_due)?;
    if next_due.is_none_or(|due| due > now) {
        return Ok(next_due.map_or(Next::Idle, |due| Next::After(due.since(now).min(MINUTE))));
    }
    let policy = installation.policy();
    installation.store.write(|db| {
        for request in store::requests::undecided(db)?.iter().filter(|request| request.expires <= db.now) {
            rulings::record_ruling(db, request, Ruling::Expired, None)?;
        }
        lists::close_due(db, installation.config.timezone)?;
        store::tasks::due(db, FIRED_AT_ONCE)?.into_iter().try_for_each(|task| later::fire(db, &policy, task))
    })?;
    Ok(Next::Again)
}
