//! `plugin` and `skill`.

use crate::output::Output;
use anyhow::{Result, ensure};
use circlet_core::circle::Circle;
use circlet_core::extension::{InstalledPlugin, Skill};
use circlet_core::text;
use circlet_harness::engine::Engine;
use circlet_harness::extensions::{Hook, Manifest};
use clap::Subcommand;
use serde_json::json;
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Install from a zip or a folder. It stays inactive until you activate it
    Install { path: PathBuf },
    /// Check its manifest and every file's checksum
    Validate { name: String },
    /// Switch it on, showing its permissions
    Activate { name: String },
    /// Run each of its hooks once, on a made-up event
    Run {
        name: String,
        #[arg(long, required = true)]
        diagnostic: bool,
    },
    /// Switch it off, and drop its run-time state
    Deactivate { name: String },
    /// Remove it
    Uninstall { name: String },
    /// List the installed plugins
    List,
}

fn describe(manifest: &Manifest, state: &str) -> Vec<String> {
    let listed = |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join(", ") };
    let mut lines = vec![
        format!("{} {} is {state}.", manifest.name, manifest.version),
        format!("Hooks: {}", listed(manifest.hooks.iter().map(ToString::to_string).collect())),
        format!("Permissions: {}", listed(manifest.permissions.clone())),
    ];
    lines.extend(
        manifest.mcp.as_ref().map(|server| format!("Tools: those of {}, as {}__*", server.command, manifest.name)),
    );
    let tools: Vec<_> = manifest.tools.iter().map(|tool| format!("{}__{}", manifest.name, tool.name)).collect();
    lines.extend((!tools.is_empty()).then(|| format!("Tools: {}", tools.join(", "))));
    lines
}

impl PluginCommand {
    pub async fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let (manifest, state) = match self {
            Self::Install { path } => (engine.plugins.install(&path)?, "installed, and inactive"),
            Self::Validate { name } => (engine.plugins.load(&name)?.manifest, "valid"),
            Self::Activate { name } => (engine.plugins.activate(&name)?, "active"),
            Self::Deactivate { name } => return Ok(engine.plugins.deactivate(&name)?),
            Self::Uninstall { name } => return Ok(engine.plugins.uninstall(&name)?),
            Self::Run { name, .. } => return diagnose(engine, &name, output).await,
            Self::List => {
                let version = |plugin: &InstalledPlugin| match engine.plugins.load(&plugin.name) {
                    Ok(loaded) => loaded.manifest.version,
                    Err(error) => format!("broken: {error:#}"),
                };
                let entry = |plugin: &InstalledPlugin| {
                    json!({
                        "name": plugin.name,
                        "active": plugin.active,
                        "version": version(plugin),
                    })
                };
                return output.list_as(&engine.plugins.list()?, entry, "NAME\tACTIVE\tVERSION", |plugin| {
                    cells![plugin.name, plugin.active, version(plugin)]
                });
            }
        };
        output.one(&manifest, || describe(&manifest, state))
    }
}

async fn diagnose(engine: &Engine, name: &str, output: Output) -> Result<()> {
    let plugin = engine.plugins.load(name)?;
    let mut results = Vec::new();
    // A tool is an act, which is not done for a trial.
    for hook in plugin.manifest.hooks.iter().filter(|hook| **hook != Hook::ToolExec) {
        let event = json!({
            "hook": hook,
            "identity": "cli",
            "circle": 1,
            "diagnostic": true,
            "tool": "read",
            "args": {"path": "docs/example.md"},
            "result": "",
            "text": "",
        });
        let outcome = plugin.ask(engine, &event).await;
        let said = match &outcome {
            Ok(None) => "no objection".to_owned(),
            Ok(Some(reason)) => format!("deny: {reason}"),
            Err(error) => format!("failed: {error:#}"),
        };
        results.push((hook, outcome.is_ok(), said));
    }
    output.list_as(
        &results,
        |(hook, works, said)| json!({"hook": hook, "works": works, "outcome": said}),
        "HOOK\tOUTCOME",
        |(hook, _, said)| cells![hook, said],
    )?;
    ensure!(results.iter().all(|(_, works, _)| *works), "a hook of {name} does not work, and would veto everything");
    Ok(())
}

#[derive(Subcommand)]
pub enum SkillCommand {
    /// Install a SKILL.md folder or zip
    Install {
        path: PathBuf,
        /// The least trusted circle that may use it
        #[arg(long, default_value = "owner")]
        circle: Circle,
    },
    /// List skills, with what blocks those in quarantine
    List,
    /// Let a proposed skill out of quarantine, or open a skill to another circle
    Approve {
        name: String,
        #[arg(long)]
        circle: Option<Circle>,
    },
    /// Remove a skill
    Remove { name: String },
}

impl SkillCommand {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let skill = match self {
            Self::Install { path, circle } => {
                let (skill, findings) = engine.skills.install(&path, circle)?;
                for finding in findings.iter() {
                    eprintln!("Note: {}", text::reveal(&finding.to_string()));
                }
                skill
            }
            Self::Approve { name, circle } => engine.skills.approve(&name, circle)?,
            Self::Remove { name } => return Ok(engine.skills.remove(&name)?),
            Self::List => {
                let findings = |skill: &Skill| {
                    if skill.approved { Vec::new() } else { engine.skills.findings(&skill.name).unwrap_or_default() }
                };
                let entry = |skill: &Skill| {
                    json!({
                        "name": skill.name,
                        "description": skill.description,
                        "circle": skill.circle,
                        "approved": skill.approved,
                        "findings": findings(skill),
                    })
                };
                let lines = |skill: &Skill| {
                    let state = if skill.approved {
                        format!("open to {}", skill.circle)
                    } else {
                        format!("in quarantine at {}", engine.skills.folder(&skill.name).display())
                    };
                    [format!("{} ({state}): {}", skill.name, skill.description)]
                        .into_iter()
                        .chain(findings(skill).into_iter().map(|finding| format!("  {finding}")))
                };
                let skills = engine.skills.list()?;
                return output
                    .one(&skills.iter().map(entry).collect::<Vec<_>>(), || skills.iter().flat_map(lines).collect());
            }
        };
        output.one(&skill, || vec![format!("{} is open to {}.", skill.name, skill.circle)])
    }
}
