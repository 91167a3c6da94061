//! Kills at random moments, and work that ends the server every time.

use super::*;
use std::collections::HashSet;

const PEOPLE: i64 = 8;

/// Presses each new card's button once, and passes link codes on, as people would while the server comes and goes.
fn play_along(club: &Club, handled: &mut HashSet<i64>) {
    let sent = club.telegram.state().sent.clone();
    for message in sent.iter().filter(|message| handled.insert(message.id)) {
        if let Some(press) = ["Always", "Allow once", "Link"].iter().find_map(|label| message.button(label)) {
            club.telegram.press(message.chat, press);
        } else if let Some((_, code)) =
            message.text.rsplit_once("/link ").filter(|_| (400..500).contains(&message.chat))
        {
            club.telegram.post(message.chat + 100, message.chat + 100, json!({"text": format!("/link {code}")}));
        }
    }
}

#[test]
fn kills_lose_and_repeat_nothing_of_lists_messages_grants_and_links() {
    let mut club = Club::prepare("", "");
    let mut random = fastrand::Rng::with_seed(std::env::var("CIRCLET_SEED").map_or(1, |seed| seed.parse().unwrap()));
    for person in (1..=6).flat_map(|part| (0..PEOPLE).map(move |n| part * 100 + n)) {
        club.run(&["trust", "set", &format!("tg:{person}"), "board"]);
    }
    club.run(&["list", "create", "shopping", "--circle", "board"]);
    club = club.started();
    let (mut handled, mut keys) = (HashSet::new(), Vec::new());
    for n in 0..PEOPLE {
        let entry = call("list_add", json!({"list": "shopping", "text": format!("item{n}")}));
        let message = call("send_message", json!({"to": format!("tg:{}", 600 + n), "text": format!("note{n}")}));
        keys.push([
            club.send_with(100 + n, 100 + n, &format!("add item{n}"), json!({}), &[entry]).key,
            club.send(200 + n, &[message]).key,
            club.send(300 + n, &[write(&format!("docs/{n}.md"), "x")]).key,
        ]);
        club.telegram.post(400 + n, 400 + n, json!({"text": "/link"}));
        for _ in 0..4 {
            pause(random.u64(0..200));
            play_along(&club, &mut handled);
            pause(random.u64(0..30));
            club.serve();
        }
    }
    let links = || number(&club, "SELECT count(*) FROM identities WHERE former_person IS NOT NULL");
    wait_until("all to be done", || {
        play_along(&club, &mut handled);
        let has_answers = |(n, keys): (i64, &[String; 3])| {
            keys.iter()
                .zip([100, 200, 300])
                .all(|(key, part)| club.telegram.find(part + n, &format!("did {key}")).is_some())
        };
        (0..).zip(&keys).all(has_answers) && links() == PEOPLE && number(&club, "SELECT count(*) FROM outbox") == 0
    });
    let entries = club.column(&["list", "show", "shopping"], "text");
    for (n, keys) in (0..).zip(&keys) {
        let [entry, message, file] =
            keys.each_ref().map(|key| usize::from(!club.model.results(key)[0].contains("outcome is unknown"))..=1);
        assert!(entry.contains(&entries.iter().filter(|text| **text == format!("item{n}")).count()), "{entries:?}");
        let relays = number(&club, &format!("SELECT count(*) FROM relays WHERE sender = 'tg:{}'", 200 + n)) as usize;
        assert!(
            message.contains(&relays) && (relays == 1) == club.telegram.find(600 + n, &format!("note{n}")).is_some()
        );
        assert!(file.contains(&usize::from(club.read(&format!("docs/{n}.md")) == "x")));
    }
    let mut granted = club.column(&["grants", "list"], "identity");
    granted.sort_by_key(Value::to_string);
    let expected = (200..200 + PEOPLE).chain(300..300 + PEOPLE);
    assert_eq!(granted, expected.map(|person| json!(format!("tg:{person}"))).collect::<Vec<_>>());
    club.run(&["audit", "verify"]);
}

#[test]
fn a_call_that_the_server_dies_in_five_times_is_given_up_and_one_with_fewer_is_not() {
    for (deaths, told) in [(4, "did qx"), (5, "given it up")] {
        let gate = Gate::default();
        let own = gate.clone();
        let site = Service::start(move |_| {
            own.wait();
            Answer::new(200, "text/plain", "hello")
        });
        let mut club = Club::start("web.allow_private = ['127.0.0.1']", "");
        let url = format!("{}/a", site.url);
        club.send_with(BOARD, BOARD, &format!("fetch {url}"), json!({}), &[call("web_fetch", json!({"url": url}))]);
        for fetches in 1..=deaths {
            wait_until("the fetch", || site.paths().len() == fetches);
            club.serve();
        }
        gate.open();
        club.telegram.expect(BOARD, told);
        club.ask(OWNER, &[]);
        assert_eq!(club.telegram.find(OWNER, "given up some work").is_some(), deaths == 5);
        assert_eq!(site.paths().len(), 5);
    }
}

#[test]
fn a_turn_that_never_gets_a_step_further_is_given_up_and_its_room_goes_on() {
    let mut club = Club::start("", "");
    let gate = Gate::default();
    let own = gate.clone();
    club.model.intercept(move |_| {
        own.wait();
        None
    });
    club.send(BOARD, &[]);
    wait_until("the first call", || club.model.seen().len() == 1);
    club.kill();
    // As if most of its 200 restarts were over.
    rusqlite::Connection::open(club.home("circlet.db"))
        .unwrap()
        .execute("UPDATE turns SET restarts = 195", [])
        .unwrap();
    club.serve();
    for calls in 2..=6 {
        wait_until("the call", || club.model.seen().len() == calls);
        club.serve();
    }
    club.telegram.expect(BOARD, "given it up");
    gate.open();
    club.ask(BOARD, &[]);
}
