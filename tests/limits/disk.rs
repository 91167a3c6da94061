//! A full disk, quotas and retention.

use super::*;

/// The limit on a file's size stands in for the disk. It leaves room for the log, which is much the shorter.
fn disk_filler(club: &Club) -> impl Fn() + Send + Sync + 'static {
    let server = Pid::from_raw(club.pid() as i32);
    move || _ = prlimit(server, Resource::Fsize, Rlimit { current: Some(10_000), maximum: None }).unwrap()
}

fn wait_for_two_tries(club: &Club) {
    wait_until("two tries", || club.log().matches("waiting for the store").count() >= 2);
    limit(club, Resource::Fsize, None);
}

#[test]
fn a_call_that_could_not_be_stored_takes_no_later_message_with_it() {
    let club = Club::start("", "circle.insiders.messages_per_minute = 2");
    let bearer = format!("Bearer {}", club.token("caller", "insiders"));
    let ask = || {
        let body = json!({"messages": [{"role": "user", "content": "hi"}]});
        club.post("/v1/chat/completions", &[("authorization", &bearer)], body).status
    };
    assert_eq!(ask(), 200);
    disk_filler(&club)();
    assert!((0..3).all(|_| ask() >= 500));
    limit(&club, Resource::Fsize, None);
    club.ask(OWNER, &[]);
    // Nor did they count against the rate.
    assert_eq!(ask(), 200);
}

#[test]
fn an_answer_is_paid_for_once_though_the_disk_fills_while_the_model_writes() {
    let club = Club::start("", "");
    let fill = disk_filler(&club);
    club.model.intercept(move |_| {
        fill();
        None
    });
    let talk = club.send(OWNER, &[]);
    wait_for_two_tries(&club);
    talk.answered();
    assert_eq!(club.model.seen().len(), 1);
}

#[test]
fn an_answer_is_sent_once_though_the_disk_fills_as_it_goes_out() {
    let club = Club::start("", "");
    let fill = disk_filler(&club);
    club.telegram.intercept(move |method, _| (method == "sendmessage").then(&fill).and(None));
    club.ask(OWNER, &[]);
    club.telegram.intercept(|_, _| None);
    wait_for_two_tries(&club);
    club.ask(OWNER, &[]);
    assert_eq!(club.telegram.to(OWNER).len(), 2);
}

fn hand_in(club: &Club, person: i64, bytes: usize) -> bool {
    let name = format!("{}.bin", word());
    let document = json!({"document": club.telegram.file(vec![1; bytes], &name)});
    club.send_with(person, person, "keep this", document, &[]).answered().saw(&name)
}

#[test]
fn files_fit_a_persons_quota_and_their_circles() {
    let club = Club::start("", "circle.others = { bytes_per_day = '100 kB', circle_bytes_per_day = '150 kB' }");
    let kept = [(STRANGER, 60_000), (STRANGER, 60_000), (42, 60_000), (43, 60_000), (INSIDER, 60_000)];
    assert_eq!(kept.map(|(person, bytes)| hand_in(&club, person, bytes)), [true, false, true, false, true]);
    club.telegram.expect(STRANGER, "again tomorrow");
    club.telegram.expect(OWNER, "used up for tg:41");
}

#[test]
fn talk_in_a_group_counts_against_the_quota_and_commands_still_work_past_it() {
    let club = Club::start("", "circle.others.messages_per_day = 3");
    let group = club.telegram.set_members(-1, &[STRANGER, INSIDER]);
    for person in [STRANGER, INSIDER] {
        (0..5).for_each(|_| club.telegram.post(person, group, json!({"text": format!("chatter of {person}")})));
    }
    club.say(INSIDER, group, "done", &[]);
    let all = club.run(&["memory", "export"]);
    assert_eq!([STRANGER, INSIDER].map(|person| all.matches(&format!("chatter of {person}")).count()), [3, 5]);
    assert!(club.order(STRANGER, STRANGER, "hello").contains("again tomorrow"));
    assert!(club.order(STRANGER, STRANGER, "/whoami").contains("tg:41"));
}

#[test]
fn owners_are_warned_of_a_low_disk_and_alone_hand_in_files() {
    let club = Club::start("storage = { warn_below = 'unlimited', refuse_below = 'unlimited' }", "");
    club.telegram.expect(OWNER, "are free on circlet");
    assert_eq!([hand_in(&club, BOARD, 10), hand_in(&club, OWNER, 10)], [false, true]);
    club.telegram.expect(BOARD, "nearly full");
}

#[test]
fn retention_erases_old_talk_and_files_and_spares_notes_tasks_and_what_is_new() {
    let mut club = Club::start("", "");
    let [said, noted, new] = [word(), word(), word()];
    let kept =
        [call("memory_save", json!({"text": noted})), call("remind", json!({"text": "pay", "in_seconds": 9999}))];
    club.say(BOARD, BOARD, &format!("the padlock is {said}"), &kept);
    assert!(hand_in(&club, BOARD, 10));
    let month = 31 * 86_400_000_i64;
    let aged =
        format!("UPDATE records SET time = time - {month}; UPDATE file_labels SET labelled = labelled - {month}");
    store(&club).execute_batch(&aged).unwrap();
    club.say(BOARD, BOARD, &new, &[]);
    let left = |club: &Club| {
        let all = club.run(&["memory", "export"]);
        let files =
            std::fs::read_dir(club.file("inbox")).unwrap().flat_map(|room| room.unwrap().path().read_dir().unwrap());
        (
            [&said, &noted, &new].map(|text| all.contains(text)),
            files.count(),
            club.column(&["task", "list"], "id").len(),
        )
    };
    assert_eq!(left(&club), ([true; 3], 1, 1));
    club.configure("storage.keep_days = 30");
    club.serve();
    wait_until("the erasure", || club.run(&["audit", "list"]).contains("Expired"));
    assert_eq!(left(&club), ([false, true, true], 0, 1));
}
