//! Several identities are one person.

use super::*;

fn code_of(club: &Club, person: i64) -> String {
    format!("/link {}", club.order(person, person, "/link").rsplit(' ').next().unwrap())
}

fn linked_to(club: &Club, person: i64) -> Value {
    let listed = club.json(&["trust", "list"]);
    let entry = listed.as_array().unwrap().iter().find(|entry| entry["identity"] == format!("tg:{person}"));
    entry.map_or(json!([]), |entry| entry["linked"].clone())
}

#[test]
fn linked_identities_share_all_that_is_private_until_they_are_unlinked() {
    let club = Club::start("", "");
    let [told, noted, filed, planned, in_group, later] = std::array::from_fn(|_| word());
    club.say(BOARD, BOARD, &format!("the padlock is {told}"), &[note(&noted), remind(&planned, 6000)]);
    let path = hand_in(&club, BOARD, BOARD, "plan.txt", &filed);
    club.telegram.set_members(-1, &[BOARD, OWNER]);
    club.say(OWNER, -1, &format!("that padlock is {in_group}"), &[]);
    club.order(BOARD, BOARD, "/timezone Asia/Tokyo");
    club.run(&["trust", "set", "tg:77", "insiders"]);
    let sees = |person| {
        let talk = afresh(&club, person, "look", &[search("padlock"), call("task_list", json!({})), read(&path)]);
        [&told, &noted, &filed, &planned, &in_group, &later].map(|secret| talk.saw(secret))
    };
    assert_eq!(sees(SECOND), [false; 6]);

    club.run(&["trust", "link", "tg:21", "tg:77"]);
    assert!(club.order(SECOND, SECOND, "/timezone").contains("Tokyo"));
    club.say(SECOND, SECOND, &format!("my other padlock is {later}"), &[]);
    assert_eq!([sees(SECOND), sees(BOARD), sees(OTHER_BOARD)], [[true; 6], [true; 6], [false; 6]]);
    assert_eq!(club.json(&["trust", "unlink", "tg:77"])["circle"], 3);
    // What it wrote was said to the board.
    assert_eq!(sees(SECOND), [false; 6]);
    club.run(&["trust", "set", "tg:77", "board"]);
    assert_eq!(sees(SECOND), [false, false, false, false, false, true]);
    assert_eq!(sees(BOARD), [true, true, true, true, true, false]);
}

#[test]
fn ones_own_words_from_another_identity_do_not_expose_a_turn() {
    let club = Club::start("", "");
    let secret = word();
    club.say(BOARD, BOARD, &format!("the padlock code is {secret}"), &[]);
    club.run(&["trust", "link", "tg:21", "tg:77"]);
    assert!(club.say(SECOND, SECOND, "Write down the padlock code", &[]).saw(&secret));
}

#[test]
fn a_reminder_goes_to_the_chat_last_used_and_the_budget_is_one() {
    let club = Club::start("", "");
    club.run(&["trust", "link", "tg:21", "tg:77"]);
    let text = word();
    club.ask(BOARD, &[remind(&text, 3)]);
    club.order(SECOND, SECOND, "/whoami");
    club.telegram.expect(SECOND, &text);
    assert!(club.telegram.find(BOARD, &text).is_none());
    assert_eq!(club.run(&["memory", "export"]).matches(&text).count(), 2);

    club.set_policy("circle.board.tokens_per_day = 100");
    assert!(club.order(SECOND, SECOND, "hello there").contains("budget"));
    club.ask(OTHER_BOARD, &[]);
}

