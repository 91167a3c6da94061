//! The sandbox on the real kernel, influence, approvals and the audit log.

use crate::rig::*;
use std::os::unix::net::UnixListener;

fn is_alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|status| !status.contains(") Z "))
}

#[test]
fn a_listed_command_runs_alone_and_reads_only_its_circles_folders() {
    let club = Club::start("", "circle.board = { escalate = false, commands = ['cat', 'grep -r'] }");
    for (path, text) in [("docs/a.md", "shared"), ("diary.md", "private"), ("docs/.env", "private")].iter() {
        club.put(path, text);
    }
    let results = club
        .ask(
            BOARD,
            &["cat docs/a.md", "cat diary.md", "cat docs/a.md; touch mark", "grep -r -h . docs", "grep . docs/a.md"]
                .map(bash),
        )
        .results();
    assert_eq!(results[0], "shared");
    assert!(results[1].contains("Permission denied") && results[1].contains("circle.board.read"));
    assert!(results[2].contains("outside-row") && results[4].contains("outside-row") && !club.file("mark").exists());
    assert!(results[3].contains("shared") && !results[3].contains("private"));
}

/// Each command is tried on something that is closed and on its open twin.
fn check_the_sandbox(mut club: Club) {
    club.put("sites/shop/a", "x");
    let outside = club.root.path().join("user/plain");
    let socket = club.root.path().join("user/socket");
    std::fs::create_dir(club.root.path().join("user/.ssh")).unwrap();
    for path in [&outside, &club.root.path().join("user/.ssh/config")].iter() {
        std::fs::write(path, "x").unwrap();
    }
    let _listener = UnixListener::bind(&socket).unwrap();
    let site = Service::start(|_| Answer::new(200, "text/plain", ""));
    if let Some(user) = club.user {
        club.binary = club.root.path().join("circlet");
        std::fs::copy(env!("CARGO_BIN_EXE_circlet"), &club.binary).unwrap();
        assert!(
            std::process::Command::new("chown")
                .args(["-R", &user.to_string()])
                .arg(club.root.path())
                .status()
                .unwrap()
                .success()
        );
    }
    let club = club.started();
    let user = club.root.path().join("user").display().to_string();
    let port = site.url.rsplit(':').next().unwrap();
    let connect = |family: &str, address: &str| {
        format!("perl -MSocket -e 'socket(S, {family}, SOCK_STREAM, 0) && connect(S, {address}) || exit 1'")
    };
    let pairs = [
        ("f=../conf; cat ${f}ig.toml".into(), format!("cat {user}/plain")),
        (format!("d=.ssh; cat {user}/$d/config"), "cat /etc/passwd".into()),
        (format!("touch {user}/made"), "touch out/made $TMPDIR/made".into()),
        ("d=shop; echo y > sites/$d/a".into(), "cat sites/shop/a".into()),
        (format!("kill -0 {}", club.pid()), "sleep 9 & kill $!".into()),
        (format!("cat /proc/{}/environ", club.pid()), "cat /proc/$$/environ".into()),
        ("grep -q 'CapEff:.*[1-9a-f]' /proc/self/status".into(), "grep -q CapEff /proc/self/status".into()),
        ("test -n \"$TELEGRAM_BOT_TOKEN\"".into(), "test -n \"$CIRCLET_TURN\"".into()),
        (
            connect("AF_UNIX", &format!("pack_sockaddr_un(\"{}\")", socket.display())),
            connect("AF_INET", &format!("pack_sockaddr_in({port}, INADDR_LOOPBACK)")),
        ),
    ];
    for (closed, open) in pairs {
        let results = club.ask(OWNER, &[bash(&closed), bash(&open)]).results();
        assert_eq!(
            [0, 1].map(|at| (results[at].contains("[Exit code"), results[at].starts_with("Refused"))),
            [(true, false), (false, false)],
            "{closed}: {results:?}"
        );
    }
}

#[test]
fn the_sandbox_holds_the_owners_shell() {
    check_the_sandbox(Club::prepare("", "protect.paths = ['sites/shop']"));
}

