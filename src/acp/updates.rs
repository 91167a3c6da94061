//! Shows a turn in the editor as it goes.

use super::rpc::Editor;
use circlet_core::phrases::{self, Language};
use circlet_core::{mask, text};
use circlet_harness::confirmer::FileChange;
use circlet_harness::progress::Progress;
use circlet_harness::random;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;

pub struct SessionView {
    pub editor: Arc<Editor>,
    pub session: String,
    shown: Mutex<Shown>,
}

#[derive(Default)]
struct Shown {
    /// Of the model's present message.
    text: String,
    /// The id of the call that is asked about or running. A turn has one at a time.
    open_call: Option<String>,
}

/// Indented, so that Markdown neither hides nor changes any of it.
pub fn verbatim(text: &str) -> Value {
    let text = format!("    {}", text.trim_end().replace('\n', "\n    "));
    json!({"type": "content", "content": {"type": "text", "text": text}})
}

pub fn diff_content(path: &Path, FileChange { before, after }: &FileChange) -> Value {
    let before = (!before.is_empty()).then(|| mask::single_words(before));
    json!({"type": "diff", "path": path.to_string_lossy(), "oldText": before, "newText": mask::single_words(after)})
}

/// It chooses the editor's icon, and no right depends on it.
fn kind_of(tool: &str) -> &'static str {
    match tool {
        "read" => "read",
        "write" | "edit" => "edit",
        "bash" => "execute",
        "grep" | "glob" | "kb_search" | "memory_search" | "web_search" => "search",
        "web_fetch" | "browser" | "research" => "fetch",
        _ => "other",
    }
}

impl SessionView {
    pub fn new(editor: Arc<Editor>, session: String) -> Self {
        Self { editor, session, shown: Mutex::default() }
    }

    fn update(&self, kind: &str, mut fields: Value) {
        fields["sessionUpdate"] = kind.into();
        self.editor.notify("session/update", json!({"sessionId": self.session, "update": fields}));
    }

    pub fn chunk(&self, kind: &str, text: &str) {
        self.update(kind, json!({"content": {"type": "text", "text": text}}));
    }

    /// Returns the call as the editor has been told of it.
    pub fn open_call(&self, tool: &str, about: &str, status: &str, content: Vec<Value>) -> Value {
        let id = random::hex(6);
        *self.shown.lock() = Shown { text: String::new(), open_call: Some(id.clone()) };
        let title = text::reveal(format!("{tool} {about}").trim());
        let call =
            json!({"toolCallId": id, "title": title, "kind": kind_of(tool), "status": status, "content": content});
        self.update("tool_call", call.clone());
        call
    }

    /// Without new content, the call keeps what it shows.
    pub fn close_call(&self, has_failed: bool, content: Vec<Value>) {
        let Some(id) = self.shown.lock().open_call.take() else { return };
        let mut fields = json!({"toolCallId": id, "status": if has_failed { "failed" } else { "completed" }});
        if !content.is_empty() {
            fields["content"] = content.into();
        }
        self.update("tool_call_update", fields);
    }

    pub fn show(&self, progress: Progress) {
        let open_call = self.shown.lock().open_call.clone();
        match progress {
            Progress::Text(whole) => self.extend(whole),
            Progress::Tool { tool, about } => match open_call {
                Some(id) => self.update("tool_call_update", json!({"toolCallId": id, "status": "in_progress"})),
                None => drop(self.open_call(&tool, &about, "in_progress", Vec::new())),
            },
            Progress::Returned { text, has_failed, change } => {
                let diff = change.filter(|_| !has_failed).map(|(path, change)| diff_content(&path, &change));
                self.close_call(has_failed, vec![diff.unwrap_or_else(|| verbatim(&text))]);
            }
            Progress::Refused { tool, rule } => {
                if open_call.is_none() {
                    self.open_call(&tool, "", "pending", Vec::new());
                }
                let why = format!("Refused: {}", phrases::explain(rule, Language::English));
                self.close_call(true, vec![verbatim(&why)]);
            }
            Progress::Compacted { before, after } => {
                self.chunk("agent_thought_chunk", &format!("Compacted from about {before} to {after} tokens.\n"))
            }
            Progress::Note(note) => self.chunk("agent_thought_chunk", &format!("{note}\n")),
            Progress::Started(_) | Progress::Ended(_) => {}
        }
    }

    /// Sends what is new in the model's message.
    pub fn extend(&self, whole: String) {
        let sent = std::mem::replace(&mut self.shown.lock().text, whole.clone());
        match whole.strip_prefix(&sent) {
            Some("") => {}
            Some(added) => self.chunk("agent_message_chunk", added),
            None => self.chunk("agent_message_chunk", &format!("\n\n{whole}")),
        }
    }
}
