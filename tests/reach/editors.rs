//! `circlet acp`.

use crate::clients::run_script;
use crate::rig::*;
use std::sync::Arc;

#[test]
fn a_malformed_message_gets_an_error_and_the_next_is_answered() {
    let club = Club::prepare("", "");
    let ask = |method: &str, params: Value| {
        json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
    };
    let lines = [
        "{".into(),
        "[1]".into(),
        "x".repeat(33 << 20),
        ask("nothing", json!({})),
        ask("session/new", json!({"cwd": "relative"})),
        ask("session/load", json!({"cwd": "/", "sessionId": "none"})),
        ask("session/prompt", json!({"sessionId": "none", "prompt": 7})),
        ask("initialize", json!({"protocolVersion": 2})),
    ];
    let output = String::from_utf8(club.pipe(&["acp"], &lines.join("\n")).stdout).unwrap();
    let answers: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let codes: Vec<_> = answers.iter().filter_map(|answer| answer["error"]["code"].as_i64()).collect();
    assert_eq!(codes, [-32700, -32600, -32600, -32601, -32602, -32602, -32602]);
    assert_eq!(answers[7]["result"]["protocolVersion"], 1);
}

#[test]
#[ignore = "needs the Python packages agent-client-protocol and mcp"]
fn the_official_client_streams_decides_cancels_and_loads() {
    let club = Club::prepare("model.vision = true", "");
    let project = club.root.path().join("project");
    std::fs::create_dir(&project).unwrap();
    let seen = project.join("first-half-seen");
    let edit = call("edit", json!({"path": "a.txt", "old": "oars", "new": "sails"}));
    let steps = vec![write("one.txt", "1"), bash("cp one.txt two.txt")];
    let plans = [
        (
            "stream",
            vec![Reply::Halting("The first half, ".into(), "the second.".into(), Arc::new(move || seen.exists()))],
        ),
        ("edit", vec![write("a.txt", "oars\n"), edit, bash("cat a.txt")]),
        ("denied", vec![write("denied.txt", "x"), read("../home/config.toml")]),
        ("auto", vec![write("auto.txt", "x")]),
        ("plan", steps.clone()),
        ("same plan", steps),
        ("slow", vec![bash("touch begun; sleep 100")]),
        ("server", vec![call("harbour-office__boats", json!({"limit": 1}))]),
    ];
    let keys: Value = plans.into_iter().map(|(name, replies)| (name, club.model.plan(&replies))).collect();
    let variables = [("KEYS", &*keys.to_string()), ("PROJECT", project.to_str().unwrap())];
    run_script(&club, "editor.py", &variables);
    let last = club.model.seen().pop().unwrap();
    assert!(last.has("The first half") && last.has("data:image/png") && last.has("project/a.txt"));
}