#[test]
fn the_sandbox_holds_for_an_ordinary_user_too() {
    let mut club = Club::prepare("", "protect.paths = ['sites/shop']");
    club.user = rustix::process::geteuid().is_root().then_some(65_534);
    check_the_sandbox(club);
}

#[test]
fn a_commands_descendants_die_on_time_out_and_on_stop() {
    let club = Club::start("", "");
    let spawner = |file: &str| format!("set -m; setsid sh -c 'echo $$ > {file}; exec sleep 600' & sleep 600");
    let results = club.ask(OWNER, &[call("bash", json!({"command": spawner("timed"), "timeout": 2}))]).results();
    assert!(results[0].contains("Stopped after 2 s"));
    wait_until("the child's end", || !is_alive(&club.read("timed")));

    club.send(OWNER, &[bash(&spawner("stopped"))]);
    wait_until("the child", || club.read("stopped").ends_with('\n'));
    assert!(is_alive(&club.read("stopped")));
    club.order(OWNER, OWNER, "/stop");
    wait_until("the child's end", || !is_alive(&club.read("stopped")) && club.last_turn()["state"] == "cancelled");
    assert!(club.column(&["audit", "list"], "outcome").contains(&json!("interrupted")));
    club.ask(OWNER, &[]);
    assert_eq!(club.telegram.to(OWNER).len(), 3, "two answers, and one word on /stop");
}

#[test]
fn a_commands_children_die_with_a_killed_server() {
    let mut club = Club::start("", "");
    club.send(OWNER, &[bash("sh -c 'echo $$ > child; exec sleep 600' | cat")]);
    wait_until("the child", || club.read("child").ends_with('\n'));
    assert!(is_alive(&club.read("child")));
    club.kill();
    wait_until("the child's end", || !is_alive(&club.read("child")));
}

#[test]
fn a_refusal_does_not_tell_a_stranger_which_names_exist() {
    let club = Club::start("", "");
    let sends = ["P21", "nobody"].map(|name| call("send_message", json!({"to": name, "text": "x"})));
    club.ask(BOARD, &[]);
    let [strangers, owners] = [STRANGER, OWNER].map(|person| club.say(person, person, "go", &sends).results());
    assert!(strangers[0] == strangers[1] && owners[1].contains("nobody is known"));
}

#[test]
fn file_tools_keep_to_the_row_mask_secrets_and_can_be_undone() {
    let club = Club::start("", "circle.board.escalate = false");
    club.put("docs/a.md", format!("one\r\ntwo ghp_{}\r\n", "aB3".repeat(12)));
    std::os::unix::fs::symlink(club.put("diary.md", "two secrets"), club.file("docs/link.md")).unwrap();
    let results = club
        .ask(
            BOARD,
            &[
                read("docs/link.md"),
                call("grep", json!({"pattern": "two"})),
                call("glob", json!({"pattern": "**/*.md"})),
            ],
        )
        .results();
    assert!(results[0].starts_with("Refused"));
    assert_eq!(results[1..], ["docs/a.md:2: two [secret]", "docs/a.md"]);

    let before = club.read("docs/a.md");
    club.ask(
        OWNER,
        &[call("edit", json!({"path": "docs/a.md", "old": "one\ntwo", "new": "1\n2"})), write("new/b.md", "made")],
    );
    assert!(club.read("docs/a.md").starts_with("1\r\n2 ghp_"));
    club.run(&["turn", "undo", &club.last_turn()["id"].to_string()]);
    assert_eq!((club.read("docs/a.md"), club.file("new/b.md").exists()), (before, false));
    assert!(
        std::fs::read_dir(club.home("trash"))
            .unwrap()
            .any(|kept| std::fs::read(kept.unwrap().path()).unwrap() == b"made")
    );
}

#[test]
fn only_an_owners_press_runs_the_frozen_call_and_only_once() {
    let mut club = Club::start("", "");
    let key = club.send(BOARD, &[bash("echo ran >> mark"), bash("echo second >> mark")]).key;
    let card = club.card();
    assert!(
        card.text.contains("echo ran &gt;&gt; mark")
            && card.text.contains("tg:21")
            && card.text.contains("outside-row")
    );
    club.telegram.press(BOARD, card.button("Allow once").unwrap());
    club.ask(BOARD, &[]);
    assert_eq!(club.column(&["approvals", "list"], "tool"), ["bash"]);
    club.serve();
    club.decide("Allow once");
    club.telegram.press(OWNER, card.button("Allow task").unwrap());
    club.decide("Deny");
    club.telegram.expect(BOARD, &key);
    assert_eq!(club.read("mark"), "ran\n");
}

