//! Recall without a cue, and the `history` tool.

use super::*;

#[test]
fn a_strong_match_recalls_with_author_room_and_date_and_a_weak_one_does_not() {
    let club = Club::start("", "");
    let (name, group) = (word(), titled_group(&club, -1, "Regatta", &[BOARD, INSIDER]));
    club.send_with(BOARD, -1, &format!("I named my dinghy {name}"), group, &[]).answered();
    let today = chrono::Utc::now().format("%Y-%m-%d").to_string();
    let asked = afresh(&club, INSIDER, "What is the dinghy named?", &[]);
    assert!(asked.saw(&name) && asked.saw(r#"P21, in the group \"Regatta\": "#) && asked.saw(&today));
    assert_eq!(club.last_turn()["depth"], 2);

    assert!(!afresh(&club, INSIDER, "How fast is a dinghy?", &[]).saw(&name));
    assert_eq!(club.last_turn()["depth"], 1);
    assert!(!afresh(&club, STRANGER, "What is the dinghy named?", &[]).saw(&name));
}

#[test]
fn without_a_cue_only_a_question_takes_what_would_lower_the_turn_and_none_a_strangers_words() {
    let club = Club::start("", "");
    let (own, members, strangers) = (word(), word(), word());
    for (person, secret) in [(OWNER, &own), (BOARD, &members), (STRANGER, &strangers)] {
        club.say(person, person, &format!("the mooring fee is {secret}"), &[]);
    }
    let order = afresh(&club, OWNER, "Write down the mooring fee", &[]);
    assert_eq!([&own, &members, &strangers].map(|secret| order.saw(secret)), [true, false, false]);
    assert_eq!(club.last_turn()["influence"], 1);
    let question = afresh(&club, OWNER, "What is the mooring fee?", &[]);
    assert_eq!([&own, &members, &strangers].map(|secret| question.saw(secret)), [true, true, false]);
}

#[test]
fn recall_without_a_cue_adds_little_and_stays_within_the_rows_depth() {
    let club = Club::start("", "circle.insiders.max_depth = 1");
    for person in [BOARD, INSIDER] {
        for _ in 0..8 {
            club.say(person, person, &format!("harbour dues {}", "and so on ".repeat(100)), &[]);
        }
    }
    let size = |talk: Talk| club.model.seen_for(&talk.key)[0].0.to_string().len();
    let added = |person| {
        let plain = size(afresh(&club, person, "Explain mutual funds", &[]));
        size(afresh(&club, person, "Explain harbour dues", &[])) - plain
    };
    assert!((2000..3000).contains(&added(BOARD)));
    assert_eq!(added(INSIDER), 0);
}

#[test]
fn history_reads_a_groups_talk_in_order_for_those_who_may_see_it() {
    let club = Club::start("", "");
    let group = titled_group(&club, -1, "Board meeting", &[BOARD, OWNER]);
    let said: Vec<_> = (0..110).map(|_| word()).collect();
    let long_ago = chrono::Utc::now().timestamp() - 10 * 86_400;
    for (at, text) in said.iter().enumerate() {
        let mut fields = json!({"text": text, "chat": group["chat"]});
        if at == 0 {
            fields["date"] = long_ago.into();
        }
        club.telegram.post(BOARD, -1, fields);
    }
    club.send_with(BOARD, -1, "that is all", group, &[]).answered();
    let history = |person, arguments| club.ask(person, &[call("history", arguments)]).results().remove(0);
    let found = |result: String| -> Vec<_> {
        result.split_whitespace().filter(|word| said.iter().any(|text| text == word)).map(String::from).collect()
    };
    assert_eq!(found(history(BOARD, json!({"room": "board"}))), said);
    assert_eq!(found(history(BOARD, json!({"room": "Board meeting", "since": "Monday"}))), said[1..]);
    assert!(history(BOARD, json!({"since": "soon"})).contains("not a time"));
    assert!(history(BOARD, json!({"room": "Galley"})).contains("Board meeting"));

    let unknown = history(OTHER_BOARD, json!({"room": "Galley"}));
    assert_eq!(history(OTHER_BOARD, json!({"room": "Board meeting"})), unknown);
    club.telegram.set_members(-1, &[OWNER]);
    assert_eq!(history(BOARD, json!({"room": "Board meeting"})), unknown);
}

#[test]
fn the_front_of_a_long_conversation_changes_in_large_steps() {
    let club = Club::start("", "depth.1.history = 12");
    let second_message = |_| {
        let messages = club.model.seen_for(&club.ask(OWNER, &[]).key)[0].messages().to_vec();
        assert!(messages.len() <= 14);
        messages[1].clone()
    };
    let mut fronts: Vec<_> = (0..19).map(second_message).skip(1).collect();
    fronts.dedup();
    assert_eq!(fronts.len(), 5);
}
