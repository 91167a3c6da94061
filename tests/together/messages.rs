use super::*;

fn message(to: &str, text: &str) -> Reply {
    call("send_message", json!({"to": to, "text": text}))
}

#[track_caller]
fn relay(club: &Club, from: i64, to: i64, text: &str) -> Message {
    confirming(club, from, "Allow once", message(&format!("tg:{to}"), text));
    club.telegram.expect(to, text)
}

fn reply(club: &Club, who: i64, to: &Message, text: &str) {
    let replied = json!({"message_id": to.id, "from": {"id": 900_000_009, "is_bot": true}, "text": to.text});
    club.telegram.post(who, who, json!({"text": text, "reply_to_message": replied}));
}

#[test]
fn a_message_names_its_sender_and_a_reply_goes_back_without_the_model() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    let arrived = relay(&club, INSIDER, BOARD, "Is the crane free?");
    assert!(arrived.text.starts_with("✉️ From Dan (tg:31)\nA reply to this message goes to them"), "{}", arrived.text);
    club.telegram.expect(INSIDER, "Delivered to Ben Ash");
    let asked = club.model.seen().len();
    reply(&club, BOARD, &arrived, "From *ten* on");
    assert!(club.telegram.expect(INSIDER, "From *ten* on").text.starts_with("↩️ Ben Ash (tg:21) answers"));
    assert_eq!(club.model.seen().len(), asked);
    command(&club, OTHER_BOARD, OTHER_BOARD, "/reply 1 forged", "no such message");
}

#[test]
fn members_write_to_members_and_their_own_groups_only() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    confirming(&club, INSIDER, "Allow once", message("the crew", "late today"));
    assert!(club.telegram.expect(GROUP, "late today").text.contains("From Dan"));
    for (who, to, expected) in [
        (INSIDER, "tg:41", "outside-row"),
        (OTHER_BOARD, "Crew", "nobody is known"),
        (OTHER_BOARD, "tg:-500", "denied"),
        (INSIDER, "others", "strangers"),
    ] {
        let result = result_of(&club, who, message(to, "psst"));
        assert!(result.contains(expected), "{to}: {result}");
    }
    relay(&club, OWNER, STRANGER, "welcome");
    assert!([GROUP, STRANGER].iter().all(|chat| club.telegram.find(*chat, "psst").is_none()));
}

#[test]
fn a_shared_name_is_never_guessed() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    let result = result_of(&club, INSIDER, message("ben", "hello"));
    assert!(
        result.contains("Ask which") && result.contains("Ben Ash (tg:21)") && result.contains("Ben Oak (tg:22)"),
        "{result}"
    );
    // Two identities of one person are no two people.
    club.run(&["trust", "link", "tg:22", "portal:oak"]);
    confirming(&club, INSIDER, "Allow once", message("ben oak", "hello"));
    club.telegram.expect(OTHER_BOARD, "hello");
}

#[test]
fn the_sender_learns_what_did_not_arrive() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    club.telegram.intercept(|method, params| {
        let is_refused = method == "sendmessage" && params["chat_id"] == OTHER_BOARD;
        is_refused
            .then(|| json!({"ok": false, "error_code": 403, "description": "Forbidden: bot was blocked by the user"}))
    });
    confirming(&club, INSIDER, "Allow once", message("Anna, Ben Oak", "the mast is down"));
    let report = club.telegram.expect(INSIDER, "was not delivered").text;
    assert!(report.contains("Delivered to Anna") && report.contains("message to Ben Oak (tg:22) was not"), "{report}");
    let finds = |who| club.run(&["memory", "search", "mast", "--as", who]).contains("mast is down");
    assert_eq!(["tg:11", "tg:22"].map(finds), [true, false]);
}

#[test]
fn a_muted_sender_gets_nothing_through_and_a_circle_has_a_rate() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    club.set_policy("circle.insiders.sends_per_hour = 3");
    press(&club, BOARD, relay(&club, INSIDER, BOARD, "one").button("Mute").unwrap());
    club.telegram.expect(BOARD, "Nothing from Dan");
    confirming(&club, INSIDER, "Allow once", message("Ben Ash", "second"));
    club.telegram.expect(INSIDER, "was not delivered");
    command(&club, BOARD, BOARD, "/unmute dan", "can write to you again");
    relay(&club, INSIDER, BOARD, "third");
    assert!(club.telegram.find(BOARD, "second").is_none());
    assert!(result_of(&club, INSIDER, message("Ben Ash", "fourth")).contains("3 an hour"));
}

