//! An untrusted server's tool descriptions go into every prompt, so they are pinned when it first lists them. A tool
//! that it changes or adds later is withheld until an owner accepts it.

use crate::audit::{self, AuditEvent};
use crate::posts;
use crate::store::{self, Db, Wake};
use crate::tools::spec::ToolSpec;
use anyhow::{Context, Result, ensure};
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::time::HOUR;
use serde_json::{Value, json};
use std::sync::Arc;

/// All that a model would be shown of a tool.
fn shown(spec: &ToolSpec) -> Value {
    json!({"description": spec.description, "schema": spec.schema})
}

fn all_shown(tools: &[Arc<ToolSpec>]) -> Value {
    tools.iter().map(|spec| (spec.name.clone(), shown(spec))).collect()
}

fn unchanged(tools: &[Arc<ToolSpec>], accepted: &Value) -> Vec<Arc<ToolSpec>> {
    tools.iter().filter(|spec| accepted[&spec.name] == shown(spec)).cloned().collect()
}

/// Notes what a server offers now, and tells the owners of anything new in it.
pub(super) fn note_offer(db: &Db, server: &str, tools: &[Arc<ToolSpec>]) -> Result<()> {
    let offered = all_shown(tools);
    match store::tool_pins::get(db, server)? {
        None => store::tool_pins::set(db, server, &offered, &offered),
        Some((_, before)) if before == offered => Ok(()),
        Some((accepted, _)) => {
            let has_news = !differences(&accepted, &offered).is_empty();
            if has_news && store::meta::first_time(db, &format!("tools of {server}"), db.now + HOUR)? {
                posts::tell_owners(db, Phrase::ToolsChanged, &[&server])?;
            }
            store::tool_pins::set(db, server, &accepted, &offered)
        }
    }
}

/// Those of `tools` that are as they were accepted.
pub(super) fn accepted(db: &Db, server: &str, tools: &[Arc<ToolSpec>]) -> Result<Vec<Arc<ToolSpec>>> {
    let (accepted, _) = store::tool_pins::get(db, server)?.unwrap_or_default();
    Ok(unchanged(tools, &accepted))
}

/// Those of a person's own `tools` that are as they were when the person logged in. No owner is shown these.
pub(super) fn accepted_by(
    db: &Db,
    server: &str,
    holder: &Identity,
    tools: &[Arc<ToolSpec>],
) -> Result<Vec<Arc<ToolSpec>>> {
    let offered = all_shown(tools);
    let accepted = store::logins::pin_tools(db, server, holder, &offered)?.unwrap_or_default();
    Ok(unchanged(tools, &accepted))
}

/// Each withheld tool's name, with all that a model would be shown of it.
pub(super) fn withheld(db: &Db, server: &str) -> Result<Vec<(String, Value)>> {
    let (accepted, offered) = store::tool_pins::get(db, server)?.unwrap_or_default();
    Ok(differences(&accepted, &offered))
}

/// Accepts the tools as the server last listed them, and returns those that were withheld.
pub(super) fn accept(db: &Db, by: &Person, server: &str) -> Result<Vec<(String, Value)>> {
    ensure!(by.is_owner(), "only an owner may accept a server's tools");
    let (accepted, offered) = store::tool_pins::get(db, server)?
        .with_context(|| format!("no untrusted server {server:?} has listed tools"))?;
    let changed = differences(&accepted, &offered);
    store::tool_pins::set(db, server, &offered, &offered)?;
    audit::record(db, AuditEvent::ToolsAccepted, &by.identity, json!({"server": server, "tools": changed.len()}))?;
    db.wake(Wake::Everything);
    Ok(changed)
}

fn differences(accepted: &Value, offered: &Value) -> Vec<(String, Value)> {
    let changed = offered.as_object().into_iter().flatten().filter(|(name, tool)| accepted[name] != **tool);
    changed.map(|(name, tool)| (name.clone(), tool.clone())).collect()
}
