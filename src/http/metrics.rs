//! `/metrics`. Its only label is the circle, so it holds nobody's text or identity.

use super::{Problem, bearer};
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use circlet_harness::store::{Purpose, Tally};
use circlet_harness::{Circle, Engine};
use std::sync::Arc;

pub async fn serve(State(engine): State<Arc<Engine>>, headers: HeaderMap) -> Result<impl IntoResponse, Problem> {
    let token = bearer(&headers)?;
    engine.store.read(|db| db.valid_pass(Purpose::Metrics, token))?.ok_or_else(Problem::unauthorised)?;
    let status = engine.status()?;
    let tallies = engine.store.read(|db| db.tallies_since(Default::default()))?;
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
        ("telegram_fault", "1 while Telegram cannot be polled.", status.telegram_fault.is_some().into()),
    ] {
        text += &format!("# HELP circlet_{name} {help}\n# TYPE circlet_{name} gauge\ncirclet_{name} {value}\n");
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}
