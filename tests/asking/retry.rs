//! The clean retry, and links that stay known.

use super::*;

#[test]
fn an_earlier_forward_holds_up_no_unrelated_request_and_stays_in_the_conversation() {
    let club = Club::start("", "");
    let forward = club.send_with(OWNER, OWNER, "news", forwarded(), &[]).answered().key;
    club.put("a", "x");
    let talk = club.ask(OWNER, &[read("a"), bash("touch mark")]);
    let last = club.model.seen_for(&talk.key).pop().unwrap();
    assert!(club.file("mark").exists() && !last.has(&forward) && last.has("hidden from you"));
    let turn = club.last_turn();
    assert_eq!((&turn["retry"], &turn["influence"], &turn["model_calls"]), (&json!("kept"), &json!(1), &json!(5)));
    assert!(club.order(OWNER, OWNER, "/why").contains("started again without it"));
    assert!(club.ask(OWNER, &[]).saw(&forward));
}

#[test]
fn a_retry_that_makes_no_call_is_never_seen_and_the_first_call_asks() {
    let club = Club::start("", "");
    club.send_with(OWNER, OWNER, "news", forwarded(), &[]).answered();
    club.need_earlier_text();
    let talk = club.send(OWNER, &[bash("touch mark")]);
    club.card();
    assert!(!club.file("mark").exists());
    club.decide("Allow once");
    talk.answered();
    assert!(club.file("mark").exists());
    assert_eq!((&club.last_turn()["retry"], &club.last_turn()["influence"]), (&json!("discarded"), &json!(4)));
    assert!(!club.telegram.state().calls.iter().any(|(_, params, _)| params.to_string().contains("what do you mean")));
}

#[test]
fn there_is_no_retry_for_the_turns_own_forward_or_after_it_has_kept_something() {
    let club = Club::start("", "");
    assert!(asks(club.send_with(OWNER, OWNER, "news", forwarded(), &[bash("touch mark")])));
    assert_eq!(club.last_turn()["retry"], Value::Null);
    assert!(asks(club.send(OWNER, &[call("remind", json!({"text": "x", "in_seconds": 600})), bash("touch mark")])));
    assert_eq!((&club.last_turn()["retry"], club.column(&["task", "list"], "id").len()), (&Value::Null, 1));
}

#[test]
fn a_note_that_only_earlier_text_would_lower_stays_its_speakers() {
    let club = Club::start("", "");
    club.send_with(OWNER, OWNER, "news", forwarded(), &[]).answered();
    club.ask(OWNER, &[call("memory_save", json!({"text": "The gate code is 9020"}))]);
    let found = club.json(&["memory", "search", "gate code"]);
    let notes: Vec<_> = found.as_array().unwrap().iter().filter(|record| record["role"] == "note").collect();
    assert_eq!(notes.iter().map(|note| &note["influence"]).collect::<Vec<_>>(), [1]);
}

#[test]
fn a_pages_links_stay_known_until_the_conversation_ends() {
    let site = Service::start(|_| Answer::new(200, "text/html", "<a href='/a'>a</a> <a href='/b'>b</a>"));
    let club = Club::start(LOCAL_WEB, "");
    let fetch = |path: &str| [call("web_fetch", json!({"url": format!("{}{path}", site.url)}))];
    club.say(OWNER, OWNER, &format!("open {}/page", site.url), &fetch("/page"));
    // Each is passed on, so that no retry can make it the owner's own.
    let follows = |path: &str| !asks(club.send_with(OWNER, OWNER, "open it", forwarded(), &fetch(path)));
    assert!(follows("/a") && !follows("/made-up"));
    club.order(OWNER, OWNER, "/new");
    assert!(!follows("/b"));
    assert_eq!(site.paths(), ["/page", "/a"]);
}
