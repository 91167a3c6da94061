//! The list of built-in tools.

use super::bash::Bash;
use super::browser::UseBrowser;
use super::cve_lookup::CveLookup;
use super::edit::EditFile;
use super::find_tools::FindTools;
use super::glob::Glob;
use super::grep::Grep;
use super::history::History;
use super::kb_search::KbSearch;
use super::list_add::ListAdd;
use super::list_change::ListChange;
use super::list_create::ListCreate;
use super::list_show::ListShow;
use super::memory_publish::MemoryPublish;
use super::memory_save::MemorySave;
use super::memory_search::MemorySearch;
use super::poll::Poll;
use super::portal_announce::PortalAnnounce;
use super::portal_members::PortalMembers;
use super::portal_notices::PortalNotices;
use super::read::ReadFile;
use super::remind::Remind;
use super::research::Research;
use super::send_file::SendFile;
use super::send_message::SendMessage;
use super::skill::LoadSkill;
use super::skill_propose::ProposeSkill;
use super::task_cancel::TaskCancel;
use super::task_create::TaskCreate;
use super::task_list::TaskList;
use super::web_fetch::WebFetch;
use super::web_search::WebSearch;
use super::write::WriteFile;
use crate::tools::spec::{Origin, ToolSpec};
use crate::tools::tool::BuiltinTool;
use std::sync::{Arc, LazyLock};

/// In the order in which a model is shown them.
static BUILTINS: &[BuiltinTool] = &[
    BuiltinTool::of::<ReadFile>(),
    BuiltinTool::of::<Grep>(),
    BuiltinTool::of::<Glob>(),
    BuiltinTool::of::<WriteFile>(),
    BuiltinTool::of::<EditFile>(),
    BuiltinTool::of::<Bash>(),
    BuiltinTool::of::<MemorySearch>(),
    BuiltinTool::of::<MemorySave>(),
    BuiltinTool::of::<MemoryPublish>(),
    BuiltinTool::of::<History>(),
    BuiltinTool::of::<KbSearch>(),
    BuiltinTool::of::<WebSearch>(),
    BuiltinTool::of::<WebFetch>(),
    BuiltinTool::of::<Research>(),
    BuiltinTool::of::<UseBrowser>(),
    BuiltinTool::of::<CveLookup>(),
    BuiltinTool::of::<Remind>(),
    BuiltinTool::of::<TaskCreate>(),
    BuiltinTool::of::<TaskList>(),
    BuiltinTool::of::<TaskCancel>(),
    BuiltinTool::of::<SendFile>(),
    BuiltinTool::of::<SendMessage>(),
    BuiltinTool::of::<ListShow>(),
    BuiltinTool::of::<ListAdd>(),
    BuiltinTool::of::<ListChange>(),
    BuiltinTool::of::<ListCreate>(),
    BuiltinTool::of::<Poll>(),
    BuiltinTool::of::<PortalMembers>(),
    BuiltinTool::of::<PortalNotices>(),
    BuiltinTool::of::<PortalAnnounce>(),
    BuiltinTool::of::<LoadSkill>(),
    BuiltinTool::of::<ProposeSkill>(),
    BuiltinTool::of::<FindTools>(),
];

static SPECS: LazyLock<Vec<Arc<ToolSpec>>> = LazyLock::new(|| {
    let spec = |tool: &'static BuiltinTool| {
        ToolSpec::new(tool.name.into(), tool.description.into(), (tool.schema)(), tool.labels, Origin::Builtin(tool))
    };
    BUILTINS.iter().map(spec).collect()
});

pub fn specs() -> &'static [Arc<ToolSpec>] {
    &SPECS
}

pub fn spec(name: &str) -> Option<Arc<ToolSpec>> {
    SPECS.iter().find(|spec| spec.name == name).cloned()
}

/// Whether a name or pattern could mean a tool. Actions and outside servers come and go, so any of theirs could.
pub(crate) fn could_exist(pattern: &str) -> bool {
    let pattern = pattern.trim().to_lowercase();
    pattern.contains('*')
        || pattern.contains("__")
        || pattern.starts_with("action_")
        || BUILTINS.iter().any(|tool| tool.name == pattern)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    /// One line for each tool: its name, and the type of each argument, with `?` after an optional one.
    const RELEASED: &str = include_str!("../../../../tests/fixtures/released-tools.jsonl");

    #[test]
    fn every_released_tool_still_takes_its_arguments_and_needs_no_other() {
        for line in RELEASED.lines() {
            let (tool, arguments): (String, BTreeMap<String, String>) = serde_json::from_str(line).unwrap();
            let schema = &spec(&tool).unwrap().schema;
            for (name, kind) in &arguments {
                assert_eq!(schema["properties"][name]["type"], kind.trim_end_matches('?'), "{tool}.{name}");
            }
            for name in schema["required"].as_array().unwrap() {
                assert!(!arguments[name.as_str().unwrap()].ends_with('?'), "{tool}.{name}");
            }
        }
    }
}
