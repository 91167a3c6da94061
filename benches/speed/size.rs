//! Work that grows with a group, an import or a log: at its usual size, and at ten times that.

use super::*;
use std::io::Write;
use std::process::Stdio;

pub fn group() {
    for size in [500, 5000] {
        let mut club = Club::start("digest.enabled = false", "");
        fill(&mut club, size, "INSERT INTO people (id, placed) SELECT n + 1000, 2");
        fill(&mut club, size, "INSERT INTO identities (identity, person) SELECT 'tg:' || (n + 1000), n + 1000");
        club.serve();
        club.telegram.set_members(-1, &(1001..=1000 + i64::from(size)).collect::<Vec<_>>());
        let turn = || {
            club.telegram.state().calls.clear();
            let began = Instant::now();
            let key = club.send_with(1001, -1, "hello", json!({}), &[]).key;
            (club.telegram.expect(-1, &key).at - began, club.telegram.calls("getchatmember").len())
        };
        let (time, questions) = turn();
        println!("the first turn in a group of {size}: {time:.1?}, {questions} getChatMember calls");
        let (times, questions): (Vec<_>, Vec<_>) = (0..20).map(|_| turn()).unzip();
        let most = questions.iter().max().unwrap();
        report(&format!("later turns, with at most {most} getChatMember calls"), times);
    }
}

pub fn import() {
    for size in [500_000, 5_000_000] {
        let club = Club::start("digest.enabled = false", "");
        let mut file = std::io::BufWriter::new(std::fs::File::create(club.file("log.jsonl")).unwrap());
        for id in 0..size {
            writeln!(
                file,
                "{}",
                json!({"id": id, "time": 1_600_000_000 + id * 30, "author": "P", "text": sentence(id)})
            )
            .unwrap();
        }
        drop(file);
        let began = Instant::now();
        let mut command = club.command(&["memory", "import", club.file("log.jsonl").to_str().unwrap()]);
        let mut import = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut times = Vec::new();
        while import.try_wait().unwrap().is_none() {
            times.push(answer_time(&club, [OWNER].into_iter(), "describe the boat briefly"));
            pause(300);
        }
        assert!(import.wait().unwrap().success());
        let (count, longest) = (times.len(), *times.iter().max().unwrap());
        println!(
            "an import of {size} messages: {:.0?}; the longest of {count} replies: {longest:.1?}",
            began.elapsed()
        );
        report("the owner's reply meanwhile", times);
    }
}

/// The most memory that a command has had, as last seen while its output was being read.
fn peak_memory(club: &Club, arguments: &[&str]) -> String {
    let mut child = club.command(arguments).stdout(Stdio::piped()).spawn().unwrap();
    let (mut output, mut peak) = (child.stdout.take().unwrap(), String::new());
    let mut piece = vec![0; 32 << 10];
    while std::io::Read::read(&mut output, &mut piece).unwrap() > 0 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).map_or(peak, |found| found.trim().into());
    }
    assert!(child.wait().unwrap().success());
    peak
}

pub fn listings() {
    for size in [100_000, 1_000_000] {
        let mut club = Club::start("digest.enabled = false", "");
        club.ask(OWNER, &[]);
        for sql in [
            "INSERT INTO turns (room, identity, tick, labels, circle, influence, depth, recalled, state, started, finished)
                SELECT 1, 'tg:11', 'sec', (SELECT labels FROM turns), 1, 1, 1, 0, 'done', n, n",
            "INSERT INTO records (room, place, kind, privacy, influence, role, identity, author, time, text)
                SELECT 1, 1, 'direct', 1, 1, 'message', 'tg:11', 'a', n, 'about w' || n",
            "INSERT INTO chain_pending (chain, entry)
                SELECT 'audit.jsonl', json_object('event', 'TrustAllowed', 'identity', 'tg:11', 'turn', n)",
        ] {
            fill(&mut club, size, sql);
        }
        club.run(&["audit", "verify"]);
        for command in
            ["audit list", "audit list --json", "turn list --json", "memory export", "memory export --person tg:11"]
        {
            let began = Instant::now();
            let peak = peak_memory(&club, &command.split(' ').collect::<Vec<_>>());
            println!("{command} with {size} rows: {peak} at most, {:.1?}", began.elapsed());
        }
    }
}
