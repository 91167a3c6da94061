//! Standing grants, and the replay of a policy.

use super::*;

fn grant(club: &Club, call: Reply) -> Message {
    let talk = club.send(BOARD, &[call]);
    let card = club.decide("Always");
    talk.answered();
    card
}

#[test]
fn a_grant_is_as_narrow_as_its_card_says() {
    let mut club = Club::start("", "");
    let rota = || write("docs/rota.md", &word());
    let card = grant(&club, rota());
    assert!(card.text.contains("docs/rota.md, by this person in this chat, at an influence of board"), "{}", card.text);
    grant(&club, bash("touch mark"));
    club.serve();
    assert!(!asks(club.send(BOARD, &[rota(), bash("touch mark")])));

    let group = club.telegram.set_members(-1001, &[OWNER, BOARD]);
    assert!(asks(club.send(BOARD, &[write("docs/rota.md.bak", "x")])));
    assert!(asks(club.send(BOARD, &[bash("touch mark other")])));
    assert!(asks(club.send(OTHER_BOARD, &[rota()])));
    assert!(asks(club.send_with(BOARD, group, "please do", json!({}), &[rota()])));
    assert!(asks(club.send_with(BOARD, BOARD, "why is it so?", json!({}), &[rota()])));
    assert!(asks(club.send_with(BOARD, BOARD, "please do", forwarded(), &[rota()])));
    club.order(BOARD, BOARD, "/new");
    std::fs::remove_file(club.file("docs/rota.md")).unwrap();
    std::os::unix::fs::symlink("../elsewhere", club.file("docs/rota.md")).unwrap();
    assert!(asks(club.send(BOARD, &[rota()])));
}

#[test]
fn a_grant_ends_when_it_is_revoked_and_does_not_come_back_after_a_demotion() {
    let club = Club::start("", "");
    grant(&club, bash("touch mark"));
    assert!(club.order(BOARD, BOARD, "/grants").contains("touch mark"));
    assert!(club.order(OTHER_BOARD, OTHER_BOARD, "/grants").contains("no standing grants"));
    assert!(club.order(OTHER_BOARD, OTHER_BOARD, "/grants revoke 1").contains("no such grant"));
    assert_eq!(club.column(&["grants", "list"], "target"), ["touch mark"]);
    club.run(&["grants", "revoke", "1"]);
    assert!(club.fail(&["grants", "revoke", "1"]).contains("there is no grant 1"));

    grant(&club, bash("touch mark"));
    club.run(&["trust", "set", "tg:21", "insiders"]);
    club.run(&["trust", "set", "tg:21", "board"]);
    assert!(asks(club.send(BOARD, &[bash("touch mark")])));
}

#[test]
fn a_forged_always_grants_nothing_where_the_card_offers_none() {
    let club = Club::start("", "");
    let talk = club.send(BOARD, &[write("AGENTS.md", "x")]);
    let card = club.card();
    assert!(card.button("Always").is_none());
    club.telegram.press(OWNER, &card.button("Allow once").unwrap().replace("once", "always"));
    talk.answered();
    assert_eq!((club.read("AGENTS.md"), club.json(&["grants", "list"])), ("x".into(), json!([])));
}

#[test]
fn a_replay_lists_the_decisions_that_an_overlay_would_change_until_they_are_forgotten() {
    let club = Club::start("", "");
    club.say(BOARD, BOARD, "the lighthouse", &[write("docs/a.md", "x")]);
    club.ask(INSIDER, &[write("docs/b.md", "x")]);
    club.ask(OWNER, &[bash("true"), read("docs")]);
    let replay = |overlay: &str| {
        let file = club.file(&club.put("next.toml", overlay));
        let rows = club.json(&["policy", "replay", file.to_str().unwrap()]);
        let line = |row: &Value| format!("{} {} {} {}", row["turn"], row["tool"], row["was"], row["now"]);
        rows.as_array().unwrap().iter().map(|row| line(row).replace('"', "")).collect::<Vec<_>>()
    };
    let writes = "{ tools = ['write'], write = ['docs'] }";
    let wider = format!("circle.board = {writes}\ncircle.insiders = {writes}\ncircle.owner.except = ['bash']");
    assert!(replay("").is_empty());
    assert_eq!(replay(&wider), ["1 write ask allow", "2 write deny allow", "3 bash allow ask"]);
    club.run(&["memory", "forget", &club.column(&["memory", "search", "lighthouse"], "id")[0].to_string()]);
    assert_eq!(replay(&wider).len(), 2);
    assert!(club.fail(&["policy", "replay", "none.toml"]).contains("there is no file none.toml"));
}
