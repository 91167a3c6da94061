//! Bars for the last days, stacked by circle.

use super::visitor::Visitor;
use anyhow::Result;
use chrono::NaiveDate;
use circlet_core::circle::Circle;
use circlet_core::phrases;
use circlet_core::usage::Tally;

pub const DAYS: u64 = 14;
const HEIGHT: f64 = 80.0;
const DAY_WIDTH: usize = 20;

pub struct Chart {
    pub phrase: &'static str,
    pub total: String,
    pub bars: Vec<Bar>,
    /// The first day, the middle one and the last.
    pub dates: [String; 3],
}

pub struct Bar {
    pub x: usize,
    pub y: f64,
    pub height: f64,
    pub circle: Circle,
    pub label: String,
}

pub fn charts(visitor: &Visitor) -> Result<Vec<Chart>> {
    let first_day = visitor.engine.today() - chrono::Days::new(DAYS - 1);
    let days: Vec<_> = first_day.iter_days().take(DAYS as usize).collect();
    let tallies = visitor.engine.reports.tallies_since(first_day)?;
    let whole = |count: f64| format!("{count:.0}");
    let chart = |phrase, count: fn(&Tally) -> f64, spell: &dyn Fn(f64) -> String| {
        let of_day = |day: NaiveDate| tallies.iter().filter(move |tally| tally.day == day.to_string());
        let date = |day: NaiveDate| day.format(phrases::lookup("portal-day-format", visitor.language)).to_string();
        // An empty sum would be minus zero.
        let totals: Vec<f64> = days.iter().map(|day| of_day(*day).fold(0.0, |sum, tally| sum + count(tally))).collect();
        let highest = totals.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let mut bars = Vec::new();
        for (day, x) in days.iter().zip((0..).step_by(DAY_WIDTH)) {
            let mut y = HEIGHT;
            for tally in of_day(*day) {
                let height = count(tally) / highest * HEIGHT;
                let label = format!("{}, {}: {}", date(*day), visitor.circle(tally.circle), spell(count(tally)));
                y -= height;
                bars.push(Bar { x, y, height, circle: tally.circle, label });
            }
        }
        let dates = [0, days.len() / 2, days.len() - 1].map(|at| date(days[at]));
        Chart { phrase, total: spell(totals.iter().sum()), bars, dates }
    };
    Ok(vec![
        chart("turns", |tally| tally.turns as f64, &whole),
        chart("refusals", |tally| tally.refusals as f64, &whole),
        chart("cost", |tally| tally.cost, &|cost| visitor.money(cost)),
    ])
}
