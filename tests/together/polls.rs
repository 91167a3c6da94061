use super::*;

fn poll(more: Value) -> Reply {
    let mut arguments = json!({"question": "Dinner?", "options": ["Coming", "Away"]});
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    call("poll", arguments)
}

#[test]
fn each_member_has_one_changeable_vote_until_it_closes() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    club.say(BOARD, GROUP, "please do", &[poll(json!({}))]);
    let shown = offer(&club, GROUP, "Coming");
    let vote = |who, option| press(&club, who, shown.button(option).unwrap());
    vote(INSIDER, "Coming");
    club.telegram.expect(GROUP, "1 × Coming · Dan");
    vote(INSIDER, "Away");
    vote(OTHER_BOARD, "Away");
    club.telegram.expect(OTHER_BOARD, "not open to you");
    let counted = club.telegram.expect(GROUP, "0 × Coming\n1 × Away · Dan\nNo answer from 2: Anna, Ben Ash");
    assert_eq!(counted.id, shown.id);
    let read = result_of(&club, BOARD, call("list_show", json!({"list": "dinner"})));
    assert!(read.contains("Away (1): Dan") && read.contains("[Have not answered] (2): Anna"), "{read}");
    assert!(
        result_of(&club, BOARD, call("list_add", json!({"list": "dinner", "text": "Coming"}))).contains("is a poll")
    );

    command(&club, INSIDER, GROUP, "/lists close dinner", "only whoever made it");
    command(&club, BOARD, GROUP, "/lists close dinner", "1 × Away");
    vote(OWNER, "Coming");
    club.telegram.expect(OWNER, "The poll is closed");
    assert_eq!(club.column(&["list", "show", "dinner"], "author"), ["Dan"]);
}

#[test]
fn a_poll_for_people_is_confirmed_and_closes_by_the_clock() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    confirming(&club, INSIDER, "Allow once", poll(json!({"to": "Anna, Ben Oak", "closes": "1h"})));
    press(&club, OTHER_BOARD, offer(&club, OTHER_BOARD, "Coming").button("Coming").unwrap());
    club.telegram.expect(INSIDER, "1 × Coming · Ben Oak\n0 × Away\nNo answer from 1: Anna");
    assert!(result_of(&club, BOARD, call("list_show", json!({"list": "dinner"}))).contains("no list"));

    club.ask(OWNER, &[call("poll", json!({"question": "Now?", "options": ["Yes", "No"], "closes": "3s"}))]);
    assert!(club.telegram.expect(OWNER, "The poll is closed").button("Yes").is_none());
}

#[test]
fn a_poll_that_cannot_work_is_refused_before_anyone_is_asked() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    for (more, expected) in [
        (json!({"options": ["Yes"]}), "2 to 12 options"),
        (json!({"options": ["Yes", "yes"]}), "all different"),
        (json!({"to": "Crew, Anna"}), "one group or else to people"),
        (json!({"closes": "2001-01-01"}), "in the past"),
    ] {
        let result = result_of(&club, INSIDER, poll(more));
        assert!(result.contains(expected), "{result}");
    }
}
