//! What a server and a node say to each other, as JSON.

use circlet_core::authorship::Authorship;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::time::Duration;

/// The built-in tools that a node offers.
pub const TOOLS: [&str; 6] = ["bash", "read", "grep", "glob", "write", "edit"];
/// How many calls a node runs at once.
pub const MAX_CALLS: usize = 16;
/// How often the server asks for a sign of life.
pub const BEAT: Duration = Duration::from_secs(10);
/// After this long without a word, either side takes the link for lost.
pub const SILENCE: Duration = Duration::from_secs(40);

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ToNode {
    Beat,
    Run { id: String, order: NodeOrder },
    Stop { id: String },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FromNode {
    Beat,
    Ran { id: String, result: NodeResult },
}

/// A call that the server's guard has permitted. It has no way to ask for more than the node's own policy allows.
#[derive(Debug, Serialize, Deserialize)]
pub struct NodeOrder {
    pub tool: String,
    pub args: Value,
    pub is_read_only: bool,
    pub is_offline: bool,
    /// Whose words the arguments are. The files that it changes keep them.
    pub authorship: Authorship,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NodeResult {
    pub text: String,
    pub exit_code: i32,
    pub authorship: Authorship,
}
