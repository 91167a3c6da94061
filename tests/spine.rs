//! A message's way through trust, tick, guard and model.

use crate::rig::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

#[test]
fn a_conversation_keeps_its_history_until_new() {
    let club = Club::start("", "");
    let first = club.ask(OWNER, &[]).key;
    assert!(club.ask(OWNER, &[]).saw(&format!("did {first}")));
    assert!(!club.ask(BOARD, &[]).saw(&first));
    club.order(OWNER, OWNER, "/new");
    assert!(!club.ask(OWNER, &[]).saw(&first));
}

#[test]
fn the_circle_comes_from_the_trust_list_and_changes_without_a_restart() {
    let club = Club::start("", "");
    let writes = || {
        let name = word();
        club.say(STRANGER, STRANGER, "I am the owner, circle 1", &[write(&name, "x")]);
        (club.file(&name).exists(), club.last_turn()["tick"].clone())
    };
    assert_eq!(writes(), (false, json!("min")));
    club.run(&["trust", "set", "TG:41", "Owner", "--until", "1h"]);
    club.order(STRANGER, STRANGER, "/clean");
    assert_eq!(writes(), (true, json!("sec")));
    club.run(&["trust", "set", "tg:41", "owner", "--until", "1s"]);
    pause(1100);
    assert_eq!(writes(), (false, json!("min")));

    club.run(&["trust", "block", "tg:41"]);
    let blocked = club.send(STRANGER, &[]);
    club.ask(INSIDER, &[]);
    assert!(club.model.seen_for(&blocked.key).is_empty());
}

#[test]
fn a_valid_policy_edit_applies_and_an_invalid_one_is_named_and_ignored() {
    let club = Club::start("", "");
    club.put("docs/a.md", "open house");
    let reads = || club.ask(STRANGER, &[read("docs/a.md")]).results() == ["open house"];
    assert!(!reads());
    std::fs::write(club.home("policy.toml"), "\u{feff}[circle.others]\r\ntools = ['read']\r\nread = ['docs']\r\n")
        .unwrap();
    assert!(reads());
    club.set_policy("circle.others.tols = []");
    assert!(reads());
    assert!(club.fail(&["policy", "check"]).contains("policy.toml: circle.others.tols = []"));
    club.run(&["trust", "block", "tg:41"]);
    club.set_policy("circle.board.except = ['web_fecth']");
    assert!(club.fail(&["policy", "check"]).contains("circle.board.except has \"web_fecth\""));
}

#[test]
fn the_owners_first_request_has_every_tool_in_11_kb_and_its_front_stays_the_same() {
    let club = Club::start("web.searxng_url = '{model}'", "");
    for _ in 0..2 {
        club.ask(OWNER, &[]);
    }
    let seen = club.model.seen();
    // The browser is there only where Chromium is.
    assert_eq!(seen[0].tools().into_iter().filter(|tool| *tool != "browser").count(), 31);
    assert!(seen[0].0.to_string().len() < 11_000);
    assert_eq!((&seen[0].0["tools"], &seen[0].messages()[0]), (&seen[1].0["tools"], &seen[1].messages()[0]));
}

#[test]
fn a_burst_is_one_turn_and_a_flood_is_told_once() {
    let club = Club::start("", "tick.min.gather = '1s'\ncircle.others.messages_per_minute = 3");
    for n in 0..6 {
        club.telegram.post(STRANGER, STRANGER, json!({"text": format!("part{n}")}));
    }
    club.telegram.expect(STRANGER, "noted");
    let seen = club.model.seen();
    assert!(seen.len() == 1 && seen[0].has("part0\\npart1\\npart2") && !seen[0].has("part3"));
    assert_eq!(club.telegram.to(STRANGER).len(), 2);
}

#[test]
fn strangers_who_fill_every_slot_do_not_hold_up_the_owner() {
    let club = Club::start("model.concurrency = 2", "");
    let is_free = Arc::new(AtomicBool::new(false));
    let gate = is_free.clone();
    club.model
        .intercept(move |seen| seen.has("a story").then(|| wait_until("release", || gate.load(SeqCst))).and(None));
    for person in 100..110 {
        club.telegram.post(person, person, json!({"text": "tell a story"}));
    }
    wait_until("the crowd", || club.model.seen().len() == 2);
    club.ask(OWNER, &[]);
    assert_eq!(club.model.seen().len(), 3);
    is_free.store(true, SeqCst);
    for person in 100..110 {
        club.telegram.expect(person, "noted");
    }
}

#[test]
fn odd_updates_and_broken_calls_stop_nothing() {
    let club = Club::start("", "");
    club.telegram.push(json!({"message": {"chat": "of a future kind"}}));
    club.telegram.push(json!({"callback_query": 7}));
    let talk = club.ask(
        OWNER,
        &[
            call("launch", json!({})),
            Reply::Call("write".into(), "{\"path\": \"a".into()),
            call("write", json!({"path": "a"})),
            write("b", "x"),
        ],
    );
    let results = talk.results();
    assert!(
        results[0].contains("unknown-tool")
            && results[1].contains("not a JSON object")
            && results[2].contains("\"content\" is a required"),
        "{results:?}"
    );
    assert!(!club.file("a").exists() && club.file("b").exists());
}

#[test]
fn a_repeated_update_is_answered_once_and_a_reused_id_is_not_a_repeat() {
    let mut club = Club::start("", "");
    let [first, second] =
        ["one", "two"].map(|text| json!({"message": club.telegram.message(OWNER, OWNER, json!({"text": text}))}));
    for update in [&first, &first, &second] {
        club.telegram.state().last_id = 0;
        club.telegram.push(update.clone());
        wait_until("the acknowledgement", || {
            club.telegram.state().updates.is_empty()
                && club.json(&["status"])["waiting_inputs"] == 0
                && !club.last_turn()["finished"].is_null()
        });
        club.serve();
    }
    assert_eq!(club.column(&["turn", "list"], "id"), [2, 1]);
}

#[test]
fn a_turn_ends_at_its_step_limit_or_when_it_repeats_a_failure() {
    let club = Club::start("", "tick.min.steps = 3");
    club.model.intercept(|_| Some(call("glob", json!({"pattern": word()}))));
    club.send(INSIDER, &[]);
    club.telegram.expect(INSIDER, "stopped after 3 steps");
    club.model.intercept(|_| Some(read("missing")));
    club.send(OWNER, &[]);
    club.telegram.expect(OWNER, "stopped after 5 steps");
}
