//! The demo model's prompt. It calls tools only when there are few, each on one line and each with an example.

use crate::request::ModelRequest;
use circlet_core::message::{Call, Message};
use serde_json::json;

pub const END: &str = "<|im_end|>";

pub struct Example {
    pub tool: &'static str,
    request: &'static str,
    arguments: &'static str,
    result: &'static str,
    answer: &'static str,
}

pub const EXAMPLES: &[Example] = &[
    Example {
        tool: "read",
        request: "what is in plan.md?",
        arguments: r#"{"path": "plan.md"}"#,
        result: "Meet on Friday.",
        answer: "It says: Meet on Friday.",
    },
    Example {
        tool: "remind",
        request: "remind me to stretch in 10 minutes",
        arguments: r#"{"text": "stretch", "in_seconds": 600}"#,
        result: "Set.",
        answer: "I will remind you.",
    },
    Example {
        tool: "write",
        request: "write buy milk into todo.txt",
        arguments: r#"{"path": "todo.txt", "content": "buy milk"}"#,
        result: "Wrote todo.txt.",
        answer: "I wrote it into todo.txt.",
    },
];

fn turn(role: &str, text: &str) -> String {
    // People's text must not pass for the end of a message.
    format!("<|im_start|>{role}\n{}{END}\n", text.replace("<|", "< |"))
}

fn call(tool: &str, arguments: &str) -> String {
    format!(r#"<tool_call>[{{"name": {}, "arguments": {arguments}}}]</tool_call>"#, json!(tool))
}

fn result(text: &str) -> String {
    turn("user", &format!("Tool result: {text}\nTell me the outcome in plain words."))
}

/// The prompt in two parts: the front that stays the same from turn to turn, and the conversation.
pub fn render(request: &ModelRequest) -> (String, String) {
    let mut system = request.system.to_owned();
    if !request.tools.is_empty() {
        system += "\n\nTools:\n";
        for spec in request.tools {
            let names = spec.schema["properties"]
                .as_object()
                .into_iter()
                .flat_map(|properties| properties.keys().map(String::as_str));
            let purpose = spec.description.split(". ").next().unwrap_or_default();
            system += &format!("- {}({}): {purpose}\n", spec.name, names.collect::<Vec<_>>().join(", "));
        }
        system += &format!("When a tool is needed, answer only {}", call("NAME", "{...}"));
    }
    let mut front = turn("system", &system);
    let examples: Vec<_> =
        EXAMPLES.iter().filter(|example| request.tools.iter().any(|spec| spec.name == example.tool)).collect();
    if !examples.is_empty() {
        front += &(turn("user", "hi") + &turn("assistant", "Hello! How can I help?"));
        for example in examples {
            front += &(turn("user", example.request) + &turn("assistant", &call(example.tool, example.arguments)));
            front += &(result(example.result) + &turn("assistant", example.answer));
        }
        front += &(turn("user", "what is the capital of Italy?") + &turn("assistant", "Rome."));
    }
    let written = |made: &Call| call(&made.tool, &made.object().to_string());
    let rest = request.messages.iter().map(|message| match message {
        Message::User { text, .. } => turn("user", text),
        Message::Assistant { text, calls, .. } => {
            turn("assistant", &(text.clone() + &calls.iter().map(written).collect::<String>()))
        }
        Message::Tool { text, .. } => result(text),
    });
    (front, rest.chain(["<|im_start|>assistant\n".into()]).collect())
}
