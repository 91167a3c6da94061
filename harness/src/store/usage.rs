//! Tokens and money spent, and daily totals. A day is a date in the config's time zone.

use super::Db;
use crate::model::Usage;
use crate::{Circle, Identity};
use anyhow::Result;
use chrono::NaiveDate;
use serde::Serialize;

row! {
    #[derive(Serialize)]
    pub struct Spend {
        pub day: String,
        pub identity: Identity,
        pub circle: Circle,
        pub calls: i64,
        pub input_tokens: i64,
        pub output_tokens: i64,
        pub cost: f64,
    }
}

row! {
    pub struct Tally {
        pub day: String,
        pub circle: Circle,
        pub turns: i64,
        pub refusals: i64,
        pub tokens: i64,
        pub cost: f64,
    }
}

impl Db<'_> {
    pub(crate) fn add_usage(
        &self,
        day: NaiveDate,
        identity: &Identity,
        circle: Circle,
        usage: Usage,
        cost: f64,
    ) -> Result<()> {
        let sql = "INSERT INTO usage VALUES (?1, ?2, ?3, 1, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET calls = calls + 1,
                   input_tokens = input_tokens + ?4, output_tokens = output_tokens + ?5, cost = cost + ?6";
        self.run(sql, (day.to_string(), circle, identity, usage.input, usage.output, cost))?;
        self.add_to_tally(day, circle, (0, 0, usage.input + usage.output, cost))
    }

    pub(crate) fn count_turn(&self, day: NaiveDate, circle: Circle) -> Result<()> {
        self.add_to_tally(day, circle, (1, 0, 0, 0.0))
    }

    pub(crate) fn count_refusal(&self, day: NaiveDate, circle: Circle) -> Result<()> {
        self.add_to_tally(day, circle, (0, 1, 0, 0.0))
    }

    fn add_to_tally(
        &self,
        day: NaiveDate,
        circle: Circle,
        (turns, refusals, tokens, cost): (i64, i64, i64, f64),
    ) -> Result<()> {
        let sql = "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET turns = turns + ?3,
                   refusals = refusals + ?4, tokens = tokens + ?5, cost = cost + ?6";
        self.run(sql, (day.to_string(), circle, turns, refusals, tokens, cost)).map(drop)
    }

    pub(crate) fn tokens_of_person(&self, day: NaiveDate, identity: &Identity) -> Result<i64> {
        self.count(
            "SELECT sum(input_tokens + output_tokens) FROM usage WHERE day = ? AND identity = ?",
            (day.to_string(), identity),
        )
    }

    pub(crate) fn tokens_of_circle(&self, day: NaiveDate, circle: Circle) -> Result<i64> {
        self.count("SELECT tokens FROM tallies WHERE day = ? AND circle = ?", (day.to_string(), circle))
    }

    pub fn spending_since(&self, day: NaiveDate) -> Result<Vec<Spend>> {
        self.all("SELECT * FROM usage WHERE day >= ? ORDER BY day DESC, circle, identity", [day.to_string()])
    }

    pub fn tallies_since(&self, day: NaiveDate) -> Result<Vec<Tally>> {
        self.all("SELECT * FROM tallies WHERE day >= ? ORDER BY day, circle", [day.to_string()])
    }
}
