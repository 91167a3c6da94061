//! What was stored with a release opens whole. The fixtures were written by that release, and must never change.

use crate::rig::*;
use std::path::{Path, PathBuf};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn home_from(name: &str) -> Club {
    let club = Club::prepare("", "");
    let source = format!("{}/.", fixture(name).display());
    assert!(std::process::Command::new("cp").args(["-r", &source]).arg(club.home("")).status().unwrap().success());
    let store = rusqlite::Connection::open(club.home("circlet.db")).unwrap();
    store.execute_batch(&std::fs::read_to_string(club.home("circlet.sql")).unwrap()).unwrap();
    // However long ago the fixture was made, its requests have not expired.
    store.execute("UPDATE approvals SET expires = unixepoch() * 1000 + 999999", []).unwrap();
    club
}

#[test]
fn a_home_of_format_1_opens_whole_and_its_parked_turn_goes_on() {
    let mut club = home_from("format-1");
    club.run(&["audit", "verify"]);
    assert_eq!(club.column(&["trust", "list"], "circle"), [1, 2, 2, 3]);
    assert_eq!(
        ["tg:11", "tg:21"]
            .map(|who| club.column(&["memory", "search", "lighthouse", "--as", who], "role").contains(&json!("note"))),
        [true, false]
    );
    assert_eq!(club.column(&["task", "list"], "text"), ["water the plants"]);
    club.run(&["approvals", "allow", "1"]);
    club.serve();
    club.telegram.expect(BOARD, "noted");
    assert!(club.read("approved") == "yes\n" && club.ask(OWNER, &[]).saw("Saved as"));
}

#[test]
fn a_folder_named_public_in_an_older_home_stays_closed_until_an_owner_vouches_for_it() {
    let mut club = home_from("format-1");
    club.put("public/hours.md", "The opening hours are nine to five.");
    club.serve();
    let is_told = || club.say(STRANGER, STRANGER, "What are the opening hours?", &[]).saw("nine to five");
    assert!(!is_told() && String::from_utf8_lossy(&club.pipe(&["doctor"], "").stdout).contains("withheld"));
    club.run(&["trust", "vouch", "public"]);
    assert!(is_told());
}

/// The people and the group of `format-1-full`.
mod full {
    pub const OWNER: i64 = 101;
    pub const BOARD: i64 = 201;
    pub const OTHER_BOARD: i64 = 202;
    pub const INSIDER: i64 = 301;
    pub const STRANGER: i64 = 401;
    pub const GROUP: i64 = -1001;
}

#[test]
fn a_full_home_of_format_1_keeps_its_people_tasks_and_memory() {
    let club = home_from("format-1-full");
    club.run(&["audit", "verify"]);
    club.run(&["engage", "verify"]);
    let people = club.json(&["trust", "list"]);
    let line = |person: &Value| {
        let ends = if person["until"].is_null() { "" } else { " for a time" };
        let blocked = if person["blocked"] == true { " blocked" } else { "" };
        format!("{} {} {}{ends}{blocked}", person["identity"], person["circle"], person["name"]).replace('"', "")
    };
    let expected = [
        "tg:101 1 User101",
        "tg:201 2 User201",
        "tg:202 2 User202",
        "agent:app 2 null",
        "tg:301 3 User301",
        "tg:302 3 Treasurer for a time",
        "tg:402 4 null blocked",
    ];
    assert_eq!(people.as_array().unwrap().iter().map(line).collect::<Vec<_>>(), expected);
    let mut tasks = club.column(&["task", "list"], "text");
    tasks.sort_by_key(Value::to_string);
    assert_eq!(tasks, ["check the tide table", "water the plants"]);
    for (query, who, is_found) in [
        ("Seaspray", "tg:201", true),
        ("Seaspray", "tg:202", false),
        ("nine", "tg:301", true),
        ("nine", "tg:401", false),
    ] {
        assert_eq!(club.json(&["memory", "search", query, "--as", who]) != json!([]), is_found, "{query} as {who}");
    }
}

#[test]
fn a_full_home_of_format_1_goes_on_with_all_that_was_under_way() {
    use full::*;
    let mut club = home_from("format-1-full");
    club.telegram.set_members(GROUP, &[OWNER, BOARD]);
    club.serve();
    club.telegram.expect(INSIDER, "The tide turns at noon.");
    // One turn was cut off, and one message had not had its turn.
    wait_until("both answers", || club.telegram.to(STRANGER).len() == 2);

    club.telegram.press(OWNER, "rule 1 once");
    let answer = club.telegram.expect(GROUP, "noted");
    assert!(club.read("approved") == "yes\n" && answer.params["reply_parameters"]["message_id"].is_i64());
    club.telegram.press(OTHER_BOARD, "rule 2 once");
    club.telegram.expect(OTHER_BOARD, "noted");
    assert_eq!(club.column(&["memory", "search", "boat", "--as", "tg:301"], "text")[0], "The boat is blue.");
    wait_until("both cards to be closed in place", || club.telegram.calls("editmessagetext").len() == 2);

    let talk = club.ask(OWNER, &[]);
    assert!(talk.saw("We agreed on the blue boat.") && talk.saw("harbour master") && talk.saw("Europe/Berlin"));
    let token = format!("Bearer {}", std::fs::read_to_string(club.home("token")).unwrap().trim());
    assert_eq!(club.get("/v1/models", &[("authorization", &token)]).status, 200);
}

