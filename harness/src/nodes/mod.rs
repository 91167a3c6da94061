//! The server's side of nodes: other machines that dial in, and offer commands and files. The node's own side is
//! [`crate::node_work`].

mod links;
mod messages;
mod service;

pub use links::OpenLink;
pub use messages::{BEAT, FromNode, MAX_CALLS, NodeOrder, NodeResult, SILENCE, TOOLS, ToNode};
pub use service::{NodeError, NodeState, NodeStatus, Nodes};
