//! Reads a server's list of tools, as loosely as servers write it.

use crate::config::McpConfig;
use crate::tools::spec::{Origin, ToolSpec};
use anyhow::{Context, Result};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, ToolLabels};
use circlet_core::text;
use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, ProtocolVersion};
use rmcp::service::{Peer, RoleClient};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;

const MAX_TOOLS: usize = 1000;
const MAX_PAGES: usize = 100;
const MAX_NAME_BYTES: usize = 64;

pub(super) fn is_modern(peer: &Peer<RoleClient>) -> bool {
    peer.peer_info().is_some_and(|info| info.protocol_version >= ProtocolVersion::V_2026_07_28)
}

/// In the order of their names. The list is read as plain JSON, so that one odd tool does not lose the others.
pub(super) async fn tools_of(peer: &Peer<RoleClient>, server: &str, config: &McpConfig) -> Result<Vec<Arc<ToolSpec>>> {
    let (mut specs, mut cursor) = (BTreeMap::new(), None);
    for _ in 0..MAX_PAGES {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let page = serde_json::to_value(peer.send_request(ClientRequest::ListToolsRequest(request)).await?)?;
        let tools = page["tools"].as_array().context("its answer holds no list of tools")?;
        let more = tools.iter().filter_map(|tool| spec(server, config, tool)).take(MAX_TOOLS - specs.len());
        specs.extend(more.map(|spec| (spec.name.clone(), spec)));
        cursor = page["nextCursor"].as_str().map(String::from);
        if cursor.is_none() {
            break;
        }
    }
    Ok(specs.into_values().collect())
}

fn spec(server: &str, config: &McpConfig, tool: &Value) -> Option<Arc<ToolSpec>> {
    let own_name = tool["name"].as_str()?;
    let name = portable_name(server, own_name);
    // What a server says of its own tools is only a claim.
    let is_read_only =
        config.read_only.iter().any(|pattern| text::fits(pattern, own_name) || text::fits(pattern, &name));
    let mut schema = tool["inputSchema"].as_object().cloned().unwrap_or_default();
    schema.entry("type").or_insert("object".into());
    schema.entry("properties").or_insert(json!({}));
    let description = text::excerpt(tool["description"].as_str().unwrap_or(own_name), 1000);
    let origin = Origin::Mcp { server: server.into(), tool: own_name.into() };
    let effect = if is_read_only { Effect::Read } else { Effect::Act };
    let (argument_readers, result_authors) = match config.trusted {
        true => (ArgumentReaders::Service, ResultAuthors::Trusted),
        false => (ArgumentReaders::Anyone, ResultAuthors::Strangers),
    };
    Some(ToolSpec::new(
        name,
        description,
        schema.into(),
        ToolLabels { effect, argument_readers, result_authors },
        origin,
    ))
}

/// A name that every provider accepts. One that had to be changed ends in a hash, so that two cannot collide.
fn portable_name(server: &str, tool: &str) -> String {
    let whole = format!("{server}__{tool}");
    let plain = whole.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
    if plain == whole && plain.len() <= MAX_NAME_BYTES {
        return plain;
    }
    format!("{}_{}", &plain[..plain.len().min(MAX_NAME_BYTES - 7)], &text::sha256(whole)[..6])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_portable_and_stay_apart() {
        let names = ["a_b", "a.b", "a/b", &"я".repeat(100)].map(|tool| portable_name("club", tool));
        assert_eq!(names[0], "club__a_b");
        assert!(
            names[1].starts_with("club__a_b_") && names[1] != names[2] && names[3].len() == 64 && names[3].is_ascii()
        );
    }
}
