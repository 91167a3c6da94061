//! No right outlives the turn or the trust that it came from.

use super::*;

fn task_count(club: &Club) -> usize {
    club.column(&["task", "list"], "id").len()
}

fn defer(club: &Club, calls: &[Reply]) -> (Reply, String) {
    let key = club.model.plan(calls);
    (call("task_create", json!({"prompt": format!("do {key}"), "in_seconds": 1})), format!("did {key}"))
}

#[test]
fn a_task_made_by_a_question_changes_nothing() {
    let club = Club::start("", "");
    for (text, is_request) in [("why is it slow?", false), ("please do", true)] {
        let (task, answer) = defer(&club, &[touch()]);
        club.say(OWNER, OWNER, text, &[task]);
        club.telegram.expect(OWNER, &answer);
        assert_eq!(was_touched(&club), is_request, "{text}");
    }
}

#[test]
fn a_task_made_in_the_terminal_asks_as_its_session_would_have() {
    let club = Club::start("", "");
    let (task, answer) = defer(&club, &[touch()]);
    club.run(&["-p", &format!("do {}", club.model.plan(&[task]))]);
    club.card();
    assert!(!was_touched(&club));
    club.decide("Allow once");
    club.telegram.expect(OWNER, &answer);
    assert!(was_touched(&club));
}

#[test]
fn a_forward_cancels_no_reminder_and_the_owners_own_word_does() {
    let club = Club::start("", "");
    club.ask(OWNER, &[call("remind", json!({"text": "pay the rent", "in_seconds": 6000}))]);
    let cancel = [call("task_cancel", json!({"id": club.column(&["task", "list"], "id")[0]}))];
    club.send_with(OWNER, OWNER, "cancel it", forwarded(), &cancel).refused();
    assert_eq!(task_count(&club), 1);
    club.order(OWNER, OWNER, "/new");
    club.ask(OWNER, &cancel);
    assert_eq!(task_count(&club), 0);
}
