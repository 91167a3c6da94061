//! Released names in `tools::mcp`.

deprecated! {
    "`McpServers`" => pub type Servers = super::McpServers;
    "`ServerReport`" => pub type Report = super::ServerReport;
}
