//! Deputies, and several owners.

use super::*;

#[test]
fn a_deputy_decides_single_calls_of_other_members_until_the_term_ends() {
    let club = Club::start("", "");
    let talk = club.send(BOARD, &[write("docs/a.md", "x"), write("docs/b.md", "x")]);
    club.card();
    club.run(&["trust", "deputy", "tg:22", "--until", "7d"]);
    let card = offer(&club, OTHER_BOARD, "Deny");
    assert!(card.button("Allow task").is_none() && card.button("Always").is_none());
    let forged = card.button("Allow once").unwrap().replace("once", "task");
    assert!(press(&club, OTHER_BOARD, &forged).contains("Allowed once"));
    club.telegram.expect(OWNER, "Allowed once: tg:22");

    let second = club.telegram.expect(OTHER_BOARD, "docs/b.md");
    club.run(&["trust", "deputy", "tg:22", "--off"]);
    assert!(press(&club, OTHER_BOARD, second.button("Allow once").unwrap()).contains("not yours"));
    talk.refused();
    assert_eq!([club.read("docs/a.md"), club.read("docs/b.md")], ["x", ""]);
}

#[test]
fn a_deputy_decides_nothing_of_their_own_of_an_owner_or_from_above_their_circle() {
    let club = Club::start("", "");
    for deputy in ["tg:22", "tg:31"] {
        club.run(&["trust", "deputy", deputy, "--until", "7d"]);
    }
    for asker in [OTHER_BOARD, OWNER] {
        let talk = club.send_with(asker, asker, "do", forwarded(), &[bash("touch mark")]);
        let card = club.card();
        for deputy in [OTHER_BOARD, INSIDER] {
            assert!(press(&club, deputy, card.button("Allow once").unwrap()).contains("not yours"));
            assert!(club.open_card(deputy).is_none());
        }
        talk.refused();
    }
    assert!(!club.file("mark").exists());
    for (arguments, reason) in [(["tg:41", "--until=7d"], "cannot be a deputy"), (["tg:21", "--off"], "is no deputy")] {
        assert!(club.fail(&[&["trust", "deputy"], &arguments[..]].concat()).contains(reason));
    }
}

#[test]
fn a_demotion_ends_a_deputys_term() {
    let club = Club::prepare("", "");
    club.run(&["trust", "set", "tg:22", "board"]);
    club.run(&["trust", "deputy", "tg:22", "--until", "7d"]);
    let is_deputy = |circle| !club.json(&["trust", "set", "tg:22", circle])["deputy_until"].is_null();
    assert_eq!(["board", "insiders", "board"].map(is_deputy), [true, false, false]);
}

#[test]
fn what_needs_two_owners_runs_only_after_two_different_ones_allow_it() {
    let club = Club::start("", "approvals.two_owners.paths = ['sites/shop']");
    club.run(&["trust", "set", "tg:22", "owner"]);
    club.put("sites/shop/price", "old");
    club.ask(OWNER, &[write("docs/free.md", "x"), bash("perl -e 'open F, q(>sites/shop/price)'")]);
    assert_eq!([club.read("docs/free.md"), club.read("sites/shop/price")], ["x", "old"]);

    let talk = club.send(OWNER, &[bash("echo new > sites/shop/price")]);
    let card = club.card();
    assert!(card.button("Allow task").is_none() && card.button("Always").is_none());
    let allow = card.button("Allow once").unwrap();
    for _ in 0..2 {
        assert!(press(&club, OWNER, allow).contains("second owner"));
    }
    assert_eq!(club.read("sites/shop/price"), "old");
    press(&club, OTHER_BOARD, allow);
    talk.answered();
    assert_eq!(club.read("sites/shop/price"), "new\n");
    assert!(press(&club, OWNER, allow).contains("has been decided"));
}
