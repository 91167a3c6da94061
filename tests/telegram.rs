//! Telegram's media, streaming, delivery rules and groups.

use crate::bringing::printed;
use crate::rig::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

const PNG: &[u8] = b"\x89PNG a picture";

fn refusal(code: u16, description: &str) -> Value {
    json!({"ok": false, "error_code": code, "description": description})
}

#[test]
fn a_pdf_goes_to_its_rooms_inbox_and_carries_its_senders_influence() {
    let club = Club::start("", "circle.board.escalate = false");
    let path = "inbox/room-1/the_plan.pdf";
    let document = json!({"document": club.telegram.file(printed("Regatta in June"), "../the plan.pdf")});
    let talk = club
        .send_with(BOARD, BOARD, "read it", document, &[read(path), call("send_file", json!({"path": path}))])
        .answered();
    assert!(
        talk.saw(&format!("Attached: {path}"))
            && talk.results()[0].contains("Regatta in June")
            && club.telegram.find(BOARD, "%PDF").is_some()
    );
    assert!(!club.ask(OTHER_BOARD, &[read(path)]).saw("Regatta"));
    assert!(club.ask(OWNER, &[read(path)]).saw("Regatta") && club.last_turn()["influence"] == 2);
}

#[test]
fn an_album_is_one_turn_for_a_model_that_sees() {
    let club = Club::start("model.vision = true", "");
    let photo = || json!({"photo": [club.telegram.file(PNG, "")], "media_group_id": "7"});
    club.telegram.post(OWNER, OWNER, photo());
    pause(100);
    club.send_with(OWNER, OWNER, "compare", photo(), &[]).answered();
    let seen = club.model.seen();
    assert_eq!(
        (seen.len(), seen[0].0.to_string().matches("data:image/png;base64,").count(), &club.last_turn()["influence"]),
        (1, 2, &json!(4))
    );
}

#[test]
fn a_picture_goes_to_the_reader_unless_the_question_is_about_its_look() {
    let club = Club::start(
        "model.vision = true\nmedia.reader = 'eye'\nmodels.eye = { base_url = '{model}/v1', name = 'eye' }",
        "",
    );
    club.model.intercept(|seen| (seen.0["model"] == "eye").then(|| Reply::Text("TOTAL 42".into())));
    for (question, is_read) in [("what colour is it?", false), ("add this receipt up", true)] {
        let talk =
            club.send_with(OWNER, OWNER, question, json!({"photo": [club.telegram.file(PNG, "")]}), &[]).answered();
        assert_eq!((talk.saw("TOTAL 42"), talk.saw("base64")), (is_read, !is_read));
    }
}

#[test]
fn voice_is_transcribed_and_what_cannot_be_used_is_told() {
    let mut club = Club::start("media.whisper = 'none'", "");
    let voice = json!({"voice": club.telegram.file("OggS sound", "voice.ogg")});
    for (fields, told) in [
        (voice.clone(), "no transcription"),
        (json!({"photo": [club.telegram.file(PNG, "")]}), "cannot look"),
        (json!({"document": {"file_id": "0", "file_size": 30_000_000}}), "over 20 MB"),
        (json!({"sticker": {}}), "not this kind"),
    ] {
        club.telegram.post(OWNER, OWNER, fields);
        club.telegram.expect(OWNER, told);
    }
    assert!(club.model.seen().is_empty());
    let ear = Service::start(|asked| {
        Answer::json(
            200,
            json!({
                "text": if String::from_utf8_lossy(&asked.body).contains("OggS sound") { "book the hall" } else { "" },
            }),
        )
    });
    club.configure(&format!("media.transcription = {{ base_url = '{}/v1', name = 'whisper' }}", ear.url));
    club.serve();
    club.telegram.post(OWNER, OWNER, voice);
    club.telegram.expect(OWNER, "noted");
    assert!(club.model.seen()[0].has("book the hall") && ear.paths() == ["/v1/audio/transcriptions"]);
}

#[test]
fn a_slow_download_holds_up_no_other_room() {
    let club = Club::start("", "");
    let telegram = club.telegram.clone();
    club.telegram.intercept(move |method, _| (method == "getfile").then(|| telegram.expect(OWNER, "did")).and(None));
    let slow = club.send_with(BOARD, BOARD, "keep it", json!({"document": club.telegram.file("x", "a.txt")}), &[]);
    wait_until("the download", || !club.telegram.calls("getfile").is_empty());
    club.ask(OWNER, &[]);
    slow.answered();
}

#[test]
fn a_slow_download_shows_typing_and_can_be_stopped() {
    let club = Club::start("", "");
    let telegram = club.telegram.clone();
    club.telegram.intercept(move |method, _| (method == "getfile").then(|| telegram.expect(OWNER, "did")).and(None));
    let slow = club.send_with(OWNER, OWNER, "keep it", json!({"document": club.telegram.file("x", "a.txt")}), &[]).key;
    wait_until("the typing", || !club.telegram.calls("sendchataction").is_empty());
    assert_eq!(club.order(OWNER, OWNER, "/stop"), "Stopped.");
    assert!(!club.ask(OWNER, &[]).saw(&slow));
}

