//! `doctor`: each check says what it found, and how to mend it.

use crate::channels;
use crate::checks::{Check, Level, bad, good};
use crate::output::Output;
use anyhow::{Result, ensure};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::message::Message;
use circlet_core::policy::Policy;
use circlet_harness::audit;
use circlet_harness::engine::Engine;
use circlet_harness::home::Home;
use circlet_harness::tools::{browser, builtin};
use circlet_models::{Caller, Model, ModelRequest, Provider};
use circlet_sandbox::Support;
use std::os::unix::fs::PermissionsExt;

pub async fn run(home: Home, output: Output) -> Result<()> {
    let mut checks = vec![file_modes(&home), sandbox_support(), chromium()];
    match channels::open_engine(home) {
        Err(error) => checks.push(bad(Level::Fail, "settings", error, "correct what it names")),
        Ok(engine) => {
            checks.extend([listening(&engine), stored_state(&engine)]);
            checks.extend(missing_tools(&engine).into_iter().chain(withheld_folder(&engine)?));
            checks.extend(chat_services(&engine).await?);
            checks.extend(model(&engine, None).await);
            for name in engine.config.models.keys() {
                checks.extend(model(&engine, Some(name)).await);
            }
            checks.extend(broken_plugins(&engine)?);
            let mend = "set it to the secret that the sender signs with; until then each delivery is refused";
            checks.extend(engine.webhooks.faults().into_iter().map(|fault| bad(Level::Fail, "webhook", fault, mend)));
        }
    }
    let line = |check: &Check| {
        let mark = ["ok  ", "warn", "FAIL"][check.status as usize];
        format!(
            "{mark} {}: {}{}",
            check.check,
            check.found,
            check.mend.as_ref().map(|mend| format!("\n     → {mend}")).unwrap_or_default()
        )
    };
    output.one(&checks, || checks.iter().map(line).collect())?;
    ensure!(checks.iter().all(|check| check.status != Level::Fail), "a check has failed");
    Ok(())
}

async fn chat_services(engine: &Engine) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for channel in channels::installed() {
        checks.extend(channel.check(engine).await?);
    }
    if checks.is_empty() {
        checks.push(bad(Level::Warn, "bot token", "there is none, so no chat service is on", "run `circlet init`"));
    }
    for who in engine.people.with_changed_keys()? {
        let mend = format!("ask them whether they made it, then run `circlet trust accept-keys {who}`");
        checks.push(bad(
            Level::Warn,
            "keys",
            format!("{who} has a new encryption key, which does not count yet"),
            mend,
        ));
    }
    Ok(checks)
}

fn file_modes(home: &Home) -> Check {
    let entries =
        std::fs::read_dir(home.root()).into_iter().flatten().flatten().filter(|entry| entry.file_name() != "workspace");
    let paths = entries.map(|entry| entry.path()).chain([home.root().into()]);
    let open: Vec<_> = paths
        .filter(|path| path.metadata().is_ok_and(|about| about.permissions().mode() & 0o077 != 0))
        .map(|path| path.display().to_string())
        .collect();
    match open.is_empty() {
        true => good("file modes", "the home is private"),
        false => bad(
            Level::Warn,
            "file modes",
            "other users can read part of the home",
            format!("chmod go-rwx {}", open.join(" ")),
        ),
    }
}

fn sandbox_support() -> Check {
    match circlet_sandbox::support() {
        Support::None => bad(
            Level::Warn,
            "sandbox",
            "there is none, so the owner's commands each ask and all others are refused",
            "use Linux 5.13 or later with Landlock on",
        ),
        Support::Present { gaps } if gaps.is_empty() => good("sandbox", "Landlock and seccomp"),
        Support::Present { gaps } => {
            bad(Level::Warn, "sandbox", format!("it cannot prevent {}", gaps.join(", or ")), "use a newer kernel")
        }
    }
}

fn chromium() -> Check {
    match browser::program() {
        Some(program) => good("browser", program.display()),
        None => bad(
            Level::Warn,
            "browser",
            "there is no Chromium on the PATH, so there is no `browser` tool",
            "install chromium",
        ),
    }
}

