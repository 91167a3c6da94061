//! `/metrics`. Its only label is the circle, so it holds nobody's text or identity.

use super::problem::Problem;
use super::reading::bearer;
use anyhow::Result;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use circlet_core::circle::Circle;
use circlet_core::usage::Tally;
use circlet_harness::channel::ChannelStatus;
use circlet_harness::engine::Engine;
use std::sync::Arc;

pub async fn serve(State(engine): State<Arc<Engine>>, headers: HeaderMap) -> Result<impl IntoResponse, Problem> {
    let token = bearer(&headers)?;
    if !engine.people.opens_metrics(token)? {
        return Err(Problem::unauthorised());
    }
    let status = engine.reports.status()?;
    let tallies = engine.reports.tallies_since(Default::default())?;
    let mut text = String::new();
    let mut counter = |name: &str, help: &str, count: fn(&Tally) -> f64| {
        text += &format!("# HELP circlet_{name}_total {help}\n# TYPE circlet_{name}_total counter\n");
        for circle in Circle::ALL {
            let total =
                tallies.iter().filter(|tally| tally.circle == circle).map(count).fold(0.0, |sum, count| sum + count);
            text += &format!("circlet_{name}_total{{circle=\"{circle}\"}} {total}\n");
        }
    };
    counter("turns", "Turns begun.", |tally| tally.turns as f64);
    counter("refusals", "Tool calls refused.", |tally| tally.refusals as f64);
    counter("tokens", "Tokens sent to and written by models.", |tally| tally.tokens as f64);
    counter("cost", "Cost at the configured prices.", |tally| tally.cost);
    for (name, help, value) in [
        ("inbox", "Inputs waiting for a turn.", status.waiting_inputs as usize),
        ("outbox", "Messages waiting to be sent.", status.waiting_messages as usize),
        ("approvals", "Requests waiting for a decision.", status.approvals),
        ("tasks", "Reminders and tasks waiting.", status.tasks),
        ("jobs", "Jobs running or waiting.", status.jobs),
    ] {
        text += &format!("# HELP circlet_{name} {help}\n# TYPE circlet_{name} gauge\ncirclet_{name} {value}\n");
    }
    for ChannelStatus { key, title, fault, .. } in &status.channels {
        text += &format!(
            "# HELP circlet_{key}_fault 1 while {title} cannot be polled.\n# TYPE circlet_{key}_fault gauge\n"
        );
        text += &format!("circlet_{key}_fault {}\n", u8::from(fault.is_some()));
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}
