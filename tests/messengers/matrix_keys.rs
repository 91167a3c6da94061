//! Matrix's encryption, against a real Synapse and an independent client.

use super::suite::{sent_among_kills, was_read};
use super::*;
use crate::rig::matrix::{Device, Matrix, setting};

pub fn encrypted_room(matrix: &Matrix, members: &[i64]) -> String {
    let history = json!({"history_visibility": if members.len() > 1 { "joined" } else { "shared" }});
    matrix.joined_room(
        members,
        &[setting("encryption", json!({"algorithm": "m.megolm.v1.aes-sha2"})), setting("history_visibility", history)],
    )
}

pub fn signed_device(matrix: &Matrix, who: i64) -> Device {
    let device = matrix.device(who);
    device.ask(json!({"do": "cross_sign"}));
    device
}

/// With a cross-signed device of `who`, and their encrypted direct room.
fn start(who: i64) -> (Scene<Matrix>, Device, String) {
    let scene = Scene::start(Matrix::start(), "");
    let (device, room) = (signed_device(&scene.service, who), encrypted_room(&scene.service, &[who]));
    (scene, device, room)
}

/// Returns the key of the model's plan.
#[track_caller]
fn ask(scene: &Scene<Matrix>, device: &Device, room: &str, replies: &[Reply]) -> String {
    let key = scene.club.model.plan(replies);
    device.say(room, &format!("please {key}"));
    assert_eq!(device.expect(room, &format!("did {key}"))["encrypted"], true);
    key
}

fn can_read(device: &Device, room: &str, key: &str) -> bool {
    device.read(room).iter().any(|event| event["text"].as_str().unwrap().contains(key))
}

#[test]
#[ignore = "needs the Python packages matrix-synapse and matrix-nio"]
fn words_and_files_go_both_ways_and_the_server_sees_none() {
    let ((scene, device, room), forged) = (start(OWNER), word());
    scene.service.send(OWNER, &room, "m.room.message", json!({"msgtype": "m.text", "body": forged}));
    scene.club.put("out/rota.txt", "who rows when");
    ask(&scene, &device, &room, &[call("send_file", json!({"path": "out/rota.txt"}))]);
    device.expect(&room, "who rows when");
    let key = scene.club.model.plan(&[]);
    device.ask(json!({"do": "send_file", "room": room, "name": "fees.txt", "text": "the mooring fee", "caption": key}));
    wait_until("the file", || scene.has_in_inbox("the mooring fee"));
    assert!(!was_read(&scene.club, &forged));
    assert!(scene.service.events(&room).iter().all(|event| event["type"] == "m.room.encrypted"));
}

#[test]
#[ignore = "needs the Python packages matrix-synapse and matrix-nio"]
fn only_a_typed_code_decides_a_card_and_a_replayed_message_does_nothing() {
    let (scene, device, room) = start(OWNER);
    let (matrix, key) = (&scene.service, ask(&scene, &device, &room, &[]));
    let events = matrix.call(OWNER, "GET", &format!("rooms/{room}/messages?dir=b"), Value::Null)["chunk"].take();
    let own = events.as_array().unwrap().iter().find(|event| event["sender"] == *matrix.user(OWNER)).unwrap();
    matrix.send(OWNER, &room, "m.room.encrypted", own["content"].clone());

    let asking = scene.send(BOARD, &Direct(BOARD), "please", &[bash("touch approved")]);
    let card = device.expect(&room, "touch approved");
    matrix.send(
        OWNER,
        &room,
        "m.reaction",
        json!({"m.relates_to": {"rel_type": "m.annotation", "event_id": card["id"], "key": "1️⃣"}}),
    );
    ask(&scene, &device, &room, &[]);
    assert!(!scene.club.file("approved").exists() && scene.club.model.seen_for(&key).len() == 1);
    device
        .say(&room, card["text"].as_str().unwrap().lines().find_map(|line| line.strip_prefix("Allow once: ")).unwrap());
    scene.shown_for(&asking, &Direct(BOARD));
    assert!(scene.club.file("approved").exists());
}

#[test]
#[ignore = "needs the Python packages matrix-synapse and matrix-nio"]
fn keys_go_only_to_the_signed_devices_of_those_who_are_in_the_room() {
    let (scene, owner, _) = start(OWNER);
    let (matrix, [signed, unsigned]) =
        (&scene.service, [signed_device(&scene.service, BOARD), scene.service.device(BOARD)]);
    let room = encrypted_room(matrix, &[OWNER, BOARD]);
    let (key, ignored) = (ask(&scene, &owner, &room, &[]), word());
    assert_eq!([can_read(&signed, &room, &key), can_read(&unsigned, &room, &key)], [true, false]);
    unsigned.say(&room, &ignored);
    unsigned.expect(&room, "not verified");
    signed.ask(json!({"do": "sign", "device": unsigned.ask(json!({"do": "name"}))}));
    ask(&scene, &unsigned, &room, &[]);
    assert!(!was_read(&scene.club, &ignored));

    let session = || matrix.events(&room).pop().unwrap()["content"]["session_id"].take();
    let before = session();
    matrix.set_member(&Place::Group(room.clone()), BOARD, false);
    ask(&scene, &owner, &room, &[]);
    assert_ne!(session(), before);
}

