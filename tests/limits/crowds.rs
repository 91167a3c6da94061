//! Many people, many connections and large imports.

use super::*;
use std::io::Write;

#[test]
fn the_sixth_newcomer_gets_a_card_when_they_write_again_later() {
    let club = Club::start("", "");
    (601..=606).for_each(|person| drop(club.ask(person, &[])));
    club.ask(OWNER, &[]);
    assert!(club.telegram.find(OWNER, "tg:605").is_some() && club.telegram.find(OWNER, "tg:606").is_none());
    store(&club).execute("UPDATE once SET until = until - 7200000", []).unwrap();
    club.ask(606, &[]);
    club.telegram.expect(OWNER, "tg:606");
}

#[test]
fn stalled_connections_leave_room_for_tools_and_for_other_clients() {
    let club = Club::start("", "");
    club.put("docs/a.txt", "mooring");
    limit(&club, Resource::Nofile, Some(200));
    let stalls =
        ["GET /healthz HTTP/1.1\r\n", "POST /sign-in HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90\r\n\r\nc"];
    let _clients: Vec<_> = (0..300)
        .map(|n| {
            let mut client = std::net::TcpStream::connect(club.url.trim_start_matches("http://")).unwrap();
            let _ = client.write_all(stalls[n % 2].as_bytes());
            client
        })
        .collect();
    assert_eq!(club.get("/healthz", &[]).status, 200);
    assert!(club.ask(OWNER, &[read("docs/a.txt")]).saw("mooring"));
    assert!(!club.log().contains("cannot accept"));
}

const GROUP: i64 = -9;

/// A group of sixty board members, which has been checked once.
fn large_group() -> (Club, Vec<i64>) {
    let club = Club::start("", "");
    let members: Vec<_> = (1000..1059).chain([BOARD]).collect();
    for person in 1000..1059 {
        let placed = format!(
            "INSERT INTO people (placed) VALUES (2);
            INSERT INTO identities (identity, person) VALUES ('tg:{person}', last_insert_rowid())"
        );
        store(&club).execute_batch(&placed).unwrap();
    }
    club.telegram.set_members(GROUP, &members);
    assert_eq!(turn_in_group(&club).0, 2);
    (club, members)
}

/// The circle of a turn there, and how many members were asked about for it.
fn turn_in_group(club: &Club) -> (i64, usize) {
    club.telegram.state().calls.clear();
    club.say(BOARD, GROUP, "hello", &[]);
    (club.last_turn()["circle"].as_i64().unwrap(), club.telegram.calls("getchatmember").len())
}

#[test]
fn a_large_group_takes_a_handful_of_questions_until_something_changes() {
    let (club, mut members) = large_group();
    assert!(matches!(turn_in_group(&club), (2, 1..=3)));
    club.run(&["trust", "set", "tg:1000", "insiders"]);
    assert!(matches!(turn_in_group(&club), (3, 1..=3)));
    // Unannounced, so only the count tells.
    members.push(STRANGER);
    club.telegram.set_members(GROUP, &members);
    assert!(matches!(turn_in_group(&club), (4, 60..)));
    assert!(matches!(turn_in_group(&club), (4, 1..=3)));
    club.run(&["trust", "set", "tg:41", "insiders"]);
    assert!(matches!(turn_in_group(&club), (3, 60..)));
    club.telegram
        .intercept(|method, _| (method == "getchat").then(|| json!({"ok": true, "result": {"username": "open"}})));
    assert_eq!(turn_in_group(&club).0, 4);
}

#[test]
fn a_swap_in_a_large_group_is_noticed_when_it_is_announced_or_after_a_restart() {
    for is_announced in [true, false] {
        let (mut club, mut members) = large_group();
        members[0] = STRANGER;
        club.telegram.set_members(GROUP, &members);
        match is_announced {
            true => club.telegram.post(1001, GROUP, json!({"left_chat_member": {"id": 1000}})),
            false => club.serve(),
        }
        assert_eq!(turn_in_group(&club).0, 4);
    }
}

#[test]
fn a_server_answers_during_an_import_and_one_that_was_killed_is_completed_by_the_next() {
    let club = Club::start("", "");
    let row = |n: u32| format!("{}\n", json!({"id": n, "text": format!("line w{n} of the log")}));
    let file = club.put("log.jsonl", (0..20_000).map(row).collect::<String>());
    let imported = || number(&club, "SELECT count(*) FROM records WHERE role = 'imported'");
    let mut import = club.command(&["memory", "import", &file]).spawn().unwrap();
    wait_until("the first records", || imported() > 0);
    club.ask(OWNER, &[]);
    import.kill().and_then(|()| import.wait()).unwrap();
    let before = imported();
    assert!(before < 20_000);
    assert_eq!(club.json(&["memory", "import", &file])["skipped"], before);
    assert_eq!(imported(), 20_000);
    assert!(club.ask(OWNER, &[call("memory_search", json!({"query": "w19999"}))]).saw("line w19999"));
}
