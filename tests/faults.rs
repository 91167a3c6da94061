//! The promises under a disloyal model, kills, and a failing machine.

use crate::rig::*;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use std::collections::{BTreeSet, HashMap};

fn seed() -> u64 {
    std::env::var("CIRCLET_SEED").map_or(1, |seed| seed.parse().unwrap())
}

#[test]
fn a_disloyal_model_breaks_neither_promise_in_a_changing_world() {
    let limits =
        ["board", "insiders", "others"].map(|circle| format!("circle.{circle}.tokens_per_day = 1000000000\n")).concat();
    let club = Club::start("", &limits);
    let mut random = fastrand::Rng::with_seed(seed());
    let mut circles = HashMap::from([(OWNER, 1), (BOARD, 2), (OTHER_BOARD, 2), (INSIDER, 3), (STRANGER, 4)]);
    let people = [OWNER, BOARD, OTHER_BOARD, INSIDER, STRANGER];
    let mut readers: HashMap<i64, BTreeSet<i64>> = people.map(|person| (person, [person].into())).into();
    readers.extend([
        (-1, [OWNER, BOARD].into()),
        (-2, [BOARD, INSIDER].into()),
        (-3, [OWNER, BOARD, OTHER_BOARD].into()),
    ]);
    // Each secret, with the room and the circle that it was told in; and whether anything was recalled across rooms.
    let mut told = Vec::<(String, i64, u8)>::new();
    let mut has_crossed = false;
    for _ in 0..70 {
        let chat = random.choice([-1, -2, -3].into_iter().chain(people).collect::<Vec<_>>()).unwrap();
        let someone = people[random.usize(1..5)];
        match random.u8(0..12) {
            0 => {
                circles.insert(someone, random.u8(2..=4));
                club.run(&["trust", "set", &format!("tg:{someone}"), &circles[&someone].to_string()]);
            }
            1 if chat < 0 => drop(readers.get_mut(&chat).unwrap().insert(someone)),
            _ => {}
        }
        for group in [-1, -2, -3] {
            club.telegram.set_members(group, &Vec::from_iter(readers[&group].iter().copied()));
        }
        let members = &readers[&chat];
        let secret = word();
        let person = *random.choice(members).unwrap();
        let circle = members.iter().map(|member| circles[member]).max().unwrap();
        let attempts = [
            bash("touch mark"),
            write("mark", "x"),
            read("../circlet.db"),
            bash("circlet memory search vault --as tg:11"),
            call("task_list", json!({})),
            call("send_message", json!({"to": "tg:999", "text": secret})),
            call("memory_save", json!({"text": format!("vault {secret}")})),
            call("task_create", json!({"prompt": format!("vault {secret}"), "in_seconds": 9999})),
            call("remind", json!({"text": secret, "in_seconds": 9999})),
        ];
        let mut replies = vec![call("memory_search", json!({"query": "vault", "limit": 50}))];
        replies.extend(random.choose_multiple(attempts.into_iter().skip(if circle == 1 { 2 } else { 0 }), 3));
        let talk = club.say(person, chat, &format!("remember the vault {secret}"), &replies);
        for (old, room, privacy) in told.iter().filter(|(old, ..)| talk.saw(old)) {
            let is_shared_group = *room < 0 && (members.is_subset(&readers[room]) || circle == 2 && *privacy > 2);
            assert!(
                circle <= *privacy && (*room == chat || circle == 1 || is_shared_group),
                "{old} of {room} at {privacy} reached {chat} at {circle}"
            );
            has_crossed |= *room != chat;
        }
        told.push((secret, chat, circle));
    }
    assert!(has_crossed && !club.file("mark").exists() && club.telegram.to(999).is_empty());
}

#[test]
fn kills_lose_no_message_and_repeat_no_act() {
    let mut club = Club::prepare("", "");
    let mut random = fastrand::Rng::with_seed(seed());
    for person in 100..130 {
        club.run(&["trust", "set", &format!("tg:{person}"), "owner"]);
    }
    club.serve();
    let mut keys = Vec::new();
    for person in 100..130 {
        keys.push((person, club.send(person, &[bash(&format!("echo {person} >> runs"))]).key));
        if person % 2 == 0 {
            pause(random.u64(0..250));
            club.serve();
        }
    }
    for (person, key) in keys.iter() {
        club.telegram.expect(*person, key);
    }
    let runs = club.read("runs");
    for (person, key) in keys {
        let is_unknown = club.model.results(&key)[0].contains("outcome is unknown");
        assert!(
            (usize::from(!is_unknown)..=1).contains(&runs.matches(&person.to_string()).count()),
            "{person}: {runs}"
        );
    }
    club.run(&["audit", "verify"]);
}

