//! Tokens and money spent, and daily totals. A day is a date in the config's time zone.

use super::db::Db;
use anyhow::Result;
use chrono::NaiveDate;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::message::Usage;
use circlet_core::person::Person;
use circlet_core::usage::{Spend, Tally};

from_row!(Spend {
    day,
    identity,
    circle,
    calls,
    input_tokens,
    output_tokens,
    cost,
    cache_read_tokens,
    cache_write_tokens
});

from_row!(Tally { day, circle, turns, refusals, tokens, cost });

/// A change to what someone has spent. Its parts are negative where a reservation is given back.
#[derive(Clone, Copy, Default)]
pub(crate) struct Charge {
    pub calls: i64,
    pub usage: Usage,
    pub cost: f64,
}

impl std::ops::Sub for Charge {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let usage = Usage {
            input: self.usage.input - other.usage.input,
            cached: self.usage.cached - other.usage.cached,
            newly_cached: self.usage.newly_cached - other.usage.newly_cached,
            output: self.usage.output - other.usage.output,
        };
        Self { calls: self.calls - other.calls, usage, cost: self.cost - other.cost }
    }
}

pub(crate) fn add(db: &Db, day: NaiveDate, identity: &Identity, circle: Circle, charge: Charge) -> Result<()> {
    let sql = "INSERT INTO usage VALUES (?1, ?2, ?3, ?9, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET
        calls = calls + ?9, input_tokens = input_tokens + ?4, output_tokens = output_tokens + ?5,
        cost = max(cost + ?6, 0.0), cache_read_tokens = cache_read_tokens + ?7,
        cache_write_tokens = cache_write_tokens + ?8";
    let Charge { calls, usage: Usage { input, cached, newly_cached, output }, cost } = charge;
    db.run(sql, (day.to_string(), circle, identity, input, output, cost, cached, newly_cached, calls))?;
    add_to_tally(db, day, circle, (0, 0, input + output, cost))
}

pub(crate) fn count_turn(db: &Db, day: NaiveDate, circle: Circle) -> Result<()> {
    add_to_tally(db, day, circle, (1, 0, 0, 0.0))
}

pub(crate) fn count_refusal(db: &Db, day: NaiveDate, circle: Circle) -> Result<()> {
    add_to_tally(db, day, circle, (0, 1, 0, 0.0))
}

fn add_to_tally(
    db: &Db,
    day: NaiveDate,
    circle: Circle,
    (turns, refusals, tokens, cost): (i64, i64, i64, f64),
) -> Result<()> {
    let sql = "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET turns = turns + ?3,
               refusals = refusals + ?4, tokens = tokens + ?5, cost = max(cost + ?6, 0.0)";
    db.run(sql, (day.to_string(), circle, turns, refusals, tokens, cost)).map(drop)
}

pub(crate) fn tokens_of_person(db: &Db, day: NaiveDate, person: &Person) -> Result<i64> {
    let sql = "SELECT sum(input_tokens + output_tokens) FROM usage WHERE day = ? AND identity = ?";
    person.identities().map(|own| db.count(sql, (day.to_string(), own))).sum()
}

pub(crate) fn tokens_of_circle(db: &Db, day: NaiveDate, circle: Circle) -> Result<i64> {
    db.count("SELECT tokens FROM tallies WHERE day = ? AND circle = ?", (day.to_string(), circle))
}

pub(crate) fn spending_since(db: &Db, day: NaiveDate) -> Result<Vec<Spend>> {
    db.all("SELECT * FROM usage WHERE day >= ? AND calls > 0 ORDER BY day DESC, circle, identity", [day.to_string()])
}

/// Of the latest day from `first` on that is before `before`.
pub(crate) fn spending_of_last_day(db: &Db, first: NaiveDate, before: Option<&str>) -> Result<Vec<Spend>> {
    let sql = "SELECT * FROM usage WHERE calls > 0
        AND day = (SELECT max(day) FROM usage WHERE day >= ? AND day < ? AND calls > 0) ORDER BY circle, identity";
    db.all(sql, (first.to_string(), before.unwrap_or("9999")))
}

pub(crate) fn tallies_since(db: &Db, day: NaiveDate) -> Result<Vec<Tally>> {
    db.all("SELECT * FROM tallies WHERE day >= ? ORDER BY day, circle", [day.to_string()])
}