#[test]
fn a_groups_document_is_fetched_once_somebody_asks_about_it() {
    let club = Club::start("", "");
    let group = club.telegram.set_members(-5, &[OWNER, BOARD]);
    club.say(BOARD, group, "hello", &[]);
    let posted = club.telegram.message(BOARD, group, json!({"document": club.telegram.file("the rota", "a.txt")}));
    club.telegram.push(json!({"message": posted}));
    club.say(OWNER, group, "later", &[]);
    assert!(club.telegram.calls("getfile").is_empty());
    let talk =
        club.send_with(OWNER, group, "read it", json!({"reply_to_message": posted}), &[read("inbox/room-1/a.txt")]);
    assert_eq!(talk.answered().results(), ["the rota"]);
}

#[test]
fn text_streams_masked_as_drafts_or_edits_but_not_into_a_trusted_group() {
    let club = Club::start("", "");
    let open = club.telegram.set_members(-5, &[OWNER, STRANGER]);
    let trusted = club.telegram.set_members(-6, &[OWNER, BOARD]);
    for (chat, method, streams) in
        [(OWNER, "sendmessagedraft", true), (open, "sendmessage", true), (trusted, "sendchataction", false)]
    {
        let telegram = club.telegram.clone();
        let began = std::time::Instant::now();
        let has_shown = move || {
            telegram.calls(method).iter().any(|call| call["chat_id"] == chat)
                && (streams || began.elapsed().as_secs() >= 2)
        };
        let halting = Reply::Halting(
            "<think>hm</think>**Half** ghp_aB3aB3aB3aB3".into(),
            format!("{} done", "aB3".repeat(8)),
            Arc::new(has_shown),
        );
        club.send_with(OWNER, chat, "write", json!({}), &[halting]);
        club.telegram.expect(chat, "done");
        let shown: Vec<_> = club
            .telegram
            .state()
            .calls
            .iter()
            .filter(|(_, call, _)| call["chat_id"] == chat)
            .filter_map(|(_, call, _)| call["text"].as_str().map(String::from))
            .collect();
        assert_eq!(shown, ["<b>Half</b>", "<b>Half</b> [secret] done"][usize::from(!streams)..]);
        assert_eq!(club.telegram.to(chat).len(), 1);
    }
}

#[test]
fn delivery_resumes_after_a_429_falls_back_to_plain_text_and_gives_up_on_a_403() {
    let club = Club::start("", "");
    let has_flooded = AtomicBool::new(false);
    club.telegram.intercept(move |_, call| match call["text"].as_str()? {
        _ if call["chat_id"] == BOARD => Some(refusal(403, "Forbidden: bot was blocked by the user")),
        _ if call["parse_mode"] == "HTML" => Some(refusal(400, "Bad Request: can't parse entities: no")),
        text if text.starts_with('b') && !has_flooded.swap(true, SeqCst) => Some(json!({
            "ok": false,
            "error_code": 429,
            "description": "Too Many Requests",
            "parameters": {"retry_after": 1},
        })),
        _ => None,
    });
    club.send(BOARD, &[]);
    let paragraphs = ["a", "b", "c"].map(|letter| letter.repeat(3000));
    club.send(OWNER, &[Reply::Text(format!("**{}**", paragraphs.join("**\n\n**")))]);
    club.telegram.expect(OWNER, "ccc");
    assert_eq!(club.telegram.to(OWNER).iter().map(|message| message.text.clone()).collect::<Vec<_>>(), paragraphs);
    assert_eq!(club.telegram.calls("sendmessage").iter().filter(|call| call["chat_id"] == BOARD).count(), 1);
}

#[test]
fn sends_to_one_chat_are_paced() {
    let club = Club::start("telegram.pace = true", "");
    let asked = std::time::Instant::now();
    club.send(OWNER, &[Reply::Text("word ".repeat(2000) + "end")]);
    assert!(club.telegram.expect(OWNER, "end").at.duration_since(asked).as_secs() >= 2);
}

#[test]
fn a_hung_poll_is_dropped_and_a_conflict_is_explained() {
    let club = Club::prepare("telegram.poll_timeout = 1", "");
    let has_hung = AtomicBool::new(false);
    let telegram = club.telegram.clone();
    club.telegram.intercept(move |method, _| {
        (method == "getupdates" && !has_hung.swap(true, SeqCst)).then(|| telegram.expect(OWNER, "did")).and(None)
    });
    let club = club.started();
    club.ask(OWNER, &[]);
    assert!(club.log().contains("got no answer"));
    club.telegram.intercept(|method, _| {
        (method == "getupdates").then(|| refusal(409, "Conflict: terminated by other getUpdates request"))
    });
    wait_until("the explanation", || club.run(&["status"]).contains("another program"));
    club.telegram.intercept(|_, _| None);
    wait_until("the recovery", || club.run(&["status"]).contains("@club_bot"));
}

