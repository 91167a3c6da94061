//! What has happened: turns, audit events and the state of their chain.

use super::charts::{self, Chart};
use super::page::{Page, PageError, given, id_in, page};
use super::paging;
use super::visitor::{Owner, Visitor};
use anyhow::Result;
use askama::Template;
use axum::extract::{Path, Query};
use circlet_core::chain_head::Head;
use circlet_core::circle::Circle;
use circlet_core::ids::TurnId;
use circlet_core::phrases::{self, PortalPhrase};
use circlet_core::time::{Moment, Period};
use circlet_core::turn_log::Turn;
use circlet_harness::audit::{self, AuditEvent};
use circlet_harness::engine::Engine;
use circlet_harness::event_search::{EventSearch, LoggedEvent};
use circlet_harness::reports::{Route, TurnSearch};
use serde::Deserialize;

const ROWS: usize = 25;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filters {
    /// An identity, or part of a name.
    who: String,
    circle: String,
    /// The first day and the last.
    from: String,
    to: String,
    tool: String,
    /// `refused` or `failed`.
    outcome: String,
    event: String,
    before: Option<TurnId>,
    events_before: Option<u64>,
}

impl Filters {
    fn period(&self, visitor: &Visitor) -> Result<Period, PageError> {
        let start_of = |typed: &str, days_later| {
            let day = visitor.read_time(typed)?.in_zone(visitor.zone).date_naive();
            Ok::<_, PageError>(Moment::start_of_day(day + chrono::Days::new(days_later), visitor.zone))
        };
        Ok(Period {
            from: given(&self.from).map(|day| start_of(day, 0)).transpose()?,
            before: given(&self.to).map(|day| start_of(day, 1)).transpose()?,
        })
    }

    fn searches(&self, visitor: &Visitor) -> Result<(TurnSearch, EventSearch), PageError> {
        let turns = TurnSearch {
            identities: given(&self.who).map(|who| visitor.engine.people.called(who)).transpose()?,
            circle: self.circle.parse().ok(),
            period: self.period(visitor)?,
            tool: given(&self.tool).map(String::from),
            was_refused: self.outcome == "refused",
            has_failed: self.outcome == "failed",
            before: self.before,
        };
        let TurnSearch { identities, circle, period, tool, was_refused, .. } = turns.clone();
        let event = self.event.parse().ok().or(was_refused.then_some(AuditEvent::TrustDenied));
        Ok((turns, EventSearch { event, identities, circle, tool, period, before: self.events_before }))
    }
}

struct ShownEvent {
    time: Option<Moment>,
    event: Option<AuditEvent>,
    identity: String,
    details: String,
}

impl From<LoggedEvent> for ShownEvent {
    fn from(LoggedEvent { time, entry, .. }: LoggedEvent) -> Self {
        let text = |name: &str| entry[name].as_str().unwrap_or_default().to_owned();
        Self { time, event: text("event").parse().ok(), identity: text("identity"), details: audit::details(&entry) }
    }
}

#[derive(Template)]
#[template(path = "activity.html")]
struct ActivityPage {
    visitor: Visitor,
    filters: Filters,
    charts: Vec<Chart>,
    /// Each with its speaker's name.
    turns: Vec<(Turn, String)>,
    older_turns: Option<String>,
    events: Vec<ShownEvent>,
    older_events: Option<String>,
    head: Head,
}

pub async fn overview(Owner(visitor): Owner, Query(filters): Query<Filters>) -> Page {
    let (turn_search, event_search) = filters.searches(&visitor)?;
    let find = move |Engine { reports, .. }: &Engine| {
        Ok((reports.find_turns(&turn_search, ROWS as u32 + 1)?, reports.find_events(&event_search, ROWS + 1)?))
    };
    let (turns, events) = visitor.engine.blocking(find).await?;
    let named = |turn: Turn| visitor.name_of(&turn.identity).map(|name| (turn, name));
    page(ActivityPage {
        charts: charts::charts(&visitor)?,
        older_turns: turns.get(ROWS).map(|_| paging::link_with(&visitor.uri, "before", turns[ROWS - 1].id)),
        older_events: events
            .get(ROWS)
            .map(|_| paging::link_with(&visitor.uri, "events_before", events[ROWS - 1].place)),
        turns: turns.into_iter().take(ROWS).map(named).collect::<Result<_>>()?,
        events: events.into_iter().take(ROWS).map(ShownEvent::from).collect(),
        head: visitor.engine.reports.audit_head()?,
        visitor,
        filters,
    })
}

/// Verifies the audit log. That reads all of it, so it is done only when the owner asks.
pub async fn verify(Owner(visitor): Owner) -> Page {
    match visitor.engine.blocking(|engine: &Engine| engine.chain(audit::CHAIN).verify()).await {
        Ok(count) => visitor.tell(PortalPhrase::new("log-is-whole").with("count", count)),
        Err(fault) => {
            return Err(PageError::conflict(PortalPhrase::new("log-is-broken").with("reason", format!("{fault:#}"))));
        }
    }
    visitor.back_or("/activity")
}

#[derive(Template)]
#[template(path = "turn.html")]
struct TurnPage {
    visitor: Visitor,
    route: Route,
    speaker: String,
    failure: Option<String>,
}

pub async fn turn(Owner(visitor): Owner, Path(id): Path<String>) -> Page {
    let (reports, id) = (&visitor.engine.reports, id_in(&id)?);
    let route = reports.route(id).map_err(|_| PageError::NotFound)?;
    let speaker = visitor.engine.people.get(&route.turn.identity)?.label();
    page(TurnPage { failure: reports.failure_of(id)?, visitor, route, speaker })
}
