//! Who reads a group changes, with or without a word from the chat service.

use super::*;

const GROUP: i64 = -1001;

fn board_group(policy: &str) -> Club {
    let club = Club::start("", policy);
    club.telegram.set_members(GROUP, &[OWNER, BOARD, OTHER_BOARD]);
    club
}

fn recalls(club: &Club, person: i64, secret: &str) -> bool {
    club.order(person, person, "/new");
    club.ask(person, &[search()]).results()[0].contains(secret)
}

fn user(id: i64) -> Value {
    json!({"id": id, "is_bot": false, "first_name": "P"})
}

#[test]
fn a_member_who_was_removed_unannounced_recalls_no_later_talk() {
    let club = board_group("");
    assert!(recalls(&club, OTHER_BOARD, &tell(&club, OWNER, GROUP)));
    club.telegram.set_members(GROUP, &[OWNER, BOARD]);
    let secret = word();
    club.telegram.post(OWNER, GROUP, json!({"text": format!("the lighthouse plan is now {secret}")}));
    wait_until("the member who stayed to recall it", || recalls(&club, BOARD, &secret));
    assert!(!recalls(&club, OTHER_BOARD, &secret));
}

#[test]
fn leaving_a_group_ends_ones_tasks_there_and_nobody_elses() {
    let club = board_group("");
    for (person, text) in [(BOARD, "stays"), (OTHER_BOARD, "goes")] {
        club.say(person, GROUP, "please do", &[call("task_create", json!({"prompt": text, "in_seconds": 6000}))]);
    }
    club.telegram.set_members(GROUP, &[OWNER, BOARD]);
    club.telegram.post(OWNER, GROUP, json!({"left_chat_member": user(OTHER_BOARD)}));
    wait_until("the task to end", || club.column(&["task", "list"], "text") == ["stays"]);
}

#[test]
fn an_announced_newcomer_counts_while_the_services_count_is_stale() {
    let club = board_group("");
    let secret = tell(&club, BOARD, GROUP);
    assert!(club.say(BOARD, GROUP, "go on", &[]).saw(&secret));
    club.telegram.intercept(|method, _| (method == "getchatmembercount").then(|| json!({"ok": true, "result": 4})));
    club.telegram.set_members(GROUP, &[OWNER, BOARD, OTHER_BOARD, STRANGER]);
    club.telegram.post(OWNER, GROUP, json!({"new_chat_members": [user(STRANGER)]}));
    assert!(!club.say(BOARD, GROUP, "go on", &[]).saw(&secret));
}

#[test]
fn the_rest_of_a_long_answer_goes_private_when_a_stranger_joins_after_its_first_part() {
    let club = board_group("");
    let telegram = club.telegram.clone();
    club.telegram.intercept(move |method, params| {
        if method == "sendmessage" && params["text"].as_str().unwrap().contains("opening") {
            telegram.set_members(GROUP, &[OWNER, BOARD, OTHER_BOARD, STRANGER]);
        }
        None
    });
    let answer = format!("opening {} ending", "and so on ".repeat(500));
    club.send_with(BOARD, GROUP, "please do", json!({}), &[Reply::Text(answer)]);
    club.telegram.expect(BOARD, "ending");
    assert!(club.telegram.find(GROUP, "opening").is_some() && club.telegram.find(GROUP, "ending").is_none());
}

#[test]
fn whoami_in_a_group_names_the_circles_that_recall_it_from_outside() {
    let club = Club::start("", "");
    club.telegram.set_members(GROUP, &[OWNER, INSIDER]);
    assert!(club.order(INSIDER, GROUP, "/whoami").contains("can recall this group too: board"));
    club.set_policy("circle.board.recall_groups = []");
    assert!(club.order(INSIDER, GROUP, "/whoami").contains("nobody can recall this group"));
}

#[test]
fn a_forgotten_note_is_gone_from_the_summary_of_the_turn_that_saved_it() {
    let club = Club::start("", "");
    club.model.intercept(|seen| {
        (seen.tools().is_empty() && seen.has("Seaspray")).then(|| Reply::Text("They saved Seaspray.".into()))
    });
    club.ask(OWNER, &[call("memory_save", json!({"text": "The boat is called Seaspray."}))]);
    for _ in 0..4 {
        club.ask(OWNER, &[]);
    }
    club.order(OWNER, OWNER, "/compact");
    assert!(club.ask(OWNER, &[]).saw("They saved Seaspray."));
    let found = club.json(&["memory", "search", "Seaspray"]);
    let note = found.as_array().unwrap().iter().find(|record| record["role"] == "note").unwrap();
    club.run(&["memory", "forget", &note["id"].to_string()]);
    assert!(!club.ask(OWNER, &[]).saw("Seaspray"));
}