#[test]
fn a_message_that_is_fetched_before_the_bot_is_known_waits_for_that() {
    let mut club = Club::start("", "");
    club.kill();
    club.telegram.intercept(|method, _| (method == "getme").then(|| refusal(401, "Unauthorized")));
    let talk = club.send(OWNER, &[]).key;
    club.telegram.state().calls.clear();
    club.serve();
    wait_until("a second try", || club.telegram.calls("getme").len() > 1);
    assert_eq!((club.telegram.calls("getupdates").len(), club.model.seen().len()), (1, 0));
    club.telegram.intercept(|_, _| None);
    club.telegram.expect(OWNER, &format!("did {talk}"));
}

#[test]
fn a_webhook_takes_only_posts_with_its_secret() {
    let club = Club::start("telegram.webhook_url = 'https://bot.test/telegram'", "");
    let secret = wait_for("the registration", || club.telegram.calls("setwebhook").pop())["secret_token"]
        .as_str()
        .unwrap()
        .to_owned();
    let update = |text| json!({"update_id": 1, "message": club.telegram.message(OWNER, OWNER, json!({"text": text}))});
    let post =
        |secret, text| club.post("/telegram", &[("x-telegram-bot-api-secret-token", secret)], update(text)).status;
    assert_eq!([post("wrong", "forged"), post(&secret, "real")], [403, 200]);
    club.telegram.expect(OWNER, "noted");
    assert!(!club.model.seen()[0].has("forged") && club.telegram.calls("getupdates").is_empty());
}

#[test]
fn in_a_group_only_a_person_who_addresses_the_bot_is_answered() {
    let club = Club::start("", "");
    let group = club.telegram.set_members(-5, &[OWNER, BOARD]);
    let topic = |mut fields: Value| {
        (fields["message_thread_id"], fields["is_topic_message"]) = (json!(9), json!(true));
        fields
    };
    for fields in [
        json!({
            "text": "lunch at noon",
            "entities": [{"type": "of_the_future"}],
            "reply_to_message": {"from": {"id": 900_000_009}, "forum_topic_created": {}},
        }),
        json!({"text": "@club_bot from a bot", "from": {"id": 7, "is_bot": true}}),
        json!({"text": "/help@other_bot or @club_bot2"}),
    ] {
        club.telegram.post(BOARD, group, topic(fields));
    }
    club.telegram
        .push(json!({"edited_message": club.telegram.message(BOARD, group, json!({"text": "@club_bot edited"}))}));
    assert!(club.send_with(OWNER, group, "when", topic(json!({})), &[]).answered().saw("P21: lunch at noon"));
    assert_eq!((club.model.seen().len(), &club.telegram.to(group)[0].params["message_thread_id"]), (1, &json!(9)));
    assert!(!club.say(OWNER, group, "and here", &[]).saw("lunch"));
    club.send_with(1_087_968_824, group, "as admin", json!({"sender_chat": {"id": group}}), &[]).answered();
    assert_eq!(club.last_turn()["circle"], 4);
}

#[test]
fn a_group_keeps_its_history_when_it_moves() {
    let club = Club::start("", "");
    let [old, new] = [-5, -1005].map(|group| club.telegram.set_members(group, &[OWNER, BOARD]));
    let before = club.say(BOARD, old, "hello", &[]).key;
    club.telegram.post(OWNER, new, json!({"migrate_from_chat_id": old}));
    club.telegram.post(OWNER, old, json!({"migrate_to_chat_id": new}));
    assert!(club.say(BOARD, new, "again", &[]).saw(&before));
}

#[test]
fn a_newcomer_gets_one_card_and_only_an_owners_own_word_places_them() {
    let club = Club::start("", "");
    for _ in 0..2 {
        club.ask(STRANGER, &[]);
    }
    let card = club.telegram.expect(OWNER, "tg:41");
    club.telegram.press(BOARD, card.button("owner").unwrap());
    club.telegram.post(OWNER, OWNER, json!({"text": "/trust tg:41 owner", "forward_origin": {"type": "hidden_user"}}));
    club.telegram.expect(OWNER, "noted");
    assert!(club.order(STRANGER, STRANGER, "/whoami").contains("others") && club.telegram.to(OWNER).len() == 2);
    club.telegram.press(OWNER, card.button("board").unwrap());
    club.telegram.post(
        STRANGER,
        STRANGER,
        json!({"text": "/whoami", "from": {"id": STRANGER, "language_code": "ru-RU"}}),
    );
    club.telegram.expect(STRANGER, "круг правление");
    let menu = |person| {
        wait_for("the menu", || {
            club.telegram.calls("setmycommands").into_iter().find(|call| call["scope"]["chat_id"] == person)
        })
        .to_string()
    };
    assert_eq!([OWNER, STRANGER].map(|person| menu(person).contains("\"trust\"")), [true, false]);
}
