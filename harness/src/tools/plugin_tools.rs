//! The tools that plugins declare. Each call is one run of the plugin's `tool.exec` hook, in its sandbox.

use super::call::{CallContext, PermittedCall};
use super::output::ToolOutput;
use super::spec::{Origin, ToolSpec};
use crate::background::aside;
use crate::extensions::{Hook, Plugin, Plugins};
use crate::file_labels::CommandWatch;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::authorship::Authorship;
use circlet_core::file_label::FileLabel;
use circlet_core::guard::{ArgumentReaders, Effect, Reach, ResultAuthors, ToolLabels};
use circlet_core::time::MINUTE;
use serde_json::{Value, json};
use std::sync::Arc;

const LABELS: ToolLabels = ToolLabels {
    effect: Effect::Act,
    argument_readers: ArgumentReaders::Anyone,
    result_authors: ResultAuthors::Strangers,
};

pub(crate) fn spec(plugin: &str, tool: &str, description: &str, schema: Value) -> Arc<ToolSpec> {
    let origin = Origin::Plugin { plugin: plugin.into(), tool: tool.into() };
    ToolSpec::new(format!("{plugin}__{tool}"), description.into(), schema, LABELS, origin)
}

pub(super) fn specs(plugin: &Plugin) -> impl Iterator<Item = Arc<ToolSpec>> {
    plugin.manifest.tools.iter().map(|tool| spec(plugin.name(), &tool.name, &tool.description, tool.schema()))
}

pub(super) async fn call(plugins: &Plugins, name: &str, tool: &str, context: &CallContext<'_>) -> Result<ToolOutput> {
    let (installation, turn) = (context.installation, context.turn);
    let PermittedCall { facts, reach, files, authorship } = &*context.permitted;
    ensure!(plugins.list()?.iter().any(|plugin| plugin.name == name && plugin.active), "{name} is no longer active");
    let plugin = aside(|| plugins.load(name))?;
    let event = json!({
        "hook": Hook::ToolExec,
        "identity": turn.person.identity,
        "circle": turn.labels.circle(),
        "tool": tool,
        "args": facts.args(),
    });

    let [read, write] = ["read:", "write:"].map(|kind| plugin.declared(kind, &files.map.workspace));
    let reach = Reach { read, write, is_owners: true, ..reach.clone() };
    let label = FileLabel { authorship: authorship.clone().and(&Authorship::outsiders()), private_to: None };
    let watch = aside(|| CommandWatch::start(installation, files, &reach, label, MINUTE))?;
    let answer = plugin.run(installation, &event, MINUTE).await;
    aside(|| watch.finish())?;

    let answer = answer.with_context(|| format!("the plugin {name} failed"))?;
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let field = |name| answer.get(name).filter(|value| !value.is_null());
    match (field("error").or(field("reason")), field("result")) {
        (_, Some(result)) => Ok(ToolOutput::of(as_text(result))),
        (Some(error), None) => Ok(ToolOutput::failure(as_text(error))),
        (None, None) => bail!("the plugin {name} printed no \"result\""),
    }
}