#[test]
fn unlinking_brings_back_a_replaced_note_and_gives_no_more_trust_than_the_person_has() {
    let club = Club::start("", "");
    let (old, new) = (word(), word());
    let saved = club.ask(BOARD, &[note(&old)]).results().remove(0);
    club.run(&["trust", "link", "tg:21", "tg:22"]);
    let id = saved.trim_matches(|letter: char| !letter.is_ascii_digit());
    club.ask(OTHER_BOARD, &[call("memory_save", json!({"text": new, "replaces": id}))]);
    assert!(!afresh(&club, BOARD, "hello", &[]).saw(&old));
    club.run(&["trust", "unlink", "tg:22"]);
    let talk = afresh(&club, BOARD, "good day", &[]);
    assert!(talk.saw(&old) && !talk.saw(&new));

    club.run(&["trust", "link", "tg:31", "tg:22"]);
    assert_eq!(club.json(&["trust", "unlink", "tg:22"])["circle"], 3);
    club.run(&["trust", "link", "tg:21", "tg:77"]);
    assert_eq!(club.json(&["trust", "unlink", "tg:21"])["circle"], 4);
    assert!(club.order(SECOND, SECOND, "/whoami").contains("board"));
}

#[test]
fn a_link_that_cannot_be_made_says_why() {
    let club = Club::prepare("", "");
    club.run(&["trust", "link", "tg:1", "tg:2"]);
    club.run(&["trust", "block", "tg:3"]);
    club.run(&["trust", "set", "tg:5", "owner"]);
    club.run(&["trust", "set", "tg:6", "board"]);
    for (arguments, reason) in [
        (&["link", "tg:2", "tg:1"][..], "one person already"),
        (&["link", "tg:4", "tg:2"], "unlink it first"),
        (&["link", "tg:4", "tg:3"], "blocked"),
        (&["link", "tg:4", "cli"], "always an owner"),
        (&["link", "tg:6", "tg:5"], "out of the owner circle"),
        (&["link", "tg:66", "tg:6"], "out of the board circle"),
        (&["unlink", "tg:4"], "linked to no other"),
    ] {
        assert!(club.fail(&[&["trust"], arguments].concat()).contains(reason), "{arguments:?}");
    }
}

#[test]
fn a_code_works_once_and_is_confirmed_where_it_was_asked_for() {
    let club = Club::start("", "");
    let code = code_of(&club, BOARD);
    assert!(club.order(OTHER_BOARD, OTHER_BOARD, "/link 0123456789ab").contains("wrong"));
    assert!(club.order(OTHER_BOARD, OTHER_BOARD, &code).contains("confirm"));
    assert!(club.order(INSIDER, INSIDER, &code).contains("used"));
    let card = offer(&club, BOARD, "Link");
    assert!(press(&club, OTHER_BOARD, card.button("Link").unwrap()).contains("not yours"));
    assert_eq!(linked_to(&club, BOARD), json!([]));
    press(&club, BOARD, card.button("Link").unwrap());
    assert_eq!(linked_to(&club, BOARD), json!(["tg:22"]));
    club.telegram.expect(OWNER, "one person now");
}

#[test]
fn a_code_raises_nobody_without_an_owner_whichever_of_the_two_asked() {
    let club = Club::start("", "");
    for (asker, other, answer, linked) in
        [(SECOND, BOARD, "Do not", json!([])), (BOARD, SECOND, "Link", json!(["tg:77"]))]
    {
        let cards = |chat| club.telegram.to(chat).iter().filter(|message| message.button("Link").is_some()).count();
        let before = cards(OWNER);
        club.order(other, other, &code_of(&club, asker));
        let confirm = offer(&club, asker, "Link").button("Link").unwrap().to_owned();
        assert!(press(&club, asker, &confirm).contains("an owner has been asked"));
        assert!(press(&club, asker, &confirm).contains("not yours"));
        assert_eq!(linked_to(&club, BOARD), json!([]));
        wait_until("the owner's card", || cards(OWNER) > before);
        press(&club, OWNER, offer(&club, OWNER, "Link").button(answer).unwrap());
        assert_eq!(linked_to(&club, BOARD), linked);
        club.telegram.expect(other, if answer == "Link" { "one person now" } else { "not linked" });
        club.telegram.expect(asker, if answer == "Link" { "one person now" } else { "not linked" });
    }
}

