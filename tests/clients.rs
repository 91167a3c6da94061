//! With other people's clients. `.ci/run` installs them, and then runs these with `--ignored`.

use crate::rig::*;
use std::process::Command;

pub fn run_script(club: &Club, name: &str, variables: &[(&str, &str)]) {
    let mut python = Command::new("python3");
    python
        .arg(format!("{}/tests/clients/{name}", env!("CARGO_MANIFEST_DIR")))
        .env("PYTHONDONTWRITEBYTECODE", "1")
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
