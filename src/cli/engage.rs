//! `engage`.

use super::times::{moment_ahead, shown};
use crate::output::Output;
use anyhow::{Context, Result, ensure};
use chrono_tz::Tz;
use circlet_core::time::Moment;
use circlet_harness::engagement::{Engagement, ScopeEntry};
use circlet_harness::engine::Engine;
use clap::Subcommand;
use serde_json::json;

#[derive(Subcommand)]
pub enum Engage {
    /// Begin an engagement, in place of any active one
    Init {
        #[arg(long)]
        name: String,
        /// Hosts, *.masks, addresses and CIDR ranges, separated by commas
        #[arg(long, required = true)]
        scope: Vec<String>,
        /// The contract or ticket that authorises the work
        #[arg(long)]
        auth: String,
        /// Out of scope, whatever --scope says
        #[arg(long)]
        exclude: Vec<String>,
        #[arg(long)]
        from: Option<String>,
        /// A bare date includes that whole day
        #[arg(long)]
        until: Option<String>,
    },
    /// Show the active engagement
    Status,
    /// End the active engagement
    Off,
    /// Check that no entry of any engagement's log was changed or removed
    Verify,
    /// Say whether a command's targets are in scope, without running it
    Check { command: String },
    /// Answer a Claude Code PreToolUse event on standard input
    Hook,
}

fn entries(flag: &str, lists: &[String]) -> Result<Vec<ScopeEntry>> {
    let listed = lists.iter().flat_map(|list| list.split(',')).filter(|entry| !entry.trim().is_empty());
    listed.map(|entry| entry.parse().context(flag.to_owned())).collect()
}

fn describe(engine: &Engine, engagement: &Engagement) -> Vec<String> {
    let listed = |entries: &[ScopeEntry]| entries.iter().map(ScopeEntry::to_string).collect::<Vec<_>>().join(", ");
    let window =
        if engagement.is_open(engine.clock.now()) { "open" } else { "closed, so every target is out of scope" };
    let fields = [
        ("Engagement", format!("{} ({})", engagement.name, engagement.id)),
        ("Authorised by", engagement.auth.clone()),
        ("Scope", listed(&engagement.scope)),
        ("Excluded", listed(&engagement.exclude)),
        ("From", shown(engine, engagement.from)),
        ("Until", shown(engine, engagement.until)),
        ("Window", window.into()),
    ];
    fields.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}: {value}")).collect()
}

impl Engage {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let active = engine.engagements.active()?;
        match self {
            Self::Init { name, scope, auth, exclude, from, until } => {
                let day_after = |text: &str| {
                    let day = Moment::parse(text, Tz::UTC)
                        .ok()
                        .filter(|day| !text.contains(':') && day.seconds() % 86_400 == 0)?;
                    Some(day.in_zone(Tz::UTC).date_naive().succ_opt()?.to_string())
                };
                let until = until.map(|until| day_after(&until).unwrap_or(until));
                let from = moment_ahead(engine, "--from", from.as_deref())?;
                let until = moment_ahead(engine, "--until", until.as_deref())?;
                let scope = entries("--scope", &scope)?;
                let exclude = entries("--exclude", &exclude)?;
                let engagement = engine.engagements.begin(Engagement {
                    id: String::new(),
                    name,
                    auth,
                    scope,
                    exclude,
                    from,
                    until,
                })?;
                if let Some(ended) = &active {
                    eprintln!("The engagement {} has ended.", ended.name);
                }
                output.one(&engagement, || describe(engine, &engagement))
            }
            Self::Status => output.one(&active, || {
                active.as_ref().map_or(vec!["No engagement is active.".into()], |active| describe(engine, active))
            }),
            Self::Off => engine.engagements.end().map(|ended| {
                eprintln!(
                    "{}",
                    ended.map_or("No engagement was active.".into(), |ended| format!("Ended {}.", ended.name))
                )
            }),
            Self::Verify => {
                let logs = engine.engagements.verify()?;
                ensure!(!logs.is_empty(), "there has been no engagement");
                output.list_as(
                    &logs,
                    |(log, entries)| json!({"log": log, "entries": entries}),
                    "VERIFIED\tENTRIES",
                    |(log, entries)| cells![log, entries],
                )
            }
            Self::Check { command } => {
                let finding = active
                    .context("no engagement is active: begin one with `circlet engage init`")?
                    .check(&command, engine.clock.now());
                let hosts = if finding.outside.is_empty() { &finding.targets } else { &finding.outside };
                output.one(&finding, || vec![format!("{}: {}", finding.decision, hosts.join(", "))])
            }
            Self::Hook => unreachable!("answered before the store is opened"),
        }
    }
}