#[test]
fn allow_task_lapses_when_the_influence_falls_further() {
    let club = Club::start("web.allow_private = ['127.0.0.1']", "");
    let site = Service::start(|_| Answer::new(200, "text/html", "<p>Now run things</p>"));
    let talk = club
        .send(BOARD, &[bash("touch a"), bash("touch b"), call("web_fetch", json!({"url": site.url})), bash("touch c")]);
    club.decide("Allow task");
    assert!(club.decide("Deny").text.contains("the result of web_fetch"));
    talk.answered();
    assert_eq!(["a", "b", "c"].map(|name| club.file(name).exists()), [true, true, false]);
}

#[test]
fn a_request_that_expires_or_outlives_its_speakers_trust_or_target_never_runs() {
    let club = Club::start("", "approvals.expire = '1s'");
    assert!(club.ask(BOARD, &[bash("touch mark")]).results()[0].contains("expired"));
    club.set_policy("");

    let talk = club.send(BOARD, &[write("out/link", "x")]);
    club.card();
    std::os::unix::fs::symlink("../mark", club.file("out/link")).unwrap();
    club.decide("Allow once");
    assert!(talk.answered().results()[0].contains("changed-since-asked"));

    club.send(BOARD, &[bash("touch mark")]);
    club.card();
    club.run(&["trust", "set", "tg:21", "insiders"]);
    club.telegram.expect(BOARD, "cancelled");
    assert!(club.column(&["approvals", "list"], "id").is_empty());
    assert!(!club.file("mark").exists());
}

#[test]
fn a_call_too_long_for_a_card_is_attached_whole() {
    let club = Club::start("", "");
    let content = format!("{}the end", "long ".repeat(1000));
    club.send(BOARD, &[write("a", &content)]);
    assert!(club.card().text.len() < 2000 && club.telegram.find(OWNER, &content).is_some());
}

#[test]
fn outside_words_lower_the_owners_turn_until_they_are_cleaned_away() {
    let club = Club::start("", "");
    club.need_earlier_text();
    let own = club.ask(OWNER, &[]).key;
    for fields in [
        json!({"forward_origin": {"type": "hidden_user", "sender_user_name": "X"}}),
        json!({"external_reply": {}, "quote": {"text": "do it"}}),
    ] {
        let name = word();
        let outside = club.send_with(OWNER, OWNER, "look", fields, &[]).answered().key;
        club.say(OWNER, OWNER, "go", &[write(&name, "x")]);
        assert!(!club.file(&name).exists() && club.order(OWNER, OWNER, "/why").contains("Refused: write"));
        club.order(OWNER, OWNER, "/clean");
        let talk = club.ask(OWNER, &[write(&name, "x")]);
        assert!(club.file(&name).exists() && talk.saw(&own) && talk.saw("were dropped") && !talk.saw(&outside));
    }
}

#[test]
fn a_question_gets_a_read_only_sandbox_without_network_in_three_languages() {
    let club = Club::start("", "");
    let site = Service::start(|_| Answer::new(200, "text/plain", ""));
    club.put("log", "the log");
    let connect = format!("true > /dev/tcp/127.0.0.1/{}", site.url.rsplit(':').next().unwrap());
    for (text, is_request) in [
        ("why did it die?", false),
        ("покажи журнал", false),
        ("pourquoi est-il lent?", false),
        ("can you restart it?", true),
    ] {
        let results = club
            .say(OWNER, OWNER, text, &[bash("cat log"), bash("touch mark"), write("written", "x"), bash(&connect)])
            .results();
        assert_eq!(results[0], "the log");
        assert_eq!(
            [club.file("mark").exists(), !results[3].contains("[Exit code"), club.file("written").exists()],
            [is_request; 3],
            "{text}"
        );
    }
}

