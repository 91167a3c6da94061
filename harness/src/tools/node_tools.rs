//! A node's tools. They take the arguments of the built-in ones, which is what the node runs.

use super::builtin;
use super::call::{CallContext, PermittedCall};
use super::output::ToolOutput;
use super::spec::{Origin, ToolSpec};
use super::tool::BuiltinTool;
use crate::nodes::{self, NodeOrder, NodeResult, Nodes};
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, ToolLabels};
use circlet_core::phrases::Phrase;
use circlet_core::time::{HOUR, MINUTE};
use std::sync::Arc;
use std::time::Duration;

pub(crate) fn specs(node: &str) -> impl Iterator<Item = Arc<ToolSpec>> {
    nodes::TOOLS.into_iter().filter_map(move |name| {
        let local = builtin::spec(name)?;
        let Origin::Builtin(tool) = local.origin else { return None };
        // Who reads a node's files is not known here.
        let argument_readers =
            if local.labels.effect == Effect::Read { ArgumentReaders::Service } else { ArgumentReaders::Anyone };
        let labels = ToolLabels { argument_readers, result_authors: ResultAuthors::Attributed, ..local.labels };
        let description = format!("As {name}, on the machine {node}.");
        let origin = Origin::Node { node: node.into(), tool };
        Some(ToolSpec::new(format!("{node}__{name}"), description, local.schema.clone(), labels, origin))
    })
}

pub(super) async fn call(
    nodes: &Nodes,
    node: &str,
    tool: &BuiltinTool,
    context: &CallContext<'_>,
) -> Result<ToolOutput> {
    let PermittedCall { facts, reach, authorship, .. } = &*context.permitted;
    let labels = &context.turn.labels;
    // A node cannot keep files private, and the guard has let an offline command pass by who reads the folders here.
    let is_unconfirmed = !reach.network && context.turn.policy.row(labels.circle()).guards_ways_out(labels);
    let may_write = !reach.write.is_empty() && !reach.keeps_files_private && !is_unconfirmed;
    let order = NodeOrder {
        tool: tool.name.into(),
        args: facts.args().clone(),
        is_read_only: facts.command().is_some() && !may_write,
        is_offline: !reach.network,
        authorship: authorship.clone(),
    };
    let timeout = Duration::from_secs(facts.args()["timeout"].as_u64().unwrap_or_default());
    let output = match nodes.call(node, order, timeout.clamp(MINUTE * 2, HOUR) + MINUTE).await? {
        Some(NodeResult { text, exit_code, authorship }) => ToolOutput { exit_code, ..ToolOutput::of(text) }
            .attributed(authorship, Phrase::CauseNodeFile.to_store(&[&node])),
        None => ToolOutput::failure(format!(
            "Outcome unknown: {node} dropped out while this ran. It was not run again; check before you repeat it."
        )),
    };
    Ok(output.in_own_words())
}