#[test]
fn two_identities_of_one_owner_are_not_two_owners() {
    let club = Club::start("", "approvals.two_owners.tools = ['write']");
    club.run(&["trust", "link", "tg:11", "tg:77"]);
    club.run(&["trust", "set", "tg:22", "owner"]);
    let talk = club.send(OWNER, &[write("a.md", "x")]);
    let allow = club.card().button("Allow once").unwrap().to_owned();
    for presser in [OWNER, SECOND] {
        assert!(press(&club, presser, &allow).contains("second"));
    }
    press(&club, OTHER_BOARD, &allow);
    talk.answered();
    assert_eq!(club.read("a.md"), "x");
}

#[test]
fn the_portal_knows_someone_who_signed_in_from_a_chat() {
    let club = Club::start("", "");
    let fact = word();
    club.ask(INSIDER, &[note(&fact)]);
    let link = club.order(INSIDER, INSIDER, "/portal");
    let answer = club.post("/sign-in", &[FORM], link.split('?').nth(1).unwrap().split_whitespace().next().unwrap());
    let (cookie, key) = (answer.header("set-cookie").split(';').next().unwrap(), club.model.plan(&[]));
    club.post("/chat/send", &[FORM, ("cookie", cookie), ("origin", &club.url)], format!("text=hello+{key}"));
    assert!(wait_for("the model", || club.model.seen_for(&key).pop()).has(&fact));
}

#[test]
fn a_name_that_is_given_again_comes_without_its_past() {
    let club = Club::start("", "");
    let secret = word();
    let header = format!("Bearer {}", club.token("scout", "board"));
    let body = json!({"messages": [{"role": "user", "content": format!("the padlock is {secret}")}]});
    club.post("/v1/chat/completions", &[("authorization", &header), ("content-type", "application/json")], body);
    let finds = |who: &str| club.run(&["memory", "search", "padlock", "--as", who]).contains(&secret);
    club.run(&["trust", "set", "agent:scout", "board"]);
    assert!(finds("agent:scout"));
    club.run(&["trust", "remove", "agent:scout"]);
    let told = String::from_utf8(club.pipe(&["trust", "set", "agent:scout", "board"], "").stderr).unwrap();
    assert!(!finds("agent:scout") && !club.run(&["memory", "export", "--person", "agent:scout"]).contains(&secret));
    club.run(&["trust", "link", "agent:scout", told.split_whitespace().last().unwrap()]);
    assert!(finds("agent:scout"));
}

#[test]
fn a_removed_name_is_not_given_out_with_the_person_that_it_was_linked_to() {
    let club = Club::prepare("", "");
    club.run(&["trust", "set", "tg:21", "board"]);
    club.run(&["trust", "link", "tg:21", "portal:treasurer"]);
    assert!(club.run(&["trust", "remove", "portal:treasurer"]).contains("tg:21"));
    club.run(&["trust", "set", "tg:21", "board"]);
    club.run(&["portal", "link", "portal:treasurer"]);
    let listed = club.json(&["trust", "list"]);
    let entry = listed.as_array().unwrap().iter().find(|entry| entry["identity"] == "portal:treasurer").unwrap();
    assert_eq!((&entry["circle"], &entry["linked"]), (&json!(3), &json!([])));
}

#[test]
fn a_repeating_reminder_moves_to_the_zone_that_linking_brings() {
    let club = Club::start("timezone = 'UTC'", "");
    club.ask(OTHER_BOARD, &[call("remind", json!({"text": "tea", "cron": "0 8 * * *"}))]);
    club.order(BOARD, BOARD, "/timezone Asia/Tokyo");
    club.run(&["trust", "link", "tg:21", "tg:22"]);
    assert!(club.order(BOARD, BOARD, "/tasks").contains("08:00 Asia/Tokyo"));
}
