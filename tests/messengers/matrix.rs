//! Matrix's rooms, against a real Synapse.

use super::*;
use crate::rig::matrix::{BOT, Matrix, PASSWORD, room_of, setting};

fn start() -> Scene<Matrix> {
    Scene::start(Matrix::start(), "")
}

fn change(matrix: &Matrix, group: &Place, kind: &str, content: Value) {
    matrix.call(OWNER, "PUT", &format!("rooms/{}/state/m.room.{kind}/", room_of(group)), content);
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn a_group_is_closed_only_by_both_its_history_and_its_join_rule() {
    let (scene, secret) = (start(), word());
    let group = scene.service.group(&[OWNER, BOARD]);
    scene.ask(BOARD, &group, &secret, &[]);
    for visibility in ["joined", "world_readable", "invited", "shared"] {
        change(&scene.service, &group, "history_visibility", json!({"history_visibility": visibility}));
        for rule in ["invite", "public", "knock", "restricted", "knock_restricted"] {
            change(&scene.service, &group, "join_rules", json!({"join_rule": rule, "allow": []}));
            let remedy = match (rule, visibility) {
                ("invite" | "knock", "joined" | "invited") => None,
                ("invite" | "knock", _) => Some("since they joined"),
                _ => Some("invite only"),
            };
            let told = scene.order(OWNER, &group, "!whoami");
            assert!(told.contains(remedy.unwrap_or("Here I work in the board circle")), "{visibility} {rule}: {told}");
            assert_eq!(
                scene.ask(OWNER, &group, "and then", &[]).contains(&secret),
                remedy.is_none(),
                "{visibility} {rule}"
            );
        }
    }
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn circlet_makes_a_closed_room_for_those_who_have_a_circle() {
    let scene = start();
    let (matrix, open) = (&scene.service, Place::Group(scene.service.joined_room(&[OWNER, BOARD, STRANGER], &[])));
    assert!(scene.order(OWNER, &open, "!whoami").contains("!closed"));
    assert!(!scene.order(STRANGER, &open, "!closed").contains("I have made"));
    assert!(scene.order(BOARD, &open, "!closed").contains("I have made"));
    let closed = matrix.accept_invitation(BOARD).unwrap();
    while !matrix.is_in(&closed, OWNER) {
        matrix.accept_invitation(OWNER).unwrap();
    }
    assert_eq!(matrix.accept_invitation(STRANGER), None);
    assert_eq!(scene.audience(&Place::Group(closed)), "board");
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn a_direct_room_is_a_group_from_the_invitation_of_a_third_person_on() {
    let (mut scene, secret) = (start(), word());
    scene.ask(OWNER, &Direct(OWNER), &secret, &[]);
    let room = Place::Group(scene.service.direct_room(OWNER));
    scene.club.kill();
    let asked_before = scene.send(OWNER, &Direct(OWNER), "still alone", &[]);
    scene.service.set_member(&room, STRANGER, true);
    scene.serve();
    assert!(!scene.ask(OWNER, &room, "and now", &[]).contains(&secret));
    let new = Place::Group(wait_for("a new direct room", || scene.service.accept_invitation(OWNER)));
    assert!(scene.shown_for(&asked_before, &new).contains(&secret));
    assert_eq!(scene.count(&room, &asked_before), 0);
    scene.service.set_member(&room, STRANGER, false);
    assert_eq!(scene.audience(&room), "others");

    let readable = [setting("history_visibility", json!({"history_visibility": "world_readable"}))];
    assert_eq!(scene.audience(&Place::Group(scene.service.joined_room(&[OWNER], &readable))), "others");
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn an_upgraded_room_keeps_its_memory_and_a_room_that_only_claims_to_be_one_gets_none() {
    let (scene, secret) = (start(), word());
    let (matrix, old) = (&scene.service, scene.service.group(&[OWNER, BOARD]));
    scene.ask(BOARD, &old, &secret, &[]);
    let claim = json!({"preset": "private_chat", "invite": [matrix.user(BOT)], "creation_content": {"predecessor": {"room_id": room_of(&old)}}});
    let claiming = Place::Group(matrix.call(INSIDER, "POST", "createRoom", claim)["room_id"].as_str().unwrap().into());
    assert!(!scene.ask(INSIDER, &claiming, "and then", &[]).contains(&secret));

    let upgraded =
        matrix.call(OWNER, "POST", &format!("rooms/{}/upgrade", room_of(&old)), json!({"new_version": "12"}));
    let new = Place::Group(upgraded["replacement_room"].as_str().unwrap().into());
    matrix.set_member(&new, BOT, true);
    wait_until("the bot to follow", || matrix.is_in(room_of(&new), BOT));
    assert_eq!(scene.audience(&new), "owner");
    assert!(scene.ask(OWNER, &new, "and then", &[]).contains(&secret));
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn an_upgraded_direct_room_stays_direct_when_the_old_one_is_left() {
    let scene = start();
    scene.ask(OWNER, &Direct(OWNER), "hello", &[]);
    let (matrix, old) = (&scene.service, scene.service.direct_room(OWNER));
    let upgraded = matrix.call(OWNER, "POST", &format!("rooms/{old}/upgrade"), json!({"new_version": "12"}));
    let new = Place::Group(upgraded["replacement_room"].as_str().unwrap().into());
    matrix.set_member(&new, BOT, true);
    wait_until("the bot to follow", || matrix.is_in(room_of(&new), BOT));
    matrix.call(OWNER, "POST", &format!("rooms/{old}/leave"), json!({}));
    for _ in 0..2 {
        let key = scene.club.model.plan(&[]);
        matrix.send(OWNER, room_of(&new), "m.room.message", json!({"msgtype": "m.text", "body": key}));
        scene.shown_for(&key, &new);
    }
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn a_newcomers_reply_does_not_fetch_a_list_from_before_they_came() {
    let (scene, secret) = (start(), word());
    let (matrix, group) = (&scene.service, scene.service.group(&[OWNER, BOARD]));
    scene.club.run(&["list", "create", "agenda", "--circle", "board"]);
    scene.club.run(&["list", "add", "agenda", &secret]);
    matrix.say(BOARD, &group, "!lists agenda", None);
    let list = scene.expect(&group, &secret);
    let is_quoted_for = |who| {
        let key = scene.club.model.plan(&[]);
        matrix.say(who, &group, &key, Some(&list));
        scene.shown_for(&key, &group).contains(&secret)
    };
    assert!(is_quoted_for(BOARD));
    matrix.set_member(&group, STRANGER, true);
    matrix.accept_invitation(STRANGER).unwrap();
    assert!(!is_quoted_for(STRANGER));
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn strangers_invitations_are_taken_at_a_limited_rate_and_a_blocked_persons_never() {
    let scene = start();
    let matrix = &scene.service;
    scene.club.run(&["trust", "block", &matrix.identity(99)]);
    let (blocked, of_one) = (matrix.room(&[99], &[]), [(); 3].map(|()| matrix.room(&[STRANGER], &[])));
    let of_many: Vec<_> = (100..112).map(|who| matrix.room(&[who], &[])).collect();
    let joined = |rooms: &[String]| rooms.iter().filter(|room| matrix.is_in(room, BOT)).count();
    wait_until("ten rooms", || joined(&of_one) + joined(&of_many) >= 10);
    matrix.joined_room(&[INSIDER], &[]);
    assert_eq!([joined(&of_one), joined(&of_many), joined(&[blocked])], [2, 8, 0]);
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn odd_events_stall_nothing_and_a_display_name_is_no_identity() {
    let (scene, ignored) = (start(), word());
    let (matrix, room) = (&scene.service, scene.service.direct_room(STRANGER));
    matrix.call(
        STRANGER,
        "PUT",
        &format!("profile/{}/displayname", matrix.user(STRANGER)),
        json!({"displayname": matrix.user(OWNER)}),
    );
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    for (kind, content) in [
        ("m.room.message", json!({"msgtype": "m.text", "body": "deep", "deep": deep})),
        ("m.room.message", json!({"msgtype": "m.notice", "body": ignored})),
        ("m.room.message", json!({"msgtype": "m.file", "body": "a", "url": "mxc://../.."})),
        (
            "m.room.message",
            json!({"msgtype": "m.text", "body": "x", "m.relates_to": {"m.in_reply_to": {"event_id": "$gone"}}}),
        ),
        ("m.room.encrypted", json!({"algorithm": 7})),
        ("m.sticker", json!({})),
    ] {
        matrix.try_call(STRANGER, "PUT", &format!("rooms/{room}/send/{kind}/{}", word()), content);
    }
    assert!(!scene.ask(STRANGER, &Direct(STRANGER), "hello", &[]).contains(&ignored));
    assert_eq!(scene.club.last_turn()["circle"], 4);
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn init_logs_in_and_cross_signs_and_the_first_sync_answers_nothing() {
    let (club, matrix, old) = (Club::prepare("", ""), Matrix::start(), word());
    matrix.device(BOT).ask(json!({"do": "cross_sign"}));
    matrix.call(BOT, "POST", &format!("join/{}", matrix.direct_room(7)), json!({}));
    matrix.say(7, &Direct(7), &old, None);
    let (user, mut scene) = (matrix.user(BOT), Scene { club, service: matrix.clone() });
    let init =
        |password| ["init", "--matrix-homeserver", &matrix.url, "--matrix-user", &user, "--matrix-password", password];
    assert!(scene.club.fail(&init("wrong")).contains("M_FORBIDDEN"));
    let invitation = scene.club.run(&init(PASSWORD));
    assert!(
        scene.doctor("Matrix keys")[0].starts_with("ok")
            && !std::fs::read_to_string(scene.club.home("secrets.toml")).unwrap().contains(PASSWORD)
    );
    scene.serve();
    assert!(scene.order(7, &Direct(7), invitation.split_once("→ ").unwrap().1).contains("owner circle"));
    assert!(!scene.ask(7, &Direct(7), "hello", &[]).contains(&old));

    matrix.call(BOT, "POST", "logout/all", json!({}));
    assert!(scene.doctor("Matrix")[0].starts_with("FAIL"));
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn what_was_said_during_an_earlier_stay_is_not_taken_when_circlet_is_invited_back() {
    let (club, matrix, old) = (Club::prepare("", ""), Matrix::start(), word());
    matrix.token(BOT);
    let room = Place::Group(matrix.room(&[OWNER, BOARD], &[]));
    matrix.call(BOT, "POST", &format!("join/{}", room_of(&room)), json!({}));
    matrix.say(OWNER, &room, &format!("{} {old}", matrix.mention()), None);
    matrix.set_member(&room, BOT, false);
    let scene = Scene::in_club(club, matrix, "");
    scene.service.set_member(&room, BOT, true);
    assert!(!scene.ask(OWNER, &room, "welcome back", &[]).contains(&old));
}
