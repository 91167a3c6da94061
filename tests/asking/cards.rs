//! What a card, a refusal and a waiting request show.

use super::*;

#[test]
fn a_waiting_request_is_shown_joined_by_an_equal_call_and_withdrawn_by_its_asker() {
    let club = Club::start("", "");
    club.send(BOARD, &[bash("touch mark")]);
    club.card();
    let again = club.ask(BOARD, &[bash("touch mark")]);
    assert!(again.saw("Waiting for approval as request 1") && again.results()[0].contains("already-waiting"));
    assert_eq!(club.column(&["approvals", "list"], "id"), [1]);

    let lists_it = |person| club.order(person, person, "/approvals").contains("#1");
    assert_eq!([OWNER, BOARD, OTHER_BOARD].map(lists_it), [true, true, false]);
    assert!(club.order(OTHER_BOARD, OTHER_BOARD, "/approvals withdraw 1").contains("No request of yours"));
    assert!(club.order(BOARD, BOARD, "/approvals withdraw 1").contains("Cancelled"));
    club.telegram.expect(OWNER, "Withdrawn");
    assert!(!club.ask(BOARD, &[]).saw("Waiting for approval") && !club.file("mark").exists());
}

#[test]
fn an_edits_card_is_a_diff_with_the_files_readers() {
    let club = Club::start("", "");
    club.put("docs/fees.md", "Fees\nMooring: 120\n");
    let edit = json!({"path": "docs/fees.md", "old": "Fees\nMooring: 120", "new": "Fees\nMooring: 140"});
    club.send(BOARD, &[call("edit", edit), write("docs/fees.md", "x")]);
    let card = club.decide("Deny").text;
    assert!(card.ends_with("\n  Fees\n- Mooring: 120\n+ Mooring: 140"), "{card}");
    assert!(card.contains("whoever reads this file, down to insiders") && !card.contains("whole file"), "{card}");
    assert!(club.card().text.contains("It replaces the whole file."));
}

#[test]
fn a_russian_readers_card_and_why_have_no_english_but_names() {
    let club = Club::start("", "");
    let from = json!({"id": OWNER, "is_bot": false, "first_name": "Анна", "language_code": "ru"});
    let mut fields = forwarded();
    fields["from"] = from.clone();
    club.send_with(OWNER, OWNER, "новости", fields, &[write("docs/а", "текст")]);
    let card = offer(&club, OWNER, "Разрешить один раз").text;
    club.telegram.post(OWNER, OWNER, json!({"text": "/why", "from": from}));
    let why = club.telegram.expect(OWNER, "Ход 1").text;
    let workspace = club.file("").display().to_string();
    for text in [card, why] {
        assert!(text.contains("пересланное сообщение"), "{text}");
        let text = text.replace(&workspace, "");
        let names = ["", "tg", "write", "docs", "path", "content", "lowered", "influence"];
        assert!(text.split(|letter: char| !letter.is_ascii_alphabetic()).all(|word| names.contains(&word)), "{text}");
    }
}

#[test]
fn a_refusal_says_what_would_work() {
    let club = Club::start("", "");
    let results = club.ask(INSIDER, &[read("out/a.md"), write("docs/a.md", "x")]).results();
    assert!(results[0].contains("may read: docs, sites, the chat's own inbox"), "{results:?}");
    assert!(results[1].contains("may use: read, grep") && results[1].contains("more trusted circle"), "{results:?}");
    assert!(club.order(INSIDER, INSIDER, "/why").contains("Ask someone in a more trusted circle"));
}
