//! Model services and outside MCP servers, with the habits that real ones have.

mod answers;
mod cache;
mod conformance;
mod logins;
mod network;
mod python_sdk;
mod servers;

use crate::rig::*;

/// A model service that answers each request's body with `respond`, and an installation that uses it.
fn with_service(model: &str, respond: impl Fn(&Value) -> Answer + Send + Sync + 'static) -> (Club, Service) {
    let service =
        Service::start(
            move |asked| if asked.method == "POST" { respond(&asked.json()) } else { Answer::json(404, json!({})) },
        );
    (Club::start(&format!("[model]\nbase_url = '{}/v1'\n{model}", service.url), ""), service)
}

fn bodies(service: &Service) -> Vec<Value> {
    service.asked.lock().iter().filter(|asked| asked.method == "POST").map(Asked::json).collect()
}

fn events(events: impl IntoIterator<Item = Value>) -> Answer {
    Answer::new(
        200,
        "text/event-stream",
        events.into_iter().map(|event| format!("data: {event}\n\n")).collect::<String>(),
    )
}

/// One message of Chat Completions.
fn chunk(delta: Value, finish: &str) -> Answer {
    events([json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})])
}

/// What an MCP server of the older revisions answers. `result_of` is given the parameters of a call.
fn mcp_answer(asked: &Asked, tools: &Value, result_of: impl FnOnce(&Value) -> Value) -> Answer {
    let request = asked.json();
    let (key, value) = match request["method"].as_str() {
        None => return Answer::new(405, "text/plain", ""),
        Some(_) if request["id"].is_null() => return Answer::new(202, "text/plain", ""),
        Some("initialize") => {
            let about = json!({"name": "stand-in", "version": "1"});
            ("result", json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}))
        }
        Some("tools/list") => ("result", json!({"tools": tools})),
        Some("tools/call") => ("result", result_of(&request["params"])),
        Some(_) => ("error", json!({"code": -32601, "message": "no such method"})),
    };
    Answer::json(200, json!({"jsonrpc": "2.0", "id": request["id"], key: value}))
}

/// Waits until the person's turns are offered the tool.
fn wait_for_tool(club: &Club, person: i64, tool: &str) {
    wait_until(tool, || club.model.seen_for(&club.ask(person, &[]).key)[0].tools().contains(&tool));
}

/// Opens the link in `told` as a browser would, with `extra` added to it. Returns the address that it ends at.
fn follow_link(told: &str, extra: &str) -> Option<String> {
    let link = told.rsplit(' ').next().filter(|link| link.starts_with("http"))?.replace("&amp;", "&");
    Some(request("GET", &format!("{link}{extra}"), &[], String::new()).header("location").into())
}

/// Returns what the person is told at the end.
fn log_in(club: &Club, person: i64, server: &str, extra: &str) -> String {
    let told = club.order(person, person, &format!("/login {server}"));
    follow_link(&told, extra).map_or(told, |address| club.order(person, person, &format!("/login {address}")))
}
