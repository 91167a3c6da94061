//! Model calls are billed however they end, and streams have an end.

use super::*;
use std::io::{Read, Write};
use std::sync::Arc;

fn tokens(club: &Club) -> i64 {
    club.column(&["cost"], "input_tokens").iter().map(|tokens| tokens.as_i64().unwrap()).sum()
}

fn halting(club: &Club) -> (Talk<'_>, Gate) {
    let gate = Gate::default();
    let own = gate.clone();
    let talk =
        club.send(BOARD, &[Reply::Halting("so far ".repeat(50), "the end".into(), Arc::new(move || own.is_open()))]);
    wait_until("the call", || !club.model.seen_for(&talk.key).is_empty());
    (talk, gate)
}

#[test]
fn a_call_that_is_stopped_or_killed_is_billed_and_one_that_is_turned_away_is_not() {
    let mut club = Club::start("", "");
    club.send(BOARD, &[Reply::Fail(400, "bad")]);
    wait_until("the refusal", || !club.telegram.to(BOARD).is_empty());
    assert_eq!(club.json(&["cost"]), json!([]));

    let (_, first) = halting(&club);
    club.order(BOARD, BOARD, "/stop");
    wait_until("the turn's end", || club.last_turn()["state"] == "cancelled");
    let stopped = tokens(&club);
    assert!(stopped > 500 && club.last_turn()["input_tokens"] == stopped);

    let (_, second) = halting(&club);
    club.kill();
    assert!(tokens(&club) > 2 * stopped);
    [first, second].iter().for_each(Gate::open);
}

#[test]
fn a_settled_call_is_billed_at_what_the_service_says() {
    let club = Club::start("", "");
    club.ask(BOARD, &[]);
    assert_eq!(tokens(&club), club.model.service.asked.lock().last().unwrap().body.len() as i64 / 4);
}

#[test]
fn a_crowd_does_not_outrun_its_circles_budget() {
    let club = Club::start("model.concurrency = 2", "circle.others.circle_tokens_per_day = 3000");
    let gate = Gate::default();
    let own = gate.clone();
    club.model.intercept(move |_| {
        own.wait();
        None
    });
    let crowd = 9000..9040;
    crowd.clone().for_each(|person| club.telegram.post(person, person, json!({"text": "tell me ".repeat(400)})));
    wait_until("all turns", || club.column(&["turn", "list"], "id").len() == 40);
    gate.open();
    wait_until("a word for each", || crowd.clone().all(|person| !club.telegram.to(person).is_empty()));
    let answered = crowd.clone().filter(|person| club.telegram.find(*person, "noted").is_some()).count();
    let refused = crowd.filter(|person| club.telegram.find(*person, "budget").is_some()).count();
    assert!((2..=4).contains(&answered) && answered + refused == 40, "{answered} and {refused}");
    club.ask(BOARD, &[]);
}

/// A model service that answers with `piece(n)` for each n, until that is `None` or circlet hangs up.
fn club_with_stream(gap_millis: u64, piece: fn(usize) -> Option<String>) -> Club {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut line in listener.incoming().flatten() {
            std::thread::spawn(move || {
                let mut asked = vec![0; 1 << 20];
                let _ = line.read(&mut asked);
                let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n".to_owned();
                for piece in [head].into_iter().chain((0..).map_while(piece)) {
                    line.write_all(piece.as_bytes())?;
                    pause(gap_millis);
                }
                line.shutdown(std::net::Shutdown::Write).and_then(|()| line.read_to_end(&mut asked))
            });
        }
    });
    Club::start(
        &format!("model = {{ base_url = 'http://{address}', timeout = '2s', context_length = 9000, vision = false }}"),
        "",
    )
}

fn delta(delta: Value, finish: Option<&str>) -> String {
    format!("data: {}\n\n", json!({"id": word(), "choices": [{"delta": delta, "finish_reason": finish}]}))
}

#[test]
fn keep_alives_and_empty_events_are_silence_and_reasoning_is_not() {
    let silent = club_with_stream(100, |n| {
        Some(if n % 2 == 0 { ": wait\n\n".into() } else { delta(json!({"content": ""}), None) })
    });
    assert!(silent.order(OWNER, OWNER, "hello there").contains("no answer for 2s"));
    let thinking = club_with_stream(100, |n| match n {
        ..30 => Some(delta(json!({"reasoning_content": "hm"}), None)),
        30 => Some(delta(json!({"content": "at last"}), Some("stop")) + "data: [DONE]\n\n"),
        _ => None,
    });
    assert_eq!(thinking.order(OWNER, OWNER, "hello there"), "at last");
}

#[test]
fn an_endless_answer_is_cut_off_and_billed() {
    let club = club_with_stream(0, |_| Some(delta(json!({"content": "word ".repeat(200)}), None)));
    assert!(club.order(OWNER, OWNER, "hello there").contains("too long"));
    assert!(club.last_turn()["output_tokens"].as_i64() > Some(250_000));
}
