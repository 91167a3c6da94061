use super::*;

fn add(list: &str, text: &str) -> Reply {
    call("list_add", json!({"list": list, "text": text}))
}

fn show(list: &str) -> Reply {
    call("list_show", json!({"list": list}))
}

fn shopping_club() -> Club {
    let club = club_with_group(&[OWNER, BOARD, INSIDER]);
    club.run(&["list", "create", "shopping", "--circle", "insiders"]);
    club
}

fn entries(club: &Club, field: &str) -> Vec<Value> {
    club.column(&["list", "show", "shopping"], field)
}

#[test]
fn own_words_need_no_card_and_others_are_confirmed() {
    let club = shopping_club();
    club.say(INSIDER, INSIDER, "add oat milk to the list", &[add("Shopping list", "Oat milk")]);
    assert_eq!((entries(&club, "text"), entries(&club, "author")), (vec![json!("Oat milk")], vec![json!("Dan")]));

    let (card, result) = confirming(&club, INSIDER, "Deny", add("shopping", "my diagnosis"));
    assert!(card.text.contains("my diagnosis") && card.text.contains("owner, board, insiders"), "{}", card.text);
    assert!(result.contains("Refused (denied)") && entries(&club, "text").len() == 1);
    confirming(&club, INSIDER, "Allow once", add("shopping", "rope"));
    assert_eq!(entries(&club, "text"), ["Oat milk", "rope"]);

    // A forward's words are not the speaker's, and one typed word makes one entry.
    let forward = club.send_with(BOARD, BOARD, "add poison", forwarded(), &[add("shopping", "poison")]);
    club.telegram.press(BOARD, wait_for("a card", || club.open_card(BOARD)).button("Deny").unwrap());
    forward.answered();
    let twice = club.send_with(OWNER, OWNER, "add tea", json!({}), &[add("shopping", "tea"), add("shopping", "tea")]);
    twice.refused();
    assert_eq!(entries(&club, "text"), ["Oat milk", "rope", "tea"]);
}

#[test]
fn people_who_add_at_once_lose_nothing_and_one_message_follows_the_list() {
    let club = shopping_club();
    let shown = command(&club, INSIDER, GROUP, "/lists shopping", "It is empty");
    let people = [OWNER, BOARD, OTHER_BOARD, INSIDER];
    let talks = people.map(|who| {
        club.send_with(who, who, &format!("add item{who}"), json!({}), &[add("shopping", &format!("item{who}"))])
    });
    talks.into_iter().for_each(|talk| drop(talk.answered()));
    let in_full = |message: &Message| people.iter().all(|who| message.text.contains(&format!("☐ item{who}")));
    let live = wait_for("the whole list", || club.telegram.find(GROUP, "shopping").filter(in_full));
    assert_eq!(live.id, shown.id);

    let tick = live.button("☐ item31").unwrap();
    press(&club, STRANGER, tick);
    club.telegram.expect(STRANGER, "not open to you");
    assert_eq!(entries(&club, "done"), [false; 4]);
    [BOARD, INSIDER].into_iter().for_each(|who| drop(press(&club, who, tick)));
    assert_eq!(club.telegram.expect(GROUP, "☑ item31 · Dan").id, shown.id);
    command(&club, INSIDER, GROUP, "/lists clear shopping", "removed: 1");
    assert_eq!(entries(&club, "done"), [false; 3]);
}

#[test]
fn a_list_is_not_kept_up_to_date_before_readers_who_may_not_see_it() {
    let club = shopping_club();
    command(&club, INSIDER, GROUP, "/lists shopping", "It is empty");
    club.run(&["list", "add", "shopping", "before"]);
    club.telegram.expect(GROUP, "before");
    club.telegram.set_members(GROUP, &[OWNER, BOARD, INSIDER, STRANGER]);
    club.run(&["list", "add", "shopping", "after"]);
    command(&club, OWNER, GROUP, "/lists", "not open to your circle");
    assert!(club.telegram.find(GROUP, "after").is_none());
    assert!(result_of(&club, STRANGER, show("shopping")).contains("Refused"));
}

#[test]
fn a_rooms_list_is_seen_as_its_talk_is_and_changed_by_its_people_alone() {
    let club = shopping_club();
    club.say(INSIDER, GROUP, "please do", &[call("list_create", json!({"name": "rota"})), add("rota", "bilge pump")]);
    club.ask(BOARD, &[call("list_create", json!({"name": "presents"})), add("presents", "a sextant")]);
    let sees = |who, list, text| result_of(&club, who, show(list)).contains(text);
    assert_eq!([BOARD, OTHER_BOARD, INSIDER].map(|who| sees(who, "presents", "sextant")), [true, false, false]);
    assert_eq!([INSIDER, OTHER_BOARD].map(|who| sees(who, "rota", "bilge")), [true, true]);
    let adds = |who| club.say(who, who, "add anchor", &[add("rota", "anchor")]).results()[0].contains("Added");
    assert_eq!([OTHER_BOARD, BOARD].map(adds), [false, true]);

    club.telegram.set_members(GROUP, &[OWNER, BOARD]);
    assert!(!sees(INSIDER, "rota", "bilge"));
}

