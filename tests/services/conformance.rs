//! The client scenarios of the MCP conformance suite, in which the test plays the person and the model.

use super::*;
use std::process::{Command, Stdio};

/// The suite starts this as its client. It hands the server's address to the test, and waits for that to end.
const CLIENT: &str = r#"echo "$1 ${MCP_CONFORMANCE_CONTEXT:-null}" > part; mv part given
for _ in $(seq 1200); do [ -e done ] || sleep 0.1; done"#;

const IN_BOTH_ERAS: &str = "tools_call auth/metadata-default auth/metadata-var1 auth/metadata-var2 auth/metadata-var3 \
    auth/basic-cimd auth/scope-from-www-authenticate auth/scope-from-scopes-supported auth/scope-omitted-when-undefined \
    auth/scope-step-up auth/scope-retry-limit auth/token-endpoint-auth-basic auth/token-endpoint-auth-post \
    auth/token-endpoint-auth-none auth/pre-registration";
const BY_ERA: [(&str, &str); 5] = [
    ("2025-03-26", "auth/2025-03-26-oauth-metadata-backcompat auth/2025-03-26-oauth-endpoint-fallback"),
    ("2025-11-25", "initialize sse-retry"),
    ("2025-11-25", IN_BOTH_ERAS),
    ("2026-07-28", IN_BOTH_ERAS),
    (
        "2026-07-28",
        "request-metadata json-schema-ref-no-deref http-invalid-tool-headers sep-2322-client-request-state \
         auth/resource-mismatch auth/offline-access-scope auth/offline-access-not-supported \
         auth/authorization-server-migration auth/iss-supported auth/iss-not-advertised auth/iss-supported-missing \
         auth/iss-wrong-issuer auth/iss-unexpected auth/iss-normalized auth/metadata-issuer-mismatch",
    ),
];

/// Calls each of the server's tools, and agrees to what it asks. Returns whether a call wanted a new login.
fn call_all(club: &Club) -> bool {
    let seen = club.model.seen_for(&club.ask(OWNER, &[]).key).remove(0);
    let mut wants_login = false;
    for tool in seen.tools().into_iter().filter(|tool| tool.starts_with("suite__")) {
        let mut known = club.telegram.to(OWNER).len();
        let talk = club.send(OWNER, &[call(tool, json!({"a": 1, "b": 2, "region": "north"}))]);
        wait_until("the answer", || {
            for sent in club.telegram.to(OWNER).split_off(known) {
                known += 1;
                if sent.text.contains("/answer") {
                    club.telegram.post(OWNER, OWNER, json!({"text": "/answer yes"}));
                }
            }
            club.telegram.find(OWNER, &format!("did {}", talk.key)).is_some()
        });
        wants_login |= talk.results()[0].contains("/login");
    }
    wants_login
}

fn play(scenario: &str, url: &str, context: &Value) {
    let has_login = scenario.starts_with("auth/");
    let mut config = format!("[mcp.suite]\nurl = '{url}'\ntrusted = true\noauth = {has_login}\n");
    if let Some(id) = context["client_id"].as_str() {
        config += &format!("client_id = '{id}'\nclient_secret_env = 'SUITE_SECRET'");
    } else if scenario == "auth/basic-cimd" {
        config += "client_id = 'https://conformance-test.local/client-metadata.json'";
    }
    let mut club = Club::prepare(&config, "");
    club.set_env("SUITE_SECRET", context["client_secret"].as_str().unwrap_or_default());
    club.run(&["trust", "set", &format!("tg:{OWNER}"), "owner"]);
    club.serve();
    if !has_login {
        // Some scenarios offer no tool to wait for.
        pause(1500);
        call_all(&club);
        return;
    }
    for _ in 0..2 {
        let told = log_in(&club, OWNER, "suite", "");
        if !call_all(&club) && !told.contains("not connected") && !scenario.ends_with("migration") {
            return;
        }
    }
}

#[test]
#[ignore = "needs Node 22"]
fn the_client_scenarios_pass() {
    let mut failures = Vec::new();
    for (era, scenario) in BY_ERA.iter().flat_map(|(era, all)| all.split_whitespace().map(move |one| (era, one))) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("client"), CLIENT).unwrap();
        let suite = Command::new("npx")
            .args(["--yes", "@modelcontextprotocol/conformance@0.2.0-alpha.12", "client", "--command", "sh client"])
            .args(["--scenario", scenario, "--spec-version", era, "--timeout", "120000"])
            .current_dir(folder.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let given = wait_for(scenario, || std::fs::read_to_string(folder.path().join("given")).ok());
        let (url, context) = given.split_once(' ').unwrap();
        play(scenario, url, &serde_json::from_str(context).unwrap());
        std::fs::write(folder.path().join("done"), "").unwrap();
        let output = suite.wait_with_output().unwrap();
        let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !output.status.success() || !report.contains("Passed:") {
            let lines = report.lines().filter(|line| line.contains("FAILURE") || line.contains("WARNING"));
            failures.push(format!("{scenario} in {era}:\n{}", lines.collect::<Vec<_>>().join("\n")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
