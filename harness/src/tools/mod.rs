//! The tools. [`Toolbox`] is the only entrance, and it runs nothing without a permit.

pub(crate) mod actions;
pub mod browser;
pub mod builtin;
mod call;
mod files;
pub(crate) mod finder;
mod inner_commands;
mod listing;
pub(crate) mod made_files;
pub mod mcp;
mod memory;
pub(crate) mod node_tools;
mod output;
mod paging;
pub(crate) mod plugin_tools;
mod probe;
mod public;
mod public_address;
mod scheduling;
mod sending;
mod service_json;
mod spec;
#[cfg(test)]
mod tests;
mod tool;
mod toolbox;
pub(crate) mod walk;

pub use crate::confined::MAX_FILE_BYTES;
pub use call::CallContext;
pub(crate) use files::undo;
pub use output::ToolOutput;
pub(crate) use probe::Probe;
pub use spec::{Origin, ToolSpec};
pub use tool::{BuiltinTool, Tool};
pub use toolbox::Toolbox;

#[path = "../compat/tools.rs"]
mod released;
pub use output::Sight;
pub use released::*;
