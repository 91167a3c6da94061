//! Where a request is marked for a cache that writes only at marks.

use circlet_core::message::Message;
use serde_json::{Value, json};

/// From each mark, the service looks this many blocks back for an entry.
const LOOK_BACK: usize = 20;

pub(crate) fn mark() -> Value {
    json!({"type": "ephemeral"})
}

/// How many of the messages the next turn will repeat. The latest request is not among them: it comes with the clock
/// and with what was recalled for it.
pub(crate) fn repeated(messages: &[Message]) -> usize {
    messages.iter().rposition(|message| matches!(message, Message::User { .. })).unwrap_or(0)
}

/// Marks the end of the `repeated` blocks for the next turn, and the very end for this turn's next step. A third mark
/// reaches back to the last turn's entry when much has been said since. The system message takes the fourth and last.
pub(crate) fn mark_blocks(mut blocks: Vec<&mut Value>, repeated: usize) {
    for end in [repeated.saturating_sub(LOOK_BACK), repeated, blocks.len()] {
        let takes_a_mark = |block: &&mut &mut Value| {
            !block["type"].as_str().is_some_and(|kind| kind.ends_with("thinking")) && block["text"] != ""
        };
        if let Some(block) = blocks[..end].iter_mut().rfind(takes_a_mark) {
            block["cache_control"] = mark();
        }
    }
}
