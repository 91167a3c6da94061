//! A real Synapse behind a proxy that makes it fail.

use super::matrix_keys::{encrypted_room, signed_device};
use super::*;
use crate::rig::matrix::Matrix;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// Circlet's calls go to `meddle`, with a way to pass each on. People reach the homeserver directly.
fn behind(meddle: impl Fn(&Asked, &dyn Fn() -> Answer) -> Answer + Send + Sync + 'static) -> (Scene<Matrix>, Service) {
    let matrix = Matrix::start();
    let url = matrix.url.clone();
    let proxy = Service::start(move |asked| meddle(asked, &|| pass_on(&url, asked)));
    (Scene { club: Scene::start(matrix.through(&proxy.url), "").club, service: matrix }, proxy)
}

fn pass_on(url: &str, asked: &Asked) -> Answer {
    let token = Some(("authorization", asked.header("authorization"))).filter(|(_, token)| !token.is_empty());
    let body = String::from_utf8_lossy(&asked.body).into();
    let got = request(&asked.method, &format!("{url}{}", asked.path), token.as_slice(), body);
    Answer::new(got.status, "application/json", got.text)
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn a_pause_is_kept_and_an_event_that_makes_the_server_fail_is_still_answered() {
    let (tries, until) = (Arc::new(AtomicU32::new(0)), OnceLock::new());
    let counted = tries.clone();
    let (scene, _proxy) = behind(move |asked, pass| {
        if asked.path.contains("/send/")
            && *until.get_or_init(|| Instant::now() + Duration::from_secs(1)) > Instant::now()
        {
            counted.fetch_add(1, SeqCst);
            return Answer::json(429, json!({"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": 1000}));
        }
        if asked.path.contains("poison") { Answer::json(500, json!({})) } else { pass() }
    });
    let poison = Posted { id: "$poison".into(), ..Posted::default() };
    scene.service.say(BOARD, &Direct(BOARD), "as you said", Some(&poison));
    wait_until("a failed sync", || scene.club.log().contains("500"));
    scene.ask(OWNER, &Direct(OWNER), "hello", &[]);
    scene.expect(&Direct(BOARD), "noted");
    assert_eq!(tries.load(SeqCst), 1);
}

#[test]
#[ignore = "needs the Python packages matrix-synapse and matrix-nio"]
fn an_encrypted_message_that_is_put_off_does_not_count_as_read() {
    let is_down = Arc::new(AtomicBool::new(true));
    let fails = is_down.clone();
    let (scene, _proxy) =
        behind(
            move |asked, pass| {
                if asked.path.contains("poison") && fails.load(SeqCst) { Answer::json(500, json!({})) } else { pass() }
            },
        );
    let (device, room) = (signed_device(&scene.service, OWNER), encrypted_room(&scene.service, &[OWNER]));
    let [first, second] = [(); 2].map(|()| scene.club.model.plan(&[]));
    device.ask(json!({"do": "hold_keys"}));
    let reply = json!({"msgtype": "m.text", "body": first, "m.relates_to": {"m.in_reply_to": {"event_id": "$poison"}}});
    device.ask(json!({"do": "send", "room": room, "content": reply}));
    device.say(&room, &second);
    device.expect(&room, "cannot decrypt");
    scene.ask(BOARD, &Direct(BOARD), "others go on", &[]);
    device.ask(json!({"do": "release_keys"}));
    device.expect(&room, &format!("did {second}"));
    assert!(scene.club.model.seen_for(&first).is_empty());

    is_down.store(false, SeqCst);
    scene.ask(BOARD, &Direct(BOARD), "something to sync", &[]);
    device.expect(&room, &format!("did {first}"));
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn a_sync_that_is_too_large_is_read_in_pages() {
    let (mut scene, proxy) = behind(|asked, pass| {
        let mut answer = pass();
        // Any two of these messages stand for more than a sync may hold.
        if asked.path.contains("/sync") && String::from_utf8_lossy(&answer.body).matches("enormous").count() > 1 {
            answer.body.resize(65 << 20, b' ');
        }
        answer
    });
    scene.ask(OWNER, &Direct(OWNER), "hello", &[]);
    scene.club.kill();
    let keys = [(); 3].map(|()| scene.send(OWNER, &Direct(OWNER), "enormous", &[]));
    scene.serve();
    let shown = scene.shown_for(&keys[2], &Direct(OWNER));
    assert!(keys.iter().all(|key| shown.contains(key)));
    assert!(proxy.asked.lock().iter().any(|asked| asked.path.contains("/messages")));
}

#[test]
#[ignore = "needs the Python package matrix-synapse"]
fn nothing_private_goes_to_a_new_room_that_the_server_has_opened_to_all() {
    let is_meddling = Arc::new(AtomicBool::new(true));
    let opens = is_meddling.clone();
    let (scene, proxy) = behind(move |asked, pass| {
        let mut answer = pass();
        if asked.path.ends_with("/state") && opens.load(SeqCst) {
            answer.body = String::from_utf8_lossy(&answer.body).replace("\"invited\"", "\"world_readable\"").into();
        }
        answer
    });
    let calls = |part| proxy.asked.lock().iter().filter(|asked| asked.path.contains(part)).count();
    // The owner, who has no room yet, is told of each newcomer.
    scene.club.ask(STRANGER, &[]);
    wait_until("the refusal", || scene.club.log().contains("not theirs alone"));
    assert_eq!([calls("/createRoom"), calls("/send/")], [1, 0]);

    is_meddling.store(false, SeqCst);
    scene.club.ask(STRANGER + 1, &[]);
    wait_until("the message", || calls("/send/") > 0);
}
