//! Describes the outside MCP servers, for `mcp list` and the terminal's `/mcp`.

use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_harness::engine::Engine;
use circlet_harness::tools::mcp::ServerReport;

pub fn users(engine: &Engine, tool: &str) -> Vec<Circle> {
    Circle::ALL.into_iter().filter(|circle| engine.policy().row(*circle).has_tool(tool)).collect()
}

pub fn server_lines(engine: &Engine) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for ServerReport { name, state, tools } in engine.mcp.reports() {
        lines.push(format!("{name}: {state}"));
        for spec in tools {
            let circles: Vec<_> = users(engine, &spec.name).into_iter().map(Circle::name).collect();
            lines.push(format!("  {} ({}): {}", spec.name, spec.labels.effect, circles.join(", ")));
        }
        for (tool, shown) in engine.mcp.withheld(&name)? {
            lines.push(format!("  {tool} is withheld until `circlet trust accept {name}`. It now says: {shown}"));
        }
    }
    if lines.is_empty() {
        lines.push("No outside servers: add one as [mcp.NAME] in config.toml.".into());
    }
    Ok(lines)
}
