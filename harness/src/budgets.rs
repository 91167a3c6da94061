//! Holds model calls against the day's budgets.
//!
//! A reservation is the call's estimated input, billed in advance; settling corrects it. So calls under way count
//! against those that follow, and a call that a kill cuts off stays paid for.

use crate::installation::Installation;
use crate::posts;
use crate::store::usage::Charge;
use crate::store::{self, Db};
use anyhow::Result;
use chrono::NaiveDate;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::message::Usage;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::policy::{Policy, PolicyRow};
use circlet_models::{Fault, FaultKind, Meter, Model};
use parking_lot::Mutex;
use std::time::Duration;

pub(crate) struct Billing {
    pub identity: Identity,
    pub circle: Circle,
    pub turn: Option<TurnId>,
}

/// A daily budget that is used up, and what to tell the person.
pub(crate) struct Spent {
    pub text: String,
    pub resets_in: Duration,
    /// The person has not been told yet today.
    pub is_news: bool,
}

fn has_budget(row: &PolicyRow) -> bool {
    row.tokens_per_day.is_some() || row.circle_tokens_per_day.is_some()
}

/// Whether the person's or their circle's budget for today is used up. The owners are told the first time that it is.
pub(crate) fn spent(installation: &Installation, person: &Person, policy: &Policy) -> Result<Option<Spent>> {
    let row = policy.row(person.circle);
    if !has_budget(row) {
        return Ok(None);
    }
    installation.store.write(|db| spent_in(installation, db, person, row))
}

fn spent_in(installation: &Installation, db: &Db, person: &Person, row: &PolicyRow) -> Result<Option<Spent>> {
    let today = installation.today();
    let whose = if let Some(limit) = row.circle_tokens_per_day
        && store::usage::tokens_of_circle(db, today, person.circle)? >= limit
    {
        person.circle.to_string()
    } else if let Some(limit) = row.tokens_per_day
        && store::usage::tokens_of_person(db, today, person)? >= limit
    {
        person.key().to_string()
    } else {
        return Ok(None);
    };
    let (resets, zone) = (installation.end_of_today(), person.zone(installation.config.timezone));
    if !person.is_owner() && store::meta::first_time(db, &format!("budget of {whose}"), resets)? {
        posts::tell_owners(db, Phrase::BudgetSpentBy, &[&whose])?;
    }
    Ok(Some(Spent {
        text: Phrase::BudgetSpent.with(person.language(), &[&resets.to_minute(zone), &zone]),
        resets_in: resets.since(db.now),
        is_news: store::meta::first_time(db, &format!("budget told {}", person.identity), resets)?,
    }))
}

/// Pays for the attempts of one call.
pub(crate) struct Purse<'a> {
    installation: &'a Installation,
    billing: &'a Billing,
    /// For the attempt under way, with the day that it was billed to.
    reserved: Mutex<Option<(NaiveDate, Charge)>>,
    store_fault: Mutex<Option<anyhow::Error>>,
}

impl<'a> Purse<'a> {
    pub fn new(installation: &'a Installation, billing: &'a Billing) -> Self {
        Self { installation, billing, reserved: Mutex::default(), store_fault: Mutex::default() }
    }

    /// Fails if the model was not asked because the store could not take the reservation.
    pub fn ensure_stored(&self) -> Result<()> {
        self.store_fault.lock().take().map_or(Ok(()), Err)
    }

    fn reserve_in(&self, db: &Db, day: NaiveDate, charge: Charge) -> Result<Option<Spent>> {
        let (Billing { identity, circle, .. }, policy) = (self.billing, self.installation.policy());
        if has_budget(policy.row(*circle)) {
            let person = Person { circle: *circle, ..store::people::get(db, identity)? };
            if let Some(spent) = spent_in(self.installation, db, &person, policy.row(*circle))? {
                return Ok(Some(spent));
            }
        }
        store::usage::add(db, day, identity, *circle, charge).map(|()| None)
    }
}

fn charge(model: &Model, usage: Usage) -> Charge {
    Charge { calls: 1, usage, cost: model.cost(usage) }
}

impl Meter for Purse<'_> {
    fn reserve(&self, model: &Model, estimate: Usage) -> Result<(), Fault> {
        let (day, charge) = (self.installation.today(), charge(model, estimate));
        match self.installation.store.write(|db| self.reserve_in(db, day, charge)) {
            Ok(None) => *self.reserved.lock() = Some((day, charge)),
            Ok(Some(Spent { text, resets_in, .. })) => {
                return Err(Fault { kind: FaultKind::Budget, message: text, retry_after: Some(resets_in) });
            }
            Err(error) => {
                *self.store_fault.lock() = Some(error);
                return Err(Fault::new(FaultKind::Budget, "the call cannot be billed"));
            }
        }
        Ok(())
    }

    fn settle(&self, model: &Model, used: Option<Usage>, took: Duration) {
        let Some((day, reserved)) = self.reserved.lock().take() else { return };
        let Billing { identity, circle, turn } = self.billing;
        let due = used.map(|usage| charge(model, usage));
        let settled = self.installation.store.write(|db| {
            if let Some((turn, due)) = turn.zip(due) {
                let millis = took.as_millis() as i64;
                store::turns::note_model_call(db, turn, &model.config.name, millis, due.usage, due.cost)?;
            }
            store::usage::add(db, day, identity, *circle, due.unwrap_or_default() - reserved)
        });
        if let Err(error) = settled {
            tracing::warn!("a model call stays billed at its estimate: {error:#}");
        }
    }
}
