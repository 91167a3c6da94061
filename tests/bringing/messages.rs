use super::*;

/// What the model was sent for a message without text.
fn prompt_for(club: &Club, fields: Value) -> Seen {
    let known = club.telegram.to(OWNER).len();
    club.telegram.post(OWNER, OWNER, fields);
    wait_until("an answer", || club.telegram.to(OWNER).len() > known);
    club.model.seen().pop().unwrap()
}

#[test]
fn places_polls_and_rich_text_are_the_senders_and_a_contact_is_not() {
    let club = Club::start("", "");
    let (place, bold) = (json!({"latitude": 47.25, "longitude": -3.5}), json!({"type": "bold", "text": "00"}));
    let blocks = json!([
        {"type": "paragraph", "text": ["Pay 1", bold, " ", {"type": "url", "text": "here", "url": "https://a.test/"}]},
        {"type": "table", "cells": [[{"text": "Mon"}, {}, {"text": "9"}]]},
    ]);
    for (fields, words, influence) in [
        (json!({"location": place}), "latitude 47.25, longitude -3.5", 1),
        (
            json!({"poll": {"question": "When?", "options": [{"text": "Now", "voter_count": 2}]}}),
            "When?; Now (2 votes)",
            1,
        ),
        (json!({"rich_message": {"blocks": blocks}}), "Pay 100 here <https://a.test/>", 1),
        (json!({"rich_message": {"blocks": blocks}}), "| Mon |  | 9 |", 1),
        (json!({"contact": {"first_name": "Harbour office", "phone_number": "+100"}}), "Harbour office +100", 4),
        (json!({"location": place, "venue": {"title": "Pier", "location": place}}), "Pier, latitude 47.25", 4),
    ] {
        assert!(prompt_for(&club, fields).has(words), "{words}");
        assert_eq!(club.last_turn()["influence"], influence, "{words}");
    }
}

#[test]
fn a_round_video_is_the_senders_voice_and_an_audio_file_anybodys() {
    let ear = Service::start(|_| Answer::json(200, json!({"text": "book the hall"})));
    let club = Club::start(&format!("media.transcription.base_url = '{}/v1'", ear.url), "");
    for (kind, influence) in [("video_note", 1), ("audio", 4)] {
        assert!(prompt_for(&club, json!({kind: club.telegram.file("sound", "a.mp4")})).has("book the hall"));
        assert_eq!(club.last_turn()["influence"], influence);
    }
    assert!(String::from_utf8_lossy(&ear.asked.lock()[0].body).contains("gpt-transcribe"));
}

#[test]
fn a_reply_to_ones_own_photo_comes_with_it() {
    let club = Club::start("model.vision = true", "");
    let photo = club.telegram.message(OWNER, OWNER, json!({"photo": [club.telegram.file(b"\x89PNG", "")]}));
    assert!(
        club.send_with(OWNER, OWNER, "and this", json!({"reply_to_message": photo}), &[])
            .answered()
            .saw("data:image/png")
    );
}

#[test]
fn an_edit_is_known_starts_no_turn_and_is_forgotten_with_its_message() {
    let club = Club::start("", "");
    let mut message = club.telegram.message(BOARD, BOARD, json!({"text": "the gate code is 1111"}));
    club.telegram.push(json!({"message": message}));
    club.telegram.expect(BOARD, "noted");
    for text in ["the gate code is 1111", "the gate code is 2222"] {
        message["text"] = text.into();
        club.telegram.push(json!({"edited_message": message}));
    }
    assert!(club.ask(BOARD, &[]).saw("2222") && club.model.seen().len() == 2);
    assert_eq!(club.run(&["memory", "export"]).matches("Has edited").count(), 1);
    club.telegram.post(BOARD, BOARD, json!({"text": "/forget", "reply_to_message": message}));
    wait_until("the edit to go", || !club.run(&["memory", "export"]).contains("2222"));
}

#[test]
fn a_yes_comes_with_its_question_whatever_was_said_in_between() {
    let club = Club::start("", "");
    let group = club.telegram.set_members(-7, &[BOARD, OTHER_BOARD]);
    let (earlier, asked) = (club.say(BOARD, group, "first", &[]).key, club.say(BOARD, group, "second", &[]).key);
    for text in ["on the bus", "nearly there", "at the door"] {
        club.telegram.post(OTHER_BOARD, group, json!({"text": text}));
    }
    club.telegram.post(BOARD, group, json!({"text": "@club_bot yes"}));
    let seen = wait_for("the answer", || club.model.seen().into_iter().nth(2));
    assert!(seen.has(&format!("did {asked}")) && !seen.has(&earlier));
}

#[test]
fn a_bot_api_server_of_ones_own_may_give_a_path_outside_the_home() {
    let club = Club::start("", "");
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file_0");
    std::fs::write(&file, "High tide at noon").unwrap();
    let send = |path: std::path::PathBuf, name: &str| {
        let fields = json!({"document": {"file_id": path, "file_name": name}});
        club.send_with(BOARD, BOARD, "see", fields, &[read(&format!("inbox/room-1/{name}"))])
            .answered()
            .results()
            .remove(0)
    };
    assert_eq!(send(file, "tides.txt"), "High tide at noon");
    assert!(send(club.home("config.toml"), "config.txt").contains("no such file"));
}
