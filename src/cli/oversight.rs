//! `policy`, `approvals`, `turn`, `audit` and `cost`: what may happen, and what has.

use super::shown;
use crate::output::Output;
use anyhow::{Result, ensure};
use circlet_harness::engine::{Press, Route};
use circlet_harness::phrases::Language;
use circlet_harness::store::{Approval, ApprovalId, Ruling, Spend, Turn, TurnFilter, TurnId};
use circlet_harness::{Engine, Identity, audit};
use clap::Subcommand;
use serde_json::{Value, json};
use std::sync::Arc;

#[derive(Subcommand)]
pub enum Policy {
    /// Print the policy in force: the built-in table under your overlay
    Show,
    /// Check the config and the policy
    Check,
    /// Ask the guard what it would say to a call
    Explain {
        /// Who calls, in their direct chat
        #[arg(long = "as", value_name = "IDENTITY", default_value = "cli")]
        who: Identity,
        tool: String,
        /// The arguments, as JSON [default: harmless ones]
        args: Option<String>,
    },
}

impl Policy {
    pub async fn run(self, engine: &Arc<Engine>, output: Output) -> Result<()> {
        match self {
            Self::Show => toml::to_string(&*engine.policy())
                .map_err(Into::into)
                .and_then(|text| output.one(&*engine.policy(), || vec![text])),
            // Opening the engine has read both.
            Self::Check => output.one(&json!({"valid": true}), || vec!["The config and the policy are valid.".into()]),
            Self::Explain { who, tool, args } => {
                if tool.contains("__") {
                    engine.connect_servers()?;
                    engine.mcp.settle(super::bridge::CONNECT_PATIENCE).await;
                }
                let verdict = engine.explain(&who, &tool, args.as_deref())?;
                output.one(&verdict, || vec![format!("{} ({}): {}", verdict.decision, verdict.rule, verdict.reason)])
            }
        }
    }
}

#[derive(Subcommand)]
pub enum Approvals {
    /// Show the requests that are waiting
    List,
    /// Let that one call run
    Allow {
        id: ApprovalId,
        /// Give the rest of its turn the owner's rights too
        #[arg(long)]
        task: bool,
    },
    /// Refuse it
    Deny { id: ApprovalId },
}

impl Approvals {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let (id, ruling) = match self {
            Self::Allow { id, task } => (id, if task { Ruling::Task } else { Ruling::Once }),
            Self::Deny { id } => (id, Ruling::Deny),
            Self::List => {
                let pending = engine.store.read(|db| db.pending_approvals())?;
                let cards = engine.store.read(|db| {
                    pending.iter().map(|approval| db.card(approval, Language::English)).collect::<Result<Vec<_>>>()
                })?;
                let entry = |Approval { id, identity, turn, question, expires, .. }: &Approval| {
                    json!({
                        "id": id,
                        "identity": identity,
                        "tool": question.tool,
                        "args": question.args,
                        "turn": turn,
                        "rule": question.rule,
                        "expires": expires,
                    })
                };
                let lines = || {
                    cards
                        .into_iter()
                        .flat_map(|card| [card.heading].into_iter().chain(card.details).chain([card.call + "\n"]))
                        .collect()
                };
                return output.one(&pending.iter().map(entry).collect::<Vec<_>>(), lines);
            }
        };
        let (phrase, took_effect) = engine.store.write(|db| {
            ensure!(db.approval(id)?.is_some(), "there is no request {id}");
            db.press(&Identity::Terminal, &Press::Rule(id, ruling))
        })?;
        ensure!(took_effect, "request {id}: {}", phrase.text(Language::English));
        output.one(&json!({"id": id, "ruling": ruling}), || vec![phrase.text(Language::English)])
    }
}

#[derive(Subcommand)]
pub enum Turns {
    /// List turns, newest first
    List {
        /// [default: 50, or all with --json]
        #[arg(long)]
        limit: Option<u32>,
    },
    /// Show one turn's route: labels, depth, calls, verdicts, timings and cost
    Show { id: TurnId },
    /// Restore the files that a turn wrote or edited
    Undo { id: TurnId },
}

