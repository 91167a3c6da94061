//! The engagement check as Claude Code's `PreToolUse` hook, and its installer.

use crate::channels;
use anyhow::{Context, Result, ensure};
use circlet_core::guard::Standing;
use circlet_core::text;
use circlet_harness::engine::Engine;
use circlet_harness::home::{self, Home};
use circlet_harness::{disk, paths};
use serde_json::{Value, json};
use std::io::Read;
use std::time::Duration;

/// Shorter than the time-out in the settings: older versions let a call through when its hook times out.
const DEADLINE: Duration = Duration::from_secs(15);
const HOOK_ARGUMENTS: [&str; 2] = ["engage", "hook"];

/// Prints nothing when it has no objection, since "allow" would skip the user's own prompt. Every failure is an error.
pub fn hook(home: Home) -> Result<()> {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(judge(home)));
    if let Some((decision, reason)) = receiver.recv_timeout(DEADLINE).context("the scope could not be checked")?? {
        let verdict =
            json!({"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason});
        say!("{}", json!({"hookSpecificOutput": verdict}));
    }
    Ok(())
}

fn judge(home: Home) -> Result<Option<(&'static str, String)>> {
    let mut input = Vec::new();
    std::io::stdin().take(16 << 20).read_to_end(&mut input)?;
    let event: Value =
        serde_json::from_str(&text::decode(&input).unwrap_or_default()).context("the hook's input is not JSON")?;
    let field =
        |name: &str| event["tool_input"][name].as_str().with_context(|| format!("tool_input.{name} is missing"));
    let command = match event["tool_name"].as_str().context("tool_name is missing")? {
        "Bash" => field("command")?.to_owned(),
        "WebFetch" => format!("curl '{}'", field("url")?.replace('\'', "%27")),
        // Monitor, PowerShell, and whatever tool comes next.
        _ if let Ok(command) = field("command") => command.to_owned(),
        _ => return Ok(None),
    };
    let engine = channels::open_engine(home)?;
    let Some(engagement) = engine.engagements.active()? else { return Ok(None) };
    let finding = engagement.check(&command, engine.clock.now());
    let verdict = match finding.decision {
        Standing::In => None,
        Standing::Out => Some((
            "deny",
            format!(
                "Outside the scope or the window of the engagement {}: {}",
                engagement.name,
                finding.outside.join(", ")
            ),
        )),
        Standing::Unknown => Some((
            "ask",
            format!(
                "A target is known only at run time, so it cannot be held against the engagement {}",
                engagement.name
            ),
        )),
    };
    let action = format!("hook: {}", verdict.as_ref().map_or("no objection", |(decision, _)| decision));
    engine.engagements.log_check(&command, &finding, &action)?;
    Ok(verdict)
}

#[derive(clap::Subcommand)]
pub enum Connect {
    /// Add the hook to settings.json in CLAUDE_CONFIG_DIR or ~/.claude, keeping the other settings
    Claude {
        /// Take it out again
        #[arg(long, visible_alias = "remove")]
        undo: bool,
    },
}

impl Connect {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let Self::Claude { undo } = self;
        let folder = std::env::var("CLAUDE_CONFIG_DIR").ok().filter(|folder| !folder.trim().is_empty());
        let path =
            paths::resolve(&std::env::current_dir()?, folder.as_deref().unwrap_or("~/.claude")).join("settings.json");
        let untouched = || format!("{} is left untouched", path.display());
        let before: Value = match disk::read_optional(&path)? {
            Some(text) if !text.trim().is_empty() => serde_json::from_str(&text).with_context(untouched)?,
            _ => json!({}),
        };
        let hook = json!({
            "type": "command",
            "command": std::env::current_exe()?,
            "args": ["--home", engine.home.root(), HOOK_ARGUMENTS[0], HOOK_ARGUMENTS[1]],
            "timeout": DEADLINE.as_secs() * 2,
            "onFailure": "block",
        });
        let after = with_hook(before.clone(), if undo { None } else { Some(hook) }).with_context(untouched)?;
        if after != before {
            home::private_folder(path.parent().unwrap_or(&path))?;
            home::write_private(&path, format!("{after:#}\n"))?;
        }
        eprintln!("The hook is {} {}.", if undo { "not in" } else { "in" }, path.display());
        Ok(())
    }
}

/// Takes any hook of circlet's out, and puts `hook` in.
fn with_hook(mut settings: Value, hook: Option<Value>) -> Result<Value> {
    ensure!(settings.is_object(), "it is not a JSON object");
    let hooks = &mut settings["hooks"];
    ensure!(hooks.is_object() || hooks.is_null(), "`hooks` is not an object");
    let mut groups: Vec<Value> = serde_json::from_value::<Option<_>>(hooks["PreToolUse"].take())
        .context("`hooks.PreToolUse` is not a list")?
        .unwrap_or_default();
    let is_ours =
        |hook: &Value| hook["args"].as_array().is_some_and(|args| args.ends_with(&HOOK_ARGUMENTS.map(Value::from)));
    // A group goes too if it held nothing but circlet's hook.
    groups.retain_mut(|group| {
        let Some(Value::Array(hooks)) = group.get_mut("hooks") else { return true };
        let had_ours = hooks.iter().any(is_ours);
        hooks.retain(|hook| !is_ours(hook));
        !(had_ours && hooks.is_empty())
    });
    groups.extend(hook.map(|hook| json!({"matcher": "*", "hooks": [hook]})));
    hooks["PreToolUse"] = groups.into();
    if let Some(events) = hooks.as_object_mut() {
        events.retain(|name, groups| name != "PreToolUse" || *groups != json!([]));
    }
    if let Some(fields) = settings.as_object_mut() {
        fields.retain(|name, hooks| name != "hooks" || *hooks != json!({}));
    }
    Ok(settings)
}
