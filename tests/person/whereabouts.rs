//! The model knows who speaks, where and when, and schedules follow their person.

use super::*;

#[test]
fn the_model_is_told_the_speaker_the_group_the_commands_and_when_a_late_message_was_written() {
    let club = Club::start("timezone = 'UTC'", "");
    club.run(&["trust", "set", "tg:31", "insiders", "--name", "Bosun"]);
    let mut fields = titled_group(&club, -1, "Regatta", &[BOARD, INSIDER]);
    let written = chrono::Utc::now() - chrono::Days::new(2);
    fields["date"] = written.timestamp().into();
    let talk = club.send_with(INSIDER, -1, "wake me tomorrow", fields, &[]).answered();
    assert!(talk.saw(r#"[From Bosun, in the group \"Regatta\"]"#));
    assert!(talk.saw(&format!("[Written {}]", written.format("%A %Y-%m-%d %H:%M"))));
    assert!(talk.saw("/timezone") && !talk.saw("/trust"));
    let owners = club.ask(OWNER, &[]);
    assert!(owners.saw("/trust") && !owners.saw("[Written"));
}

#[test]
fn two_members_of_one_name_are_told_apart() {
    let club = Club::start("", "");
    club.telegram.set_members(-1, &[BOARD, OTHER_BOARD]);
    club.say(BOARD, -1, "I will pay", &[]);
    let twin = json!({"from": {"id": OTHER_BOARD, "is_bot": false, "first_name": "P21"}});
    let talk = club.send_with(OTHER_BOARD, -1, "I will not", twin, &[]).answered();
    assert!(talk.saw("P21 (tg:21): I will pay") && talk.saw("P21 (tg:22): I will not"));
}

#[test]
fn a_title_that_a_less_trusted_member_may_have_chosen_is_not_shown() {
    let club = Club::start("", "");
    let title = word();
    club.send_with(OWNER, -1, "hello there", titled_group(&club, -1, "Office", &[OWNER, BOARD]), &[]).answered();
    let renamed = titled_group(&club, -1, &title, &[OWNER, BOARD]);
    assert!(club.send_with(OWNER, -1, "hello there", renamed.clone(), &[]).answered().saw(&title));
    club.telegram.set_members(-1, &[OWNER]);
    club.order(OWNER, -1, "/new");
    assert!(!club.send_with(OWNER, -1, "ahoy", renamed, &[]).answered().saw(&title));
    assert_eq!(club.last_turn()["influence"], 1);
}

#[test]
fn a_new_zone_moves_private_repeating_reminders_and_says_what_stays() {
    let club = Club::start("timezone = 'UTC'", "");
    club.telegram.set_members(-1, &[BOARD, OTHER_BOARD]);
    for (chat, text) in [(BOARD, "private"), (-1, "shared")] {
        club.say(BOARD, chat, "set it", &[call("remind", json!({"text": text, "cron": "0 8 * * *"}))]);
    }
    assert!(club.order(BOARD, BOARD, "/timezone Asia/Tokyo").contains("those in groups"));
    assert!(!club.order(INSIDER, INSIDER, "/timezone Asia/Tokyo").contains("reminders"));
    for task in club.json(&["task", "list"]).as_array().unwrap() {
        let next = chrono::DateTime::parse_from_rfc3339(task["next"].as_str().unwrap()).unwrap().to_utc();
        assert_eq!(next.format("%H").to_string(), if task["text"] == "private" { "23" } else { "08" });
    }
}

#[test]
fn task_list_shows_ones_own_and_this_rooms_unless_everyones_are_asked_for() {
    let club = Club::start("", "");
    let (own, members) = (word(), word());
    club.ask(OWNER, &[remind(&own, 6000)]);
    club.ask(BOARD, &[remind(&members, 6000)]);
    let listed = |person, arguments| {
        let result = club.ask(person, &[call("task_list", arguments)]).results().remove(0);
        [result.contains(&own), result.contains(&members)]
    };
    assert_eq!(listed(OWNER, json!({})), [true, false]);
    assert_eq!(listed(OWNER, json!({"everyone": true})), [true, true]);
    assert_eq!(listed(BOARD, json!({"everyone": true})), [false, true]);
}
