//! The terminal agent, on a pseudo-terminal and without one. Commands that name hosts are only parsed, or name a
//! program that does not exist.

use crate::rig::*;
use parking_lot::Mutex;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::Arc;

struct Screen {
    keys: File,
    unread: Arc<Mutex<Vec<u8>>>,
    child: Child,
}

impl Screen {
    fn open(club: &Club) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap();
        let side = || {
            File::from(
                rustix::fs::open(
                    &name,
                    rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC,
                    rustix::fs::Mode::empty(),
                )
                .unwrap(),
            )
        };
        let mut command = Command::new("setsid");
        command
            .arg("--ctty")
            .arg(&club.binary)
            .env_clear()
            .envs(club.env.clone())
            .env("TERM", "xterm")
            .current_dir(club.root.path().join("user"));
        let child = command.stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
        let keys = File::from(master);
        let unread = Arc::<Mutex<Vec<u8>>>::default();
        let mut screen = keys.try_clone().unwrap();
        let shown = unread.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer) {
                shown.lock().extend(&buffer[..count]);
            }
        });
        Self { keys, unread, child }
    }

    /// Waits for `text`, then types. Returns what was shown before it.
    #[track_caller]
    fn after(&mut self, text: &str, keys: &str) -> String {
        let at = wait_for(text, || self.unread.lock().windows(text.len()).position(|window| window == text.as_bytes()));
        let before = String::from_utf8_lossy(self.unread.lock().drain(..at + text.len()).as_slice()).into_owned();
        self.keys.write_all(keys.as_bytes()).unwrap();
        before
    }

    fn request(&mut self, key: &str) {
        self.after("› ", &format!("do {key}\r"));
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
        if std::thread::panicking() {
            eprintln!("the screen: {}", String::from_utf8_lossy(&self.unread.lock()));
        }
    }
}

fn project_has(club: &Club, name: &str) -> bool {
    club.root.path().join("user").join(name).exists()
}

#[test]
fn an_edit_is_shown_as_a_diff_and_ctrl_c_stops_only_the_turn() {
    let club = Club::prepare("", "");
    let mut screen = Screen::open(&club);
    screen.request(&club.model.plan(&[
        write("yes.txt", "new line\n"),
        write("no.txt", "x"),
        bash("touch began; sleep 600"),
    ]));
    assert!(screen.after("[y/N] ", "y\r").contains("\u{1b}[32m+new line"));
    screen.after("no.txt", "");
    screen.after("[y/N] ", "n\r");
    screen.after("touch began", "");
    screen.after("[y/N] ", "y\r");
    wait_until("the command", || project_has(&club, "began"));
    screen.keys.write_all(b"\x03").unwrap();
    screen.after("was stopped", "");
    screen.after("› ", "/mode yolo\r");
    screen.after("--yolo", "");
    screen.after("› ", "/exit\r");
    assert!(screen.child.wait().unwrap().success());
    assert_eq!(["yes.txt", "no.txt"].map(|name| project_has(&club, name)), [true, false]);
}

#[test]
fn what_was_typed_ahead_does_not_answer_a_question() {
    let club = Club::prepare("", "");
    let mut screen = Screen::open(&club);
    let keys = Mutex::new(Some(screen.keys.try_clone().unwrap()));
    club.model.intercept(move |_| {
        keys.lock().take()?.write_all(b"y\r").unwrap();
        pause(200);
        None
    });
    let key = club.model.plan(&[bash("touch ran")]);
    screen.request(&key);
    screen.after("[y/N] ", "n\r");
    screen.after(&format!("did {key}"), "");
    assert!(!project_has(&club, "ran"));
}

