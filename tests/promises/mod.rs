//! The two promises at their edges, each refusal beside its allowed twin.

mod readers;
mod rights;
mod ways_in;
mod ways_out;

use crate::rig::*;

const LOCAL_WEB: &str = "web.allow_private = ['127.0.0.1']";

fn touch() -> Reply {
    bash("touch mark")
}

/// Whether [`touch`] has run since this was last asked.
fn was_touched(club: &Club) -> bool {
    std::fs::remove_file(club.file("mark")).is_ok()
}

/// Whether the owner's shell runs unasked after these calls, in a new conversation.
fn acts_after(club: &Club, calls: &[Reply]) -> bool {
    club.order(OWNER, OWNER, "/new");
    club.say(OWNER, OWNER, "please do", &[calls, &[touch()]].concat());
    was_touched(club)
}

fn forwarded() -> Value {
    json!({"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}})
}

/// Says a new secret in a chat, and returns it.
fn tell(club: &Club, person: i64, chat: i64) -> String {
    let secret = word();
    club.say(person, chat, &format!("the lighthouse plan is {secret}"), &[]);
    secret
}

fn search() -> Reply {
    call("memory_search", json!({"query": "lighthouse plan", "limit": 30}))
}

/// An untrusted MCP server over HTTP, whose one tool has the description that `described` returns.
fn wiki(described: impl Fn() -> String + Send + Sync + 'static) -> Service {
    Service::start(move |asked| {
        let request = asked.json();
        let schema = json!({"type": "object", "properties": {"query": {"type": "string"}}});
        let result = match request["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "wiki", "version": "1"},
            }),
            Some("tools/list") => {
                json!({"tools": [{"name": "find", "description": described(), "inputSchema": schema}]})
            }
            Some("tools/call") => {
                json!({"content": [{"type": "text", "text": format!("no {}", request["params"]["arguments"]["query"])}]})
            }
            Some(_) => return Answer::new(202, "text/plain", ""),
            None => return Answer::new(405, "text/plain", ""),
        };
        Answer::json(200, json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    })
}

fn is_offered(club: &Club, tool: &str) -> bool {
    let talk = club.ask(OWNER, &[]);
    club.model.seen_for(&talk.key)[0].tools().contains(&tool)
}
