//! What the model is told would work instead of a refused call, so that it can tell the person.

use crate::context::TurnContext;
use circlet_core::circle::Circle;
use circlet_core::phrases::{self, Language};
use circlet_core::rule::Rule;

/// For a call that names a list that is not there. Empty, or beginning with a space.
pub(super) fn without_a_list(refusal: &str, tool: &str) -> &'static str {
    match refusal.contains("there is no list") {
        true if tool == "list_add" => " list_create makes it; then add the entry again.",
        true => " list_show without a name gives all names.",
        false => "",
    }
}

/// Empty, or beginning with a space.
pub(super) fn after_refusal(rule: Rule, tool: &str, context: &TurnContext) -> String {
    let remedy = phrases::remedy(rule, Language::English);
    if remedy.is_empty() || context.session.is_some() {
        return String::new();
    }
    let row = context.policy.row(context.labels.circle());
    let listed = |what: &str, entries: &[String]| match entries {
        [] => String::new(),
        _ => format!(" This circle may {what}: {}.", entries.join(", ").replace("{inbox}", "the chat's own inbox")),
    };
    let rights = match tool {
        _ if rule != Rule::OutsideRow => String::new(),
        _ if !row.has_tool(tool) => listed("use", &row.tools),
        "send_message" | "remind" | "poll" | "list_create" | "memory_publish" if row.sends_messages() => listed(
            "write to its own groups and to people of",
            &row.write_to.iter().map(Circle::to_string).collect::<Vec<_>>(),
        ),
        "send_message" | "remind" | "poll" | "list_create" | "memory_publish" => String::new(),
        "bash" => listed("run", &row.commands),
        "write" | "edit" => listed("write in", &[&row.write[..], &row.drafts].concat()),
        _ => listed("read", &row.read),
    };
    format!("{rights} What the person can do: {remedy}")
}