#[test]
fn a_target_out_of_scope_must_be_typed_and_the_exception_is_logged() {
    let club = Club::prepare("", "");
    let id = club.json(&["engage", "init", "--name", "acme", "--scope", "*.acme.test", "--auth", "contract 7"])["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(club.fail(&["--yolo", "-p", "x"]).contains("engagement"));
    let mut screen = Screen::open(&club);
    let key = club
        .model
        .plan(&["wrong", "typed"].map(|name| bash(&format!("touch {name}; no-such-program --host other.test"))));
    screen.request(&key);
    screen.after("exception: ", "y\r");
    screen.after("touch typed", "");
    screen.after("exception: ", "other.test\r");
    screen.after(&format!("did {key}"), "");
    assert_eq!(["wrong", "typed"].map(|name| project_has(&club, name)), [false, true]);
    club.run(&["engage", "verify"]);
    let log = std::fs::read_to_string(club.home(&format!("engagements/{id}/log.jsonl"))).unwrap();
    let last: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
    assert_eq!(
        (&last["exception"], &last["targets"], &last["exit_code"]),
        (&json!(true), &json!(["other.test"]), &json!(127))
    );
}

#[test]
fn each_mode_allows_what_it_says_and_none_lifts_a_hard_denial() {
    let club = Club::prepare("", "");
    for (flag, expected) in [
        ("--mode=plan", [false, false]),
        ("--mode=ask", [false, false]),
        ("--mode=Auto-Edit", [true, false]),
        ("--yolo", [true, true]),
    ] {
        let key = club.model.plan(&[write("edited", "x"), bash("touch ran"), write(".env", "x")]);
        assert_eq!(club.run(&["-p", &key, flag]), format!("did {key}"));
        assert_eq!(
            (["edited", "ran"].map(|name| project_has(&club, name)), project_has(&club, ".env")),
            (expected, false)
        );
    }
}

#[test]
fn a_session_follows_the_projects_instructions_and_resumes_from_a_pipe() {
    let club = Club::prepare("models.big = { base_url = '{model}/v1', name = 'big' }", "");
    std::fs::write(club.root.path().join("user/AGENTS.md"), b"Caf\xe9 style. Use tabs.").unwrap();
    club.pipe(&["-p", "read this"], "the first request");
    let output = club.pipe(&["--resume"], "/model big\n/effort max\nthe second\n/cost\n");
    let shown = String::from_utf8(output.stdout).unwrap();
    let seen = club.model.seen().pop().unwrap();
    assert!(shown.contains("noted\nThis session: 2 turns") && !shown.contains('\u{1b}'), "{shown}");
    assert!(
        seen.has("Use tabs.")
            && seen.has("the first request")
            && seen.0["model"] == "big"
            && seen.0["reasoning_effort"] == "xhigh"
    );
}

#[test]
fn cargo_and_git_work_in_the_sandbox() {
    let mut club = Club::prepare("", "");
    let rustup = std::env::var("RUSTUP_HOME").unwrap_or_else(|_| format!("{}/.rustup", std::env::var("HOME").unwrap()));
    for (name, value) in [
        ("PATH", std::env::var("PATH").unwrap()),
        ("RUSTUP_HOME", rustup),
        ("RUSTUP_TOOLCHAIN", std::env::var("RUSTUP_TOOLCHAIN").unwrap_or("stable".into())),
    ] {
        club.set_env(name, &value);
    }
    let project = club.root.path().join("project");
    std::fs::create_dir(&project).unwrap();
    let build_and_commit = "cargo init -q --name a && cargo run -q --offline && git add . \
        && git -c user.name=a -c user.email=a@a.test commit -qm first && git log --format=%s";
    let key = club.model.plan(&[bash(build_and_commit), bash("touch ~/outside")]);
    assert!(club.command(&["--yolo", "-p", &key]).current_dir(project).output().unwrap().status.success());
    let results = club.model.results(&key);
    assert!(results[0].ends_with("Hello, world!\nfirst\n") && results[1].contains("terminal.write"), "{results:?}");
}

#[test]
fn the_claude_hook_installs_once_comes_out_again_and_blocks_on_any_failure() {
    let club = Club::prepare("", "");
    let settings = club.root.path().join("user/.claude/settings.json");
    std::fs::create_dir(settings.parent().unwrap()).unwrap();
    std::fs::write(&settings, "{broken").unwrap();
    assert!(club.fail(&["connect", "claude"]).contains("untouched") && std::fs::read(&settings).unwrap() == b"{broken");
    let own = json!({"hooks": {"PreToolUse": [{"hooks": [{"command": "mine"}]}]}});
    let saved = || serde_json::from_slice::<Value>(&std::fs::read(&settings).unwrap()).unwrap();
    std::fs::write(&settings, own.to_string()).unwrap();
    for _ in 0..2 {
        club.run(&["connect", "claude"]);
    }
    assert_eq!(saved()["hooks"]["PreToolUse"].as_array().unwrap().len(), 2);
    club.run(&["connect", "claude", "--undo"]);
    assert_eq!(saved(), own);

    assert!(
        club.fail(&["engage", "init", "--name", "a", "--auth", "b", "--scope", "a.test,10.0.0.0/99"])
            .contains("10.0.0.0/99")
    );
    club.run(&["engage", "init", "--name", "a", "--auth", "b", "--scope", "a.test"]);
    let hook = |command: &str| {
        let output = club
            .pipe(&["engage", "hook"], &json!({"tool_name": "Bash", "tool_input": {"command": command}}).to_string());
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        (output.status.code().unwrap(), printed["hookSpecificOutput"]["permissionDecision"].clone())
    };
    assert_eq!(
        ["ping a.test", "ping b.test", "ping $x"].map(hook),
        [(0, Value::Null), (0, json!("deny")), (0, json!("ask"))]
    );
    club.configure("broken = true");
    assert_eq!(hook("ping a.test").0, 2);
}