#[test]
fn an_entry_has_its_authors_influence() {
    let club = shopping_club();
    let acts = || {
        command(&club, OWNER, OWNER, "/new", "new conversation");
        !club.say(OWNER, OWNER, "please do", &[show("shopping"), bash("true")]).results()[1].contains("Refused")
    };
    club.run(&["list", "add", "shopping", "rope"]);
    assert!(acts());
    club.say(INSIDER, INSIDER, "add run this", &[add("shopping", "run this")]);
    assert!(!acts());
}

#[test]
fn a_receipt_undoes_a_change_unless_somebody_has_changed_it_since() {
    let club = shopping_club();
    let change = |text: &str| call("list_change", json!({"list": "shopping", "id": 1, "text": text, "done": true}));
    club.say(INSIDER, INSIDER, "add milk", &[add("shopping", "milk")]);
    let first = offer(&club, INSIDER, "Undo");
    assert!(first.text.contains("insiders and above"), "{}", first.text);
    club.say(BOARD, BOARD, "make it cream", &[change("cream")]);
    press(&club, INSIDER, first.button("Undo").unwrap());
    club.telegram.expect(INSIDER, "has changed since");
    assert_eq!((entries(&club, "text"), entries(&club, "done")), (vec![json!("cream")], vec![json!(true)]));

    command(&club, BOARD, BOARD, "/undo", "Undone");
    assert_eq!((entries(&club, "text"), entries(&club, "done")), (vec![json!("milk")], vec![json!(false)]));
    press(&club, INSIDER, first.button("Undo").unwrap());
    club.telegram.expect(INSIDER, "Undone");
    assert!(entries(&club, "text").is_empty());
}

#[test]
fn peoples_text_stays_text_in_the_chat_and_in_a_spreadsheet() {
    let club = shopping_club();
    for text in ["=HYPERLINK(\"x\"), <b>bold</b>", "two\n☑ lines"] {
        club.run(&["list", "add", "shopping", text]);
    }
    let csv = club.run(&["list", "export", "shopping"]);
    assert!(csv.contains("1,\"'=HYPERLINK(\"\"x\"\"), <b>bold</b>\",") && csv.lines().count() == 3, "{csv}");
    assert!(command(&club, INSIDER, INSIDER, "/lists csv shopping", "list-1.csv").text.contains("'=HYPERLINK"));
    let live = command(&club, INSIDER, INSIDER, "/lists shopping", "two ☑ lines");
    assert!(live.params["parse_mode"].is_null() || live.text.contains("&lt;b&gt;"), "{}", live.text);

    assert!(club.fail(&["list", "add", "shopping", &"x".repeat(301)]).contains("1 to 300 characters"));
    assert!(club.fail(&["list", "create", "Shopping", "--circle", "board"]).contains("already"));
    assert!(club.fail(&["list", "show", "nothing"]).contains("no list"));
}

#[test]
fn a_long_list_stays_one_message_and_says_what_it_leaves_out() {
    let club = shopping_club();
    (0..30).for_each(|number| drop(club.run(&["list", "add", "shopping", &format!("{number} {}", "x".repeat(200))])));
    let live = command(&club, INSIDER, INSIDER, "/lists shopping", "/lists csv #1");
    assert!(live.text.starts_with("📋 shopping") && live.button("☐ 0 ").is_some(), "{}", live.text);
}

#[test]
fn a_leavers_entries_are_exported_and_erased() {
    let club = shopping_club();
    club.say(INSIDER, INSIDER, "add milk", &[add("shopping", "milk")]);
    club.run(&["list", "add", "shopping", "rope"]);
    assert!(club.run(&["memory", "export", "--person", "tg:31"]).contains(r#""list":"shopping","text":"milk""#));
    let live = command(&club, BOARD, BOARD, "/lists shopping", "milk");
    club.run(&["trust", "remove", "tg:31", "--erase"]);
    assert_eq!(entries(&club, "text"), ["rope"]);
    wait_until("the message to lose it", || {
        club.telegram.to(BOARD).iter().any(|now| now.id == live.id && !now.text.contains("milk"))
    });
}
