//! The built-in tools, one in each file.

mod bash;
mod cve_lookup;
mod edit;
mod glob;
mod grep;
mod history;
mod kb_search;
mod list;
mod memory_save;
mod memory_search;
mod portal_announce;
mod portal_members;
mod portal_notices;
mod read;
mod remind;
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

pub(crate) use list::could_exist;
pub use list::{spec, specs};

pub(crate) fn saves_a_note(tool: &str) -> bool {
    tool == <memory_save::MemorySave as super::Tool>::NAME
}