#[test]
fn a_file_from_format_1_is_labelled_by_who_could_write_where_it_lies() {
    for (path, is_trusted) in [("own.md", true), ("docs/plan.md", false), ("inbox/stray.md", false)] {
        let club = home_from("format-1");
        club.set_policy("circle.board.write = ['docs']");
        club.put(path, "from before labels");
        let club = club.started();
        club.order(OWNER, OWNER, "/new");
        let talk = club.send(OWNER, &[read(path), bash("touch mark")]);
        wait_until("the act or its card", || {
            club.file("mark").exists() || club.telegram.find(OWNER, "touch mark").is_some()
        });
        assert_eq!((talk.saw("from before labels"), club.file("mark").exists()), (true, is_trusted), "{path}");
    }
}

#[test]
fn a_migration_that_is_killed_at_any_moment_loses_nothing_and_leaves_only_whole_backups() {
    let club = home_from("format-1-full");
    let count = |file: PathBuf| {
        rusqlite::Connection::open(file)
            .unwrap()
            .query_row("SELECT count(*) FROM records", [], |row| row.get::<_, i64>(0))
            .unwrap()
    };
    let more = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 30000)
                INSERT INTO records (room, place, kind, privacy, influence, role, author, time, text)
                SELECT 1, 1, 'direct', 1, 1, 'message', 'P', n, 'w' || n FROM numbers";
    rusqlite::Connection::open(club.home("circlet.db")).unwrap().execute(more, []).unwrap();
    let (before, mut delays) =
        (count(club.home("circlet.db")), std::iter::successors(Some(5), |delay| Some(delay * 5 / 4)));
    loop {
        let mut command = club.command(&["trust", "list"]).stdout(std::process::Stdio::null()).spawn().unwrap();
        pause(delays.next().unwrap());
        command.kill().unwrap();
        if let Some(code) = command.wait().unwrap().code() {
            break assert_eq!(code, 0);
        }
    }
    club.run(&["audit", "verify"]);
    let backups = std::fs::read_dir(club.home("backups")).unwrap().map(|entry| entry.unwrap().path());
    let counts: Vec<_> = backups.chain([club.home("circlet.db")]).map(count).collect();
    assert!(counts.len() > 1 && counts.iter().all(|count| *count == before), "{counts:?}");
}

#[test]
fn a_home_of_format_12_goes_on_with_its_people_lists_and_requests() {
    use full::*;
    let mut club = home_from("format-12");
    club.run(&["audit", "verify"]);
    assert_eq!(club.column(&["trust", "enrol"], "circle"), [3]);
    assert_eq!(club.column(&["task", "list"], "text"), ["water the plants"]);
    club.telegram.set_members(GROUP, &[OWNER, BOARD, INSIDER]);
    club.serve();
    club.order(INSIDER, GROUP, "/lists rota");
    club.telegram.expect(GROUP, "bilge pump");
    assert!(club.order(INSIDER, INSIDER, "/whoami").contains("insiders circle"));
    let search = [call("memory_search", json!({"query": "boat"}))];
    assert_eq!([OTHER_BOARD, INSIDER].map(|who| club.ask(who, &search).saw("Seaspray")), [true, false]);
    club.telegram.press(OWNER, "rule 1 once");
    wait_until("the parked act", || club.read("approved") == "yes\n");
}

/// The keys in the fixture were made for it. `homeserver.json` holds what a Synapse answered to that home, by path.
#[test]
fn the_matrix_keys_of_format_11_still_read_a_message_and_seal_its_answer() {
    let mut club = home_from("format-11-matrix");
    let answers: Value = serde_json::from_slice(&std::fs::read(club.home("homeserver.json")).unwrap()).unwrap();
    let homeserver = Service::start(move |asked| {
        let path = asked.path.split('?').next().unwrap().trim_start_matches("/_matrix/client/v3/");
        let last = answers["sync"]["next_batch"].as_str().unwrap();
        if asked.path.contains(&format!("since={last}")) {
            pause(100);
            return Answer::json(200, json!({"next_batch": last}));
        }
        let taken = json!({"event_id": "$new", "one_time_key_counts": {"signed_curve25519": 50}});
        Answer::json(200, answers.get(path).cloned().unwrap_or(taken))
    });
    club.set_env("MATRIX_ACCESS_TOKEN", "any");
    club.configure(&format!("matrix.homeserver = '{}'", homeserver.url));
    club.serve();
    let body_of = |path| homeserver.asked.lock().iter().find(|asked| asked.path.contains(path)).map(Asked::json);
    assert!(wait_for("the answer", || body_of("/send/m.room.encrypted/"))["ciphertext"].is_string());
    assert!(club.model.seen().iter().any(|seen| seen.has("Good morning") && seen.has("The key is under the mat.")));
    assert_eq!(club.last_turn()["circle"], 1);
    // The fallback key is renewed every week, but the device must be the same.
    let is_same_device = body_of("/keys/upload").is_none_or(|upload| upload["device_keys"].is_null());
    assert!(is_same_device && body_of("/sendToDevice/").is_some());
}
