//! What has happened: charts, turns, audit events and the state of their chain.

use super::page::{Page, PageError, page};
use super::visitor::{Owner, Visitor};
use anyhow::Result;
use askama::Template;
use axum::extract::{Path, Query};
use circlet_core::chain_head::Head;
use circlet_core::circle::Circle;
use circlet_core::ids::TurnId;
use circlet_core::phrases::{self, Language};
use circlet_core::time::Moment;
use circlet_core::turn_log::{Turn, TurnFilter};
use circlet_core::usage::Tally;
use circlet_harness::audit::{self, AuditEvent};
use circlet_harness::engine::Engine;
use circlet_harness::reports::Route;
use serde::Deserialize;

const DAYS: u64 = 14;
const ROWS: u32 = 25;
/// How much of the audit log's end is searched for events.
const LOG_BYTES: u64 = 512 << 10;
const CHART_HEIGHT: f64 = 80.0;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filters {
    who: String,
    circle: String,
    event: String,
    before: Option<TurnId>,
}

struct Chart {
    title: &'static str,
    total: String,
    bars: Vec<Bar>,
}

struct Bar {
    x: u64,
    y: f64,
    height: f64,
    circle: Circle,
    label: String,
}

struct Logged {
    time: Option<Moment>,
    event: String,
    identity: String,
    details: String,
}

#[derive(Template)]
#[template(path = "activity.html")]
struct ActivityPage {
    visitor: Visitor,
    filters: Filters,
    charts: Vec<Chart>,
    turns: Vec<Turn>,
    older: Option<TurnId>,
    events: Vec<Logged>,
    head: Head,
    verified: Option<Result<i64, String>>,
}

fn chart(title: &'static str, decimals: usize, days: &[String], tallies: &[Tally], count: fn(&Tally) -> f64) -> Chart {
    let of_day = |day: &String| tallies.iter().filter(|tally| tally.day == *day).collect::<Vec<_>>();
    let totals: Vec<f64> =
        days.iter().map(|day| of_day(day).into_iter().map(count).fold(0.0, |sum, count| sum + count)).collect();
    let highest = totals.iter().fold(f64::MIN_POSITIVE, |highest, total| highest.max(*total));
    let mut bars = Vec::new();
    for (day, x) in days.iter().zip((0..).step_by(20)) {
        let mut y = CHART_HEIGHT;
        for tally in of_day(day) {
            let height = count(tally) / highest * CHART_HEIGHT;
            y -= height;
            bars.push(Bar {
                x,
                y,
                height,
                circle: tally.circle,
                label: format!("{day}, {}: {:.decimals$}", tally.circle, count(tally)),
            });
        }
    }
    Chart { title, total: format!("{:.decimals$}", totals.iter().sum::<f64>()), bars }
}

async fn activity(visitor: Visitor, filters: Filters, verified: Option<Result<i64, String>>) -> Page {
    let engine = &visitor.engine;
    let identity =
        if filters.who.trim().is_empty() { None } else { Some(engine.channels.read_identity(&filters.who)?) };
    let filter = TurnFilter { identity, circle: filters.circle.parse().ok(), before: filters.before, room: None };
    let first_day = engine.today() - chrono::Days::new(DAYS - 1);
    let latest = engine.blocking(|engine| engine.chain(audit::CHAIN).latest(LOG_BYTES)).await?;
    let turns = engine.reports.turns(&filter, ROWS)?;
    let tallies = engine.reports.tallies_since(first_day)?;
    let head = engine.reports.audit_head()?;
    let days: Vec<_> = first_day.iter_days().take(DAYS as usize).map(|day| day.to_string()).collect();
    let charts = vec![
        chart("Turns", 0, &days, &tallies, |tally| tally.turns as f64),
        chart("Refusals", 0, &days, &tallies, |tally| tally.refusals as f64),
        chart("Cost", 2, &days, &tallies, |tally| tally.cost),
    ];
    let wanted = latest.iter().filter(|entry| {
        let is_of_kind = if filters.event.is_empty() {
            entry["event"] != AuditEvent::DepthChosen.word()
        } else {
            entry["event"] == filters.event
        };
        is_of_kind
            && filter.identity.as_ref().is_none_or(|who| entry["identity"] == who.to_string())
            && filter.circle.is_none_or(|circle| entry["circle"] == circle.number())
    });
    let logged = |entry: &serde_json::Value| {
        let text = |name: &str| entry[name].as_str().unwrap_or_default().to_owned();
        Logged {
            time: serde_json::from_value(entry["time"].clone()).ok(),
            event: text("event"),
            identity: text("identity"),
            details: audit::details(entry),
        }
    };
    let events = wanted.take(ROWS as usize).map(logged).collect();
    let older = turns.get(ROWS as usize - 1).map(|turn| turn.id);
    page(ActivityPage { visitor, filters, charts, turns, older, events, head, verified })
}

pub async fn overview(Owner(visitor): Owner, Query(filters): Query<Filters>) -> Page {
    activity(visitor, filters, None).await
}

/// Verifies the audit log. That reads all of it, so it is done only when the owner asks.
pub async fn verify(Owner(visitor): Owner) -> Page {
    let verified = visitor.engine.blocking(|engine: &Engine| engine.chain(audit::CHAIN).verify()).await;
    activity(visitor, Filters::default(), Some(verified.map_err(|error| format!("{error:#}")))).await
}

#[derive(Template)]
#[template(path = "turn.html")]
struct TurnPage {
    visitor: Visitor,
    route: Route,
}

pub async fn turn(Owner(visitor): Owner, Path(id): Path<String>) -> Page {
    let route = id.parse().ok().and_then(|id| visitor.engine.reports.route(id).ok()).ok_or(PageError::NotFound)?;
    page(TurnPage { visitor, route })
}
