//! `policy`, `turn`, `audit` and `cost`: what may happen, and what has.

use super::bridge::CONNECT_PATIENCE;
use super::times::shown;
use crate::channels;
use crate::output::Output;
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::phrases::Language;
use circlet_core::turn_log::Turn;
use circlet_core::usage::{Spend, cache_hit_rate};
use circlet_harness::audit;
use circlet_harness::engine::Engine;
use circlet_harness::reports::Route;
use clap::Subcommand;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Print the policy in force: the built-in table under your overlay
    Show,
    /// Check the config and the policy
    Check,
    /// Ask the guard what it would say to a call
    Explain {
        /// Who calls, in their direct chat
        #[arg(long = "as", value_name = "IDENTITY", default_value = "cli", value_parser = channels::typed_identity)]
        who: Identity,
        tool: String,
        /// The arguments, as JSON [default: harmless ones]
        args: Option<String>,
    },
    /// Show the decisions of the last 90 days that would change if this file were your policy.toml
    Replay { file: PathBuf },
}

impl PolicyCommand {
    pub async fn run(self, engine: &Arc<Engine>, output: Output) -> Result<()> {
        match self {
            Self::Show => toml::to_string(&*engine.policy())
                .map_err(Into::into)
                .and_then(|text| output.one(&*engine.policy(), || vec![text])),
            // Opening the engine has already read and checked the config and the policy.
            Self::Check => output.one(&json!({"valid": true}), || vec!["The config and the policy are valid.".into()]),
            Self::Replay { file } => {
                output.stream(engine.oversight.replay_each(&file)?, "TURN\tTOOL\tWAS\tNOW\tRULE", |row| {
                    cells![row.turn, row.tool, row.was, row.now, row.rule]
                })
            }
            Self::Explain { who, tool, args } => {
                if tool.contains("__") {
                    engine.tools.connect()?;
                    engine.mcp.settle(CONNECT_PATIENCE).await;
                }
                let verdict = engine.oversight.explain(&who, &tool, args.as_deref())?;
                output.one(&verdict, || vec![format!("{} ({}): {}", verdict.decision, verdict.rule, verdict.reason)])
            }
        }
    }
}

#[derive(Subcommand)]
pub enum TurnCommand {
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

fn route_lines(engine: &Engine, Route { turn, calls, hooks, request }: &Route) -> Vec<String> {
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
    lines.extend(request.as_ref().map(|request| format!("Asked:  {request}")));
    lines.extend(engine.reports.failure_of(turn.id).ok().flatten().map(|why| format!("Failed: {why}")));
    lines.extend(turn.retry.map(|outcome| format!("Retry:  without earlier outside text, {outcome}")));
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

impl TurnCommand {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::List { limit } => {
                let limit = limit.unwrap_or(if output.json { u32::MAX } else { 50 });
                let turns = engine.reports.all_turns().take(limit as usize);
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
                output.stream(turns, "ID\tTIME\tIDENTITY\tROOM\tTICK\tCIRCLE\tINFLUENCE\tDEPTH\tSTATE", row)
            }
            Self::Show { id } => {
                engine.reports.route(id).and_then(|route| output.one(&route, || route_lines(engine, &route)))
            }
            Self::Undo { id } => output.list(&engine.oversight.undo(id)?, "UNDONE", |path| cells![path]),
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
                output.stream(chain.each_entry()?, "SEQ\tTIME\tEVENT\tIDENTITY\tDETAILS", row)
            }
            Self::Verify => chain.verify().and_then(|count| {
                output.one(&json!({"entries": count}), || vec![format!("The chain holds: {count} entries.")])
            }),
        }
    }
}

pub fn cost(engine: &Engine, days: u16, output: Output) -> Result<()> {
    let mut totals = HashMap::<Circle, Spend>::new();
    let spending = engine.reports.spending_by_day(engine.today() - chrono::Days::new(days.saturating_sub(1).into()));
    let spending = spending.inspect(|spend| {
        let Ok(spend) = spend else { return };
        let add = |total: &mut Spend| {
            total.input_tokens += spend.input_tokens;
            total.output_tokens += spend.output_tokens;
            total.cache_read_tokens += spend.cache_read_tokens;
            total.cost += spend.cost;
        };
        totals.entry(spend.circle).and_modify(add).or_insert_with(|| spend.clone());
    });
    let row = |spend: &Spend| {
        cells![
            spend.day,
            spend.circle,
            spend.identity,
            spend.calls,
            spend.input_tokens,
            spend.output_tokens,
            format!("{:.4}", spend.cost),
            format!("{}%", cache_hit_rate([spend]))
        ]
    };
    output.stream(spending, "DAY\tCIRCLE\tIDENTITY\tCALLS\tTOKENS IN\tTOKENS OUT\tCOST\tCACHE HITS", row)?;
    if output.json || totals.is_empty() {
        return Ok(());
    }
    for circle in Circle::ALL {
        let (tokens, cost) =
            totals.get(&circle).map_or((0, 0.0), |total| (total.input_tokens + total.output_tokens, total.cost));
        say!("In all, {circle}: {tokens} tokens, {cost:.4}");
    }
    say!("Read from the cache: {}% of the input", cache_hit_rate(totals.values()));
    Ok(())
}

pub fn status(engine: &Engine, output: Output) -> Result<()> {
    let status = engine.reports.status()?;
    // Scripts read these keys: the first channel's account, and each channel's fault.
    let mut entry = json!(status);
    entry["bot"] = json!(status.channels.first().and_then(|channel| channel.account.as_ref()));
    for channel in &status.channels {
        entry[format!("{}_fault", channel.key)] = json!(channel.fault);
    }
    output.one(&entry, || status.lines(Language::English))
}
