//! The built-in tools, one in each file.

mod bash;
mod browser;
mod cve_lookup;
mod edit;
mod find_tools;
mod glob;
mod grep;
mod history;
mod kb_search;
mod list_add;
mod list_change;
mod list_create;
mod list_show;
mod memory_publish;
mod memory_save;
mod memory_search;
mod poll;
mod portal_announce;
mod portal_members;
mod portal_notices;
mod read;
mod registry;
mod remind;
mod research;
mod send_file;
mod send_message;
mod skill;
mod skill_propose;
mod task_cancel;
mod task_create;
mod task_list;
mod web_fetch;
mod web_search;
mod write;

use circlet_core::identity::Identity;
use circlet_core::message::Call;
pub(crate) use registry::could_exist;
pub use registry::{spec, specs};

pub(crate) fn saves_a_note(tool: &str) -> bool {
    tool == <memory_save::MemorySave as super::Tool>::NAME
}

/// The call that sends a message, for when code makes it.
pub(crate) fn message_call(to: &Identity, text: &str) -> Call {
    Call::new(<send_message::SendMessage as super::Tool>::NAME, &serde_json::json!({"to": to, "text": text}))
}
