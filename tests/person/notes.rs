//! Notes are kept once, replaced, and chosen by relevance.

use super::*;

fn id_in(result: &str) -> String {
    result.split('#').nth(1).unwrap().trim_end_matches('.').into()
}

#[test]
fn a_note_is_kept_once_and_forgetting_it_clears_every_turn_that_saved_it() {
    let club = Club::start("", "");
    let fact = word();
    let first = club.ask(BOARD, &[note(&format!("Likes {fact}"))]).results().remove(0);
    let again = club.ask(BOARD, &[note(&format!("likes  {fact}."))]).results().remove(0);
    assert!(again.contains("already") && id_in(&again) == id_in(&first), "{again}");
    assert!(club.ask(BOARD, &[]).saw(&fact));
    club.order(BOARD, BOARD, &format!("/forget {}", id_in(&first)));
    assert!(!club.ask(BOARD, &[]).saw(&fact));
}

#[test]
fn in_a_group_each_note_says_whose_it_is() {
    let club = Club::start("", "");
    club.telegram.set_members(-1, &[BOARD, OTHER_BOARD]);
    for person in [BOARD, OTHER_BOARD] {
        assert!(club.say(person, -1, "note it", &[note("Is vegan")]).results()[0].starts_with("Saved"));
    }
    let talk = club.say(BOARD, -1, "plan a meal", &[]);
    assert!(talk.saw("note for P21 (tg:21): Is vegan") && talk.saw("note for P22 (tg:22): Is vegan"));
}

#[test]
fn a_note_is_replaced_only_from_its_own_chat_and_by_words_as_trusted() {
    let club = Club::start("", "");
    let (old, new) = (word(), word());
    let id = id_in(&club.ask(BOARD, &[note(&format!("Lives in {old}"))]).results()[0]);
    let replace = [call("memory_save", json!({"text": format!("Lives in {new}"), "replaces": format!("#{id}")}))];
    assert!(club.ask(OTHER_BOARD, &replace).results()[0].contains("no note of this chat"));
    assert!(club.send_with(BOARD, BOARD, "see", forwarded(), &replace).answered().results()[0].contains("stays"));
    assert!(afresh(&club, BOARD, "hello there", &[]).saw(&old));

    club.ask(BOARD, &replace);
    let talk = afresh(&club, BOARD, "remember it", &[search(&format!("lives {}", &old[..4]))]);
    assert!(talk.saw(&new) && !talk.saw(&old));
}

#[test]
fn when_not_all_notes_fit_those_that_match_are_shown() {
    let club = Club::start("", "circle.board.max_depth = 1");
    let allergy = word();
    club.ask(BOARD, &[note(&format!("Has an allergy to {allergy}"))]);
    let padding: Vec<_> = (0..9).map(|nth| note(&format!("{nth} {}", "x".repeat(498)))).collect();
    club.ask(BOARD, &padding);
    assert!(!afresh(&club, BOARD, "suggest a film", &[]).saw(&allergy));
    assert!(afresh(&club, BOARD, "mind my allergies", &[]).saw(&allergy));
}

#[test]
fn erasing_a_note_brings_back_another_persons_that_it_replaced() {
    let club = Club::start("", "");
    club.telegram.set_members(-1, &[BOARD, OTHER_BOARD]);
    let old = word();
    let replaced = id_in(&club.say(BOARD, -1, "note it", &[note(&old)]).results()[0]);
    let replace = call("memory_save", json!({"text": "Nothing", "replaces": replaced}));
    let new = id_in(&club.say(OTHER_BOARD, -1, "change it", &[replace]).results()[0]);
    let is_found = || club.run(&["memory", "search", &old]).contains(&old);
    assert!(!is_found());
    club.run(&["memory", "forget", &new]);
    assert!(is_found());
}