#[test]
#[ignore = "needs the Python packages matrix-synapse and matrix-nio"]
fn a_changed_identity_counts_only_once_an_owner_accepts_it() {
    let ((scene, first, room), ignored) = (start(BOARD), word());
    let (matrix, group) = (&scene.service, scene.service.group(&[OWNER, BOARD]));
    scene.order(OWNER, &Direct(OWNER), "!whoami");
    ask(&scene, &first, &room, &[]);
    let second = signed_device(matrix, BOARD);
    let card = scene.offer(&Direct(OWNER), "Accept the new key");
    second.say(&room, &ignored);
    second.expect(&room, "until an owner accepts");
    scene.send(BOARD, &group, &ignored, &[]);
    scene.expect(&group, "until an owner accepts");
    assert!(scene.audience(&group) == "others" && scene.doctor("accept-keys").len() == 1);
    let typed = card.text.lines().find_map(|line| line.split_once("key: !")).unwrap().1;
    assert!(scene.order(INSIDER, &Direct(INSIDER), &format!("!{typed}")).contains("not yours"));

    matrix.press(OWNER, &Direct(OWNER), &card, "Accept the new key");
    scene.expect(&Direct(OWNER), "counts from now on");
    let key = ask(&scene, &second, &room, &[]);
    assert!(!can_read(&first, &room, &key) && !was_read(&scene.club, &ignored) && scene.audience(&group) == "board");
}

#[test]
#[ignore = "needs the Python packages matrix-synapse and matrix-nio"]
fn without_cross_signing_the_first_device_counts_and_a_second_needs_an_owner() {
    let scene = Scene::start(Matrix::start(), "");
    let (first, room) = (scene.service.device(OWNER), encrypted_room(&scene.service, &[OWNER]));
    ask(&scene, &first, &room, &[]);
    let (second, identity) = (scene.service.device(OWNER), scene.service.identity(OWNER));
    assert!(scene.club.fail(&["trust", "accept-keys", &identity]).contains("no new keys"));
    second.say(&room, "let me in");
    second.expect(&room, "until an owner accepts");
    assert!(!can_read(&second, &room, &ask(&scene, &first, &room, &[])));
    scene.club.run(&["trust", "accept-keys", &identity]);
    assert!(can_read(&first, &room, &ask(&scene, &second, &room, &[])));
}

#[test]
#[ignore = "needs the Python packages matrix-synapse and matrix-nio"]
fn a_message_whose_key_is_late_gets_a_notice_and_then_its_answer() {
    let (mut scene, device, room) = start(OWNER);
    let key = scene.club.model.plan(&[]);
    device.ask(json!({"do": "hold_keys"}));
    device.say(&room, &format!("please {key}"));
    device.expect(&room, "cannot decrypt");
    scene.ask(BOARD, &Direct(BOARD), "others go on", &[]);
    scene.serve();
    device.ask(json!({"do": "release_keys"}));
    device.expect(&room, &format!("did {key}"));
}

#[test]
#[ignore = "needs the Python packages matrix-synapse and matrix-nio"]
fn keys_survive_a_backup_that_is_older_than_the_last_messages() {
    let (mut scene, device, room) = start(OWNER);
    ask(&scene, &device, &room, &[]);
    let archive = scene.club.root.path().join("backup.zip").display().to_string();
    scene.club.run(&["backup", &archive]);
    let later = ask(&scene, &device, &room, &[]);
    scene.club.kill();
    std::fs::rename(scene.club.home(""), scene.club.root.path().join("lost")).unwrap();
    scene.club.run(&["restore", &archive]);
    scene.serve();
    ask(&scene, &device, &room, &[]);
    assert_eq!(scene.club.model.seen_for(&later).len(), 1);
}

#[test]
#[ignore = "needs the Python packages matrix-synapse and matrix-nio"]
fn fifty_kills_lose_and_repeat_nothing() {
    let (mut scene, device, room) = start(OWNER);
    let keys = sent_among_kills(&mut scene, 50, |_, _, text| drop(device.say(&room, text)));
    device.expect(&room, &format!("did {}", keys[49]));
    assert!(keys.iter().all(|key| was_read(&scene.club, key)));
    // Messages that wait together share a turn, so it is each turn that must have one answer, which can be read.
    let answers = Vec::from_iter(device.read(&room).into_iter().map(|event| event["text"].to_string()));
    let turns = scene.club.column(&["turn", "list", "--limit", "200"], "id").len();
    let distinct = std::collections::HashSet::<_>::from_iter(&answers).len();
    assert_eq!([answers.len(), distinct, scene.service.events(&room).len()], [turns; 3], "{answers:?}");
}
