//! Limits on commands, and on what the file tools list.

use super::*;

#[test]
fn a_command_is_held_to_its_rows_memory_processes_and_file_size() {
    let limits = "circle.owner = { command_memory = '200 MiB', command_processes = 20, command_file_size = '1 MB' }";
    let club = Club::start("", limits);
    let hold = |megabytes: u32, seconds: u32| format!("perl -e 'vec($a, {megabytes} << 20, 8) = 1; sleep {seconds}'");
    let many = |count: u32, command: &str| format!("for n in $(seq {count}); do {command} & done; wait; echo survived");
    for (within, past, told) in [
        (hold(50, 0), hold(300, 0), "Out of memory"),
        (many(2, &hold(50, 1)), many(6, &hold(50, 60)), "circle.owner.command_memory"),
        (many(10, "sleep 1"), many(40, "sleep 60"), "circle.owner.command_processes"),
        ("head -c 900000 /dev/zero > a".into(), "head -c 2000000 /dev/zero > a; exit $?".into(), "command_file_size"),
    ] {
        let results = club.ask(OWNER, &[bash(&within), bash(&past)]).results();
        assert!(!results[0].contains("Exit code"), "{within}: {}", results[0]);
        assert!(results[1].contains(told) && !results[1].contains("survived"), "{past}: {}", results[1]);
    }
}

#[test]
fn a_killed_servers_scratch_is_removed_and_a_running_ones_is_not() {
    let shared = tempfile::tempdir().unwrap();
    let [mut killed, running] = [(); 2].map(|()| {
        let mut club = Club::prepare("", "");
        club.set_env("TMPDIR", shared.path().to_str().unwrap());
        club.started()
    });
    let [left, kept] = [&killed, &running].map(|club| {
        club.send(
            OWNER,
            &[bash("mkdir $TMPDIR/a; touch $TMPDIR/a/b; chmod 0 $TMPDIR/a; echo $TMPDIR > where; sleep 100")],
        );
        wait_until("the command", || club.read("where").ends_with('\n'));
        std::path::PathBuf::from(club.read("where").trim())
    });
    killed.serve();
    wait_until("the removal", || !left.parent().unwrap().exists());
    assert!(kept.exists());
}

#[test]
fn a_long_folder_is_listed_in_pages_and_a_huge_pattern_is_refused() {
    let club = Club::start("", "");
    (0..1500).for_each(|n| drop(club.put(&format!("docs/f{n:04}"), "")));
    let glob = |pattern: String| call("glob", json!({"pattern": pattern}));
    let rest = call("read", json!({"path": "docs", "offset": 1001}));
    let calls = [
        read("docs"),
        rest,
        glob("?*".repeat(20_000)),
        glob("{".repeat(2000) + &"}".repeat(2000)),
        glob("f149?".into()),
    ];
    let results = club.ask(OWNER, &calls).results();
    assert!(results[0].contains("f0999") && results[0].contains("1 to 1000 of 1500. Go on with offset 1001"));
    assert!(results[1].contains("f1000") && results[1].contains("f1499") && !results[1].contains("Go on"));
    assert!(results[2].contains("longer than") && results[3].contains("Error"), "{}", results[3]);
    assert_eq!(results[4].matches("docs/f149").count(), 10);
}

#[test]
fn listings_that_span_pages_are_whole_and_in_order() {
    let club = Club::start("", "");
    club.ask(OWNER, &[]);
    let counted = "WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 1200)";
    let copies = format!(
        "{counted} INSERT INTO turns (room, identity, tick, labels, circle, influence, depth, recalled, state, started, finished)
            SELECT room, identity, tick, labels, 1, 1, 1, 0, 'done', n, n FROM counted, turns;
        {counted} INSERT INTO usage SELECT date('now', '-' || (n % 3) || ' days'), 4, 'tg:' || (n + 100), 1, 5, 5, 0, 0, 0 FROM counted"
    );
    store(&club).execute_batch(&copies).unwrap();
    assert_eq!(club.column(&["turn", "list"], "id"), (1..=1201).rev().map(Value::from).collect::<Vec<_>>());
    assert_eq!(club.run(&["turn", "list", "--limit", "1100"]).lines().count(), 1101);
    assert_eq!(club.column(&["cost"], "day").len(), 1201);
    assert!(club.run(&["cost"]).contains("In all, others: 12000 tokens"));
}