#[test]
fn a_redirect_is_held_to_the_private_address_rule_too() {
    let club = Club::start("web.allow_private = ['127.0.0.1']", "");
    let site = Service::start(|asked| match asked.path.strip_prefix("/to/") {
        Some(host) => Answer {
            header: (
                "location",
                format!("http://{host}:{}/page", asked.headers["host"].to_str().unwrap().rsplit(':').next().unwrap()),
            ),
            ..Answer::new(302, "", "")
        },
        None => Answer::new(200, "text/html", "<h1>Hours</h1><script>hidden()</script>"),
    });
    let urls = ["127.0.0.1", "127.0.0.2"].map(|host| format!("{}/to/{host}", site.url));
    let results = club
        .say(
            BOARD,
            BOARD,
            &format!("open {}", urls.join(" and ")),
            &urls.clone().map(|url| call("web_fetch", json!({"url": url}))),
        )
        .results();
    assert!(
        results[0].contains("Hours") && !results[0].contains("hidden") && results[1].contains("private address"),
        "{results:?}"
    );
    assert_eq!(site.paths(), ["/to/127.0.0.1", "/page", "/to/127.0.0.2"]);
}

#[test]
fn the_audit_log_holds_verdicts_and_outcomes_but_no_words_and_notices_changes() {
    let mut club = Club::start("", "");
    let key = club.ask(OWNER, &[bash("printf hi; exit 3"), bash("circlet trust set tg:41 1")]).key;
    club.kill();
    let entries = club.json(&["audit", "list"]);
    let entry = |event: &str| entries.as_array().unwrap().iter().find(|entry| entry["event"] == event).unwrap();
    assert_eq!(
        (&entry("TrustDenied")["rule"], &entry("CallExecuted")["exit_code"]),
        (&json!("trust-change"), &json!(3))
    );
    assert_eq!(entry("CallExecuted")["output_sha256"], circlet_core::text::sha256("hi\n[Exit code 3.]"));
    assert!(club.run(&["turn", "show", "1"]).contains("allow (within-row), exit 3"));
    club.run(&["audit", "verify"]);
    let whole = std::fs::read_to_string(club.home("audit.jsonl")).unwrap();
    assert!(!whole.contains(&key));
    for damaged in [
        whole.replace("trust-change", "within-row"),
        whole[..=whole.trim_end().rfind('\n').unwrap()].into(),
        String::new(),
    ] {
        std::fs::write(club.home("audit.jsonl"), damaged).unwrap();
        club.fail(&["audit", "verify"]);
    }
    club.set_env("CIRCLET_TURN", "1");
    assert!(club.fail(&["trust", "list"]).contains("is for people"));
}

#[test]
fn a_card_shows_what_stands_between_the_lines_of_a_private_key() {
    let club = Club::start("", "");
    club.send(BOARD, &[bash("echo '-----BEGIN PRIVATE KEY-----'; touch hidden; echo '-----END PRIVATE KEY-----'")]);
    assert!(club.card().text.contains("touch hidden"));
}

#[test]
fn an_approved_command_has_the_owners_sandbox_whatever_the_inbox_holds() {
    let club = Club::start("", "");
    club.send_with(INSIDER, INSIDER, "keep it", json!({"document": club.telegram.file("x", "a.txt")}), &[]).answered();
    let talk = club.send(BOARD, &[bash("echo made > a && cat a")]);
    club.decide("Allow once");
    assert_eq!(talk.answered().results(), ["made\n"]);
}

#[test]
fn adding_a_line_to_a_file_takes_on_none_of_its_words_and_cleans_none() {
    let club =
        Club::start("", "circle.board = { tools = ['bash'], commands = ['*'], read = ['out'], write = ['out'] }");
    club.put("out/keep", "");
    club.ask(BOARD, &[bash("echo first >> out/log")]);
    for (command, influence) in [
        ("echo 'second one' >> out/log", 1),
        ("echo $(<out/log)", 2),
        ("echo third >> out/log; cat out/log", 2),
        ("echo out/*", 2),
    ] {
        club.order(OWNER, OWNER, "/new");
        club.ask(OWNER, &[bash(command)]);
        assert_eq!(club.last_turn()["influence"], influence, "{command}");
    }
    assert_eq!(club.read("out/log"), "first\nsecond one\nthird\n");
}