#[test]
fn a_drafted_answer_leaves_only_as_its_person_confirms_or_rewrites_it() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    club.ask(BOARD, &[call("memory_save", json!({"text": "Away on Monday, at the clinic"}))]);
    let drafted = |calls: &[Reply]| {
        let key = club.model.plan(calls);
        let arrived = relay(&club, INSIDER, BOARD, &format!("When are you free? {key}"));
        assert!(club.model.seen_for(&key).iter().all(|seen| !seen.has("clinic")));
        press(&club, BOARD, arrived.button("Draft").unwrap());
        let card = wait_for("the draft", || club.open_card(BOARD));
        assert!(card.text.contains(&format!("did {key}")) && card.button("Always").is_none(), "{}", card.text);
        assert!(
            club.model.seen_for(&key).iter().any(|seen| seen.has("clinic") && !seen.tools().contains(&"web_fetch"))
        );
        (key, card)
    };
    let (declined, card) = drafted(&[call("web_search", json!({"query": "clinic"})), message("Dan", "clinic")]);
    assert!(club.model.results(&declined).iter().all(|result| result.starts_with("Refused")));
    press(&club, BOARD, card.button("Deny").unwrap());
    club.telegram.expect(BOARD, "Nothing was sent");

    let (rewritten, card) = drafted(&[]);
    reply(&club, BOARD, &card, "Any day but Monday");
    club.telegram.expect(INSIDER, "Any day but Monday");
    wait_until("the draft to be withdrawn", || club.open_card(BOARD).is_none());

    let (confirmed, card) = drafted(&[]);
    press(&club, BOARD, card.button("Allow once").unwrap());
    assert!(club.telegram.expect(INSIDER, &format!("did {confirmed}")).text.contains("Ben Ash (tg:21) answers"));
    for secret in [format!("did {declined}"), format!("did {rewritten}"), "clinic".into()] {
        assert!(club.telegram.find(INSIDER, &secret).is_none(), "{secret}");
    }
}

#[test]
fn a_reminder_for_a_circle_is_confirmed_once_and_skips_whoever_has_left_it() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    let remind =
        |when: (&str, Value)| call("remind", json!({"text": "bring the keys", "to": "the board", when.0: when.1}));
    let (card, _) = confirming(&club, INSIDER, "Allow once", remind(("in_seconds", json!(4))));
    assert!(card.text.contains("read by: owner, board") && !card.text.contains("tg:22"), "{}", card.text);
    club.run(&["trust", "set", "tg:22", "insiders"]);
    assert!(club.telegram.expect(BOARD, "bring the keys").text.starts_with("⏰ A reminder from Dan"));
    club.telegram.expect(INSIDER, "was not delivered");
    assert!(club.telegram.find(OTHER_BOARD, "bring the keys").is_none());

    confirming(&club, BOARD, "Allow once", remind(("cron", json!("0 9 * * 5"))));
    let store = rusqlite::Connection::open(club.home("circlet.db")).unwrap();
    for run in 2..4 {
        store.execute("UPDATE tasks SET next = unixepoch() * 1000", []).unwrap();
        club.run(&["trust", "set", "tg:31", "insiders"]);
        let reminders =
            || club.telegram.to(OWNER).iter().filter(|message| message.text.contains("A reminder from")).count();
        wait_until("the next run", || reminders() == run);
    }
    assert!(club.json(&["approvals", "list"]).as_array().unwrap().is_empty());
}

#[test]
fn a_file_for_others_is_shown_first_and_goes_only_as_it_was_shown() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    let send = |path: &str| call("send_file", json!({"path": path, "to": "Dan"}));
    club.put("out/plan.md", "the harmless plan");
    let talk = club.send(BOARD, &[send("out/plan.md")]);
    let card = wait_for("a card", || club.open_card(BOARD));
    club.telegram.expect(BOARD, "the harmless plan");
    club.put("out/plan.md", "the salaries");
    club.telegram.press(BOARD, card.button("Allow once").unwrap());
    assert!(talk.answered().results()[0].contains("changed-since-asked"));

    club.put("out/plan.md", "the new plan");
    confirming(&club, BOARD, "Allow once", send("out/plan.md"));
    club.telegram.expect(INSIDER, "the new plan");
    let heading = club.telegram.expect(INSIDER, "A file from Ben Ash").text;
    assert!(result_of(&club, INSIDER, read(heading.lines().last().unwrap())).contains("the new plan"));
    assert!(
        result_of(&club, INSIDER, call("send_file", json!({"path": "out/plan.md", "to": "Anna"})))
            .contains("outside-row")
    );
    assert!(club.telegram.find(INSIDER, "salaries").is_none());
}

#[test]
fn an_announcement_reaches_the_chats_of_its_circle() {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    club.ask(STRANGER, &[]);
    let announce = |circle: &str, text: &str| call("portal_announce", json!({"circle": circle, "text": text}));
    confirming(&club, BOARD, "Allow once", announce("board", "fees rise"));
    assert!(club.telegram.expect(OTHER_BOARD, "fees rise").text.starts_with("📣 Ben Ash"));
    confirming(&club, BOARD, "Allow once", announce("others", "open day"));
    for reader in [INSIDER, STRANGER] {
        club.telegram.expect(reader, "open day");
        assert!(club.telegram.find(reader, "fees rise").is_none());
    }
}
