//! Outside MCP servers, from the config and from plugins.

mod calling;
mod event_stream;
mod form;
mod link;
mod listing;
mod logins;
mod pins;
mod questions;
mod results;
mod servers;
mod transport;
mod vault;

pub use logins::CALLBACK_PATH;
pub(crate) use logins::open_to;
pub use servers::{McpServers, ServerReport};

#[path = "../../compat/mcp.rs"]
mod released;
pub use released::*;
