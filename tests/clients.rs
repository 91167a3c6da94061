//! With other people's clients. `.ci/run` installs them, and then runs these with `--ignored`.

use crate::rig::*;
use std::process::Command;
use std::sync::Arc;

fn run_script(club: &Club, name: &str, variables: &[(&str, &str)]) {
    let mut python = Command::new("python3");
    python
        .arg(format!("{}/tests/clients/{name}", env!("CARGO_MANIFEST_DIR")))
        .env("URL", &club.url)
        .env("CIRCLET", &club.binary)
        .env("CIRCLET_HOME", club.home(""));
    assert!(python.envs(variables.iter().copied()).status().unwrap().success());
}

#[test]
#[ignore = "needs the Python packages mcp and openai"]
fn the_official_python_clients_work() {
    let club = Club::start("", "");
    club.put("docs/a.md", "shared");
    run_script(&club, "official.py", &[("CIRCLET_TOKEN", &club.token("python", "insiders"))]);
}

#[test]
#[ignore = "needs Node 22"]
fn the_mcp_conformance_suite_passes_in_both_eras() {
    let club = Club::start("", "circle.insiders.messages_per_minute = 1000");
    let server = club.url.clone();
    let bearer = format!("Bearer {}", club.token("suite", "insiders"));
    // The suite cannot send a token, so a proxy adds one and leaves all else alone.
    let proxy = Service::start(move |asked| {
        let headers = asked.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap_or_default()));
        let headers: Vec<_> =
            headers.filter(|(name, _)| *name != "transfer-encoding").chain([("authorization", &*bearer)]).collect();
        let got = request(
            &asked.method,
            &format!("{server}{}", asked.path),
            &headers,
            String::from_utf8_lossy(&asked.body).into(),
        );
        Answer::new(got.status, got.header("content-type"), got.text.clone())
    });
    let shared = ["tools-list", "dns-rebinding-protection", "server-sse-multiple-streams"];
    for (era, own) in [
        ("2025-11-25", ["server-initialize", "ping", "server-session-lifecycle"]),
        ("2026-07-28", ["http-header-validation", "server-stateless", "caching"]),
    ] {
        let excused = format!("{}/tests/clients/conformance-{era}.yml", env!("CARGO_MANIFEST_DIR"));
        for scenario in shared.into_iter().chain(own) {
            let mut suite = Command::new("npx");
            suite.args([
                "--yes",
                "@modelcontextprotocol/conformance@0.2.0-alpha.12",
                "server",
                "--url",
                &format!("{}/mcp", proxy.url),
            ]);
            let output = suite
                .args(["--scenario", scenario, "--spec-version", era, "--expected-failures", &excused])
                .current_dir(club.root.path())
                .output()
                .unwrap();
            let report = String::from_utf8_lossy(&output.stdout);
            assert!(
                output.status.success() && report.contains("Passed:"),
                "{scenario} in {era}:\n{report}{}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
    }
}

/// The model's side of what `browser.py` types.
fn answer_the_browser(seen: &Seen) -> Option<Reply> {
    const ROTA: &str =
        "This is the weekend's rota:\n\n| Day | Duty |\n|-|-|\n| **Saturday** | The launch |\n| **Sunday** | The bar |";
    let last = seen.messages().last()?;
    // A message that got no answer is joined to the next, which begins with the clock.
    let text = last["content"].as_str()?.rsplit("\n\n[").next()?;
    let hang = || {
        pause(20_000);
        true
    };
    Some(match text {
        _ if text.contains("weekend?") => read("docs/rota.md"),
        _ if text.contains("Saturday: the launch") => Reply::Text(ROTA.into()),
        _ if text.contains("Publish") => bash("cp docs/rota.md sites/rota.md"),
        _ if text.contains("Attached: ") => read(text.split("Attached: ").nth(1)?.split(']').next()?),
        _ if text.contains("endless") => Reply::Halting("Once upon a time ".into(), String::new(), Arc::new(hang)),
        _ if last["role"] == "tool" => Reply::Text(format!("The tool says: {text}")),
        _ => Reply::Text("noted".into()),
    })
}

#[test]
#[ignore = "needs Chromium and the Python package playwright"]
fn the_portal_works_in_a_browser() {
    let club = Club::start("model.prices = { input = 3, output = 15 }", "");
    club.put("docs/rota.md", "Saturday: the launch. Sunday: the bar.");
    club.say(STRANGER, club.telegram.set_members(-5, &[OWNER, STRANGER]), "when is the regatta?", &[bash("id")]);
    club.ask(INSIDER, &[call("remind", json!({"text": "Book the hall for the spring meeting", "cron": "0 9 * * 5"}))]);
    club.model.intercept(answer_the_browser);
    let links = [("owner", "owner"), ("secretary", "board")].map(|(name, circle)| {
        club.run(&["trust", "set", &format!("portal:{name}"), circle]);
        club.run(&["portal", "link", &format!("portal:{name}")])
    });
    run_script(&club, "browser.py", &[("OWNER_LINK", &links[0]), ("BOARD_LINK", &links[1])]);
    assert_eq!(club.read("sites/rota.md"), club.read("docs/rota.md"));
}