fn route_lines(engine: &Engine, Route { turn, calls, hooks }: &Route) -> Vec<String> {
    let took = turn
        .finished
        .map(|finished| format!(" in {} ms", finished.since(turn.started).as_millis()))
        .unwrap_or_default();
    let lowered = turn.labels.lowered_by().map(|what| format!(" (lowered by {what})")).unwrap_or_default();
    let model = turn.model.as_deref().unwrap_or("none");
    let mut lines = vec![
        format!("Turn {}: {}{took}, at {} on the {} tick", turn.id, turn.state, shown(engine, turn.started), turn.tick),
        format!("From:   {} in {}", turn.identity, turn.room),
        format!(
            "Labels: speaker {}, circle {}, influence {}{lowered}",
            turn.labels.speaker(),
            turn.circle,
            turn.influence
        ),
        format!("Depth:  {}, with {} records recalled", turn.depth, turn.recalled),
        format!("Model:  {model}, {} calls in {} ms", turn.model_calls, turn.model_millis),
        format!("Cost:   {} tokens in, {} out, {:.4}", turn.input_tokens, turn.output_tokens, turn.cost),
    ];
    lines.extend(calls.iter().map(|call| {
        let outcome = call
            .exit_code
            .zip(call.millis)
            .map(|(code, millis)| format!(", exit {code} in {millis} ms"))
            .unwrap_or_default();
        format!("Call:   {} {} → {} ({}){outcome}", call.tool, call.summary, call.decision, call.rule)
    }));
    lines.extend(hooks.iter().map(|run| {
        format!(
            "Hook:   {} {}, {} in {} ms",
            run.plugin,
            run.hook,
            if run.vetoed { "vetoed" } else { "passed" },
            run.millis
        )
    }));
    lines
}

impl Turns {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::List { limit } => {
                let turns = engine.store.read(|db| {
                    db.turns(&TurnFilter::default(), limit.unwrap_or(if output.json { u32::MAX } else { 50 }))
                })?;
                let row = |turn: &Turn| {
                    cells![
                        turn.id,
                        shown(engine, turn.started),
                        turn.identity,
                        turn.room,
                        turn.tick,
                        turn.circle,
                        turn.influence,
                        turn.depth,
                        turn.state
                    ]
                };
                output.list(&turns, "ID\tTIME\tIDENTITY\tROOM\tTICK\tCIRCLE\tINFLUENCE\tDEPTH\tSTATE", row)
            }
            Self::Show { id } => engine
                .store
                .read(|db| db.route(id))
                .and_then(|route| output.one(&route, || route_lines(engine, &route))),
            Self::Undo { id } => output.list(&engine.undo(id)?, "UNDONE", |path| cells![path]),
        }
    }
}

#[derive(Subcommand)]
pub enum Audit {
    /// Print the whole log, oldest first
    List,
    /// Check that no entry was changed or removed
    Verify,
}

impl Audit {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let chain = engine.chain(audit::CHAIN);
        match self {
            Self::List => {
                let field = |entry: &Value, name: &str| entry[name].as_str().unwrap_or_default().to_owned();
                let row = |entry: &Value| {
                    cells![
                        entry["seq"],
                        field(entry, "time"),
                        field(entry, "event"),
                        field(entry, "identity"),
                        audit::details(entry)
                    ]
                };
                output.list(&chain.entries()?, "SEQ\tTIME\tEVENT\tIDENTITY\tDETAILS", row)
            }
            Self::Verify => chain.verify().and_then(|count| {
                output.one(&json!({"entries": count}), || vec![format!("The chain holds: {count} entries.")])
            }),
        }
    }
}

pub fn cost(engine: &Engine, days: u16, output: Output) -> Result<()> {
    let spending =
        engine.store.read(|db| db.spending_since(engine.today() - chrono::Days::new(days.saturating_sub(1).into())))?;
    let row = |spend: &Spend| {
        cells![
            spend.day,
            spend.circle,
            spend.identity,
            spend.calls,
            spend.input_tokens,
            spend.output_tokens,
            format!("{:.4}", spend.cost)
        ]
    };
    output.list(&spending, "DAY\tCIRCLE\tIDENTITY\tCALLS\tTOKENS IN\tTOKENS OUT\tCOST", row)?;
    for circle in circlet_harness::Circle::ALL.into_iter().filter(|_| !output.json && !spending.is_empty()) {
        let own = || spending.iter().filter(|spend| spend.circle == circle);
        let tokens = own().map(|spend| spend.input_tokens + spend.output_tokens).sum::<i64>();
        let cost = own().fold(0.0, |sum, spend| sum + spend.cost);
        say!("In all, {circle}: {tokens} tokens, {cost:.4}");
    }
    Ok(())
}
