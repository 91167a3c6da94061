//! What Matrix costs, with a Synapse on the same machine and an encrypted direct room.

use super::*;
use rig::matrix::{Matrix, setting};

pub fn run() {
    let (mut club, matrix) = (Club::prepare("", ""), Matrix::start());
    let table = matrix.set_up(&mut club);
    club.configure(&table);
    club.run(&["trust", "set", &matrix.identity(OWNER), "owner"]);
    let start = |started: usize| {
        let began = Instant::now();
        club.launch();
        wait_until("Matrix", || club.log().matches(matrix.greeting()).count() > started);
        began.elapsed()
    };
    let times: Vec<_> = (0..10).map(start).collect();
    println!("the first start, which makes the keys: {:.1?}", times[0]);
    report("later starts, until the first sync is asked for", times[1..].into());
    pause(5000);
    println!("idle memory: {}", memory(&club));

    let device = matrix.device(OWNER);
    device.ask(json!({"do": "cross_sign"}));
    let room = matrix.joined_room(&[OWNER], &[setting("encryption", json!({"algorithm": "m.megolm.v1.aes-sha2"}))]);
    let reply_time = |_| {
        let sent = device.say(&room, "hello there");
        pause(800);
        let sent = matrix.call(OWNER, "GET", &format!("rooms/{room}/event/{}", sent.as_str().unwrap()), Value::Null);
        let time = |event: &Value| event["origin_server_ts"].as_u64().unwrap();
        Duration::from_millis(wait_for("the answer", || time(&matrix.events(&room).pop()?).checked_sub(time(&sent))))
    };
    reply_time(0);
    let before = cpu(&club);
    report("message to reply, by the server's clock", (0..30).map(reply_time).collect());
    println!("CPU for a message: {:.1?}\nmemory after them: {}", (cpu(&club) - before) / 30, memory(&club));
}