fn listening(engine: &Engine) -> Check {
    match engine.config.http.listen {
        address if address.ip().is_loopback() => good("listen address", format!("{address}, this machine only")),
        address => bad(
            Level::Warn,
            "listen address",
            format!("{address} is open to the network, without TLS"),
            "listen on 127.0.0.1 behind an https proxy, and set http.public_url",
        ),
    }
}

fn stored_state(engine: &Engine) -> Check {
    match engine.reports.check_store().and_then(|()| engine.chain(audit::CHAIN).verify()) {
        Ok(count) => good("store", format!("sound, and the audit log's {count} entries verify")),
        Err(error) => bad(
            Level::Fail,
            "store",
            error,
            "find out who changed it; `circlet restore` unpacks a backup into an empty home",
        ),
    }
}

/// A list in an overlay replaces the built-in one, so a row that has its own never gains a tool by an upgrade.
fn missing_tools(engine: &Engine) -> Vec<Check> {
    const FOR_WORKING_TOGETHER: [&str; 8] =
        ["history", "list_show", "list_add", "list_change", "list_create", "poll", "send_message", "memory_publish"];
    let (policy, built_in) = (engine.policy(), Policy::built_in());
    let check = |circle: Circle| {
        let row = policy.row(circle);
        let is_missing = |tool: &&str| built_in.row(circle).has_tool(tool) && !row.has_tool(tool) && !row.excepts(tool);
        let missing: Vec<_> = FOR_WORKING_TOGETHER.into_iter().filter(is_missing).collect();
        let found = format!("circle.{circle}.tools lacks what the built-in row has: {}", missing.join(", "));
        (!missing.is_empty()).then(|| {
            bad(Level::Warn, "policy", found, "add them to that list in policy.toml, or to `except` to do without")
        })
    };
    Circle::ALL.into_iter().filter_map(check).collect()
}

fn withheld_folder(engine: &Engine) -> Result<Option<Check>> {
    let found = "workspace/public/ is from before its files reached everyone, so they are withheld";
    let mend = "rename it, or read it and run `circlet trust vouch public` in the workspace";
    Ok(engine.withholds_public_folder()?.then(|| bad(Level::Warn, "public folder", found, mend)))
}

/// Makes one small call, and returns whether the model used the tool that it was asked to.
pub async fn try_model(model: &Model) -> Result<bool> {
    let messages = &[Message::user("Read the file notes.txt with your tool.")];
    let tools = Vec::from_iter(builtin::spec("read").map(|spec| spec.definition.clone()));
    let request = ModelRequest { system: "You use tools when asked.", messages, tools: &tools, effort: None };
    let answer = model.call(&Caller { identity: Identity::Terminal, circle: Circle::Owner }, &request, &|_| ()).await?;
    Ok(answer.calls.iter().any(|call| call.tool == "read"))
}

fn broken_plugins(engine: &Engine) -> Result<Vec<Check>> {
    let active = engine.plugins.list()?.into_iter().filter(|plugin| plugin.active);
    let check = |name: &str| {
        let error = engine.plugins.load(name).err()?;
        Some(bad(Level::Fail, "plugin", error, format!("deactivate {name} and install it again; until then it vetoes")))
    };
    Ok(active.filter_map(|plugin| check(&plugin.name)).collect())
}

async fn model(engine: &Engine, name: Option<&str>) -> Vec<Check> {
    let model = engine.models.get(name).await;
    let table = name.map_or("model".into(), |name| format!("models.{name}"));
    if model.config.provider == Provider::Local {
        return vec![bad(Level::Warn, "model", model.describe(), "run `circlet init` to choose a better one")];
    }
    let tool_advice =
        "choose a model that calls tools; llama-server also needs --jinja and a template that supports them";
    match try_model(&model).await {
        Err(error) => vec![bad(
            Level::Fail,
            "model",
            format!("{}: {error:#}", model.describe()),
            format!("check base_url, name and api_key_env under [{table}], or run `circlet init`"),
        )],
        Ok(calls_tools) => vec![
            good("model", format!("{}, with a context of {} tokens", model.describe(), model.context_length().await)),
            match calls_tools && model.abilities().await.calls_tools != Some(false) {
                true => good("tool support", "it called a tool when asked"),
                false => bad(Level::Warn, "tool support", "it did not call a tool when asked", tool_advice),
            },
        ],
    }
}