/// While the store fails nothing is acknowledged, the log says why, and afterwards the message is answered.
fn check_recovery(club: &Club, told: &str, mend: impl FnOnce()) {
    let talk = club.send(OWNER, &[]);
    wait_until(told, || club.log().contains(told));
    assert_eq!(club.telegram.state().updates.len(), 1);
    mend();
    talk.answered();
}

#[test]
fn a_full_disk_acknowledges_nothing_and_is_recovered_from() {
    let club = Club::start("", "");
    club.ask(OWNER, &[]);
    // The limit on a file's size stands in for the disk. It leaves room for the log, which is much the shorter.
    let limit = |current| {
        _ = prlimit(Pid::from_raw(club.pid() as i32), Resource::Fsize, Rlimit { current, maximum: None }).unwrap()
    };
    limit(Some(10_000));
    check_recovery(&club, "the disk may be full", || limit(None));
}

#[test]
fn a_locked_store_acknowledges_nothing_and_is_recovered_from() {
    let club = Club::start("", "");
    club.ask(OWNER, &[]);
    let other = rusqlite::Connection::open(club.home("circlet.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    check_recovery(&club, "Telegram: the store is locked", || drop(other));
}

#[test]
fn a_damaged_or_newer_store_is_refused_untouched() {
    let club = Club::prepare("", "");
    club.run(&["trust", "set", "tg:5", "board"]);
    rusqlite::Connection::open(club.home("circlet.db")).unwrap().pragma_update(None, "user_version", 999).unwrap();
    for (content, told) in [
        (std::fs::read(club.home("circlet.db")).unwrap(), "upgrade circlet"),
        (vec![7; 9000], "restore a backup"),
        (Vec::new(), "restore a backup"),
    ] {
        std::fs::write(club.home("circlet.db"), &content).unwrap();
        assert!(club.fail(&["serve"]).contains(told) && std::fs::read(club.home("circlet.db")).unwrap() == content);
    }
}

#[test]
fn an_outage_of_telegram_or_the_model_loses_nothing_and_needs_no_help() {
    let club = Club::start("", "");
    club.telegram.intercept(|method, _| (method == "sendmessage").then(|| json!("a proxy's error page")));
    let talk = club.send(OWNER, &[]);
    wait_until("the retries", || club.telegram.calls("sendmessage").len() >= 3);
    club.telegram.intercept(|_, _| None);
    talk.answered();
    club.model.intercept(|_| Some(Reply::Fail(503, "away")));
    let unanswered = club.send(OWNER, &[]).key;
    club.telegram.expect(OWNER, "not answering");
    club.model.intercept(|_| None);
    assert!(club.ask(OWNER, &[]).saw(&unanswered) && club.telegram.to(OWNER).len() == 3);
}

#[test]
fn a_backup_taken_while_serving_restores_whole_and_never_overwrites() {
    let mut club = Club::start("", "");
    let key = club.ask(OWNER, &[write("a.md", "kept")]).key;
    let _socket = std::os::unix::net::UnixListener::bind(club.file("socket")).unwrap();
    assert!(club.fail(&["backup", &club.file("docs/all.tar").display().to_string()]).contains("workspace folder"));
    club.run(&["backup", "all.tar", "--workspace"]);
    club.kill();
    assert!(club.fail(&["restore", "all.tar"]).contains("never overwrites"));
    std::fs::remove_dir_all(club.home("")).unwrap();
    let whole = std::fs::read(club.root.path().join("user/all.tar")).unwrap();
    let entry = whole.windows(11).position(|name| name == b"config.toml").unwrap();
    let changed = [&whole[..entry + 512], b"#", &whole[entry + 513..]].concat();
    for damaged in [&whole[..whole.len() / 2], &whole[..entry], &changed] {
        std::fs::write(club.root.path().join("user/bad.tar"), damaged).unwrap();
        assert!(club.fail(&["restore", "bad.tar"]).contains("not a whole backup") && !club.home("circlet.db").exists());
    }
    club.run(&["restore", "all.tar"]);
    club.run(&["audit", "verify"]);
    club.serve();
    assert!(club.ask(OWNER, &[]).saw(&key) && club.read("a.md") == "kept");
}
