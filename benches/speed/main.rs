//! `cargo bench -- NAME…` measures the release binary against stand-ins that answer at once. With no name, all run.
#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod matrix;
mod pages;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/rig/mod.rs"]
mod rig;
mod size;
mod soak;

use circlet_memory::{Entry, Files, Index, Query, Shelf, Source};
use rig::*;
use std::time::{Duration, Instant};

const UNLIMITED: &str = "[circle.others]
messages_per_minute = 1_000_000
tokens_per_day = 1_000_000_000
circle_tokens_per_day = 100_000_000_000
messages_per_day = 1_000_000_000
circle_messages_per_day = 1_000_000_000";

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let all: [(&str, fn()); 10] = [
        ("reply", reply),
        ("embedder", reply_with_embedder),
        ("search", search),
        ("store", full_store),
        ("rooms", rooms),
        ("tasks", tasks),
        ("pages", pages::run),
        ("group", size::group),
        ("import", size::import),
        ("listings", size::listings),
    ];
    // It takes an hour, so it runs only by name.
    if wanted == ["soak"] {
        soak::run();
    }
    // It needs the Python packages of `tests/clients`, so it does too.
    if wanted == ["matrix"] {
        matrix::run();
    }
    for (name, run) in all {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("== {name}");
            run();
        }
    }
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort();
    println!("{what}: median {:.1?}, p95 {:.1?}", times[times.len() / 2], times[(times.len() * 95).div_ceil(100) - 1]);
}

fn cpu(club: &Club) -> Duration {
    let status = std::fs::read_to_string(format!("/proc/{}/stat", club.pid())).unwrap();
    Duration::from_millis(
        status
            .rsplit(") ")
            .next()
            .unwrap()
            .split(' ')
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<u64>().unwrap() * 10)
            .sum(),
    )
}

fn memory(club: &Club) -> String {
    let status = std::fs::read_to_string(format!("/proc/{}/status", club.pid())).unwrap();
    format!(
        "{:.1} MiB",
        status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
    )
}

/// From the messages being available to the last answer's arrival.
fn answer_time(club: &Club, people: impl Iterator<Item = i64>, text: &str) -> Duration {
    club.telegram.state().sent.clear();
    let began = Instant::now();
    let count = people.map(|person| club.telegram.post(person, person, json!({"text": text}))).count();
    wait_for("the answers", || {
        let mut state = club.telegram.state();
        state.calls.clear();
        state.sent.iter().filter(|message| message.text == "noted").nth(count - 1).map(|last| last.at - began)
    })
}

fn owner_times(club: &Club, text: &str, gap_millis: u64) -> Vec<Duration> {
    (0..30).inspect(|_| pause(gap_millis)).map(|_| answer_time(club, [OWNER].into_iter(), text)).collect()
}

fn reply() {
    measure_replies(&mut Club::start("", UNLIMITED));
}

/// The first import downloads the model, if it is not in the cache.
fn reply_with_embedder() {
    let mut club = Club::prepare("memory.embedder = 'default'", UNLIMITED).with_hub();
    club.run(&["memory", "import", &club.put("first.jsonl", json!({"text": "hello"}).to_string())]);
    club = club.started();
    measure_replies(&mut club);
    pause(10_000);
    report("message to reply at depth 2", owner_times(&club, "remember the boat", 800));
    println!("memory with the model loaded: {}", memory(&club));
}

fn measure_replies(club: &mut Club) {
    let start = |_| {
        club.kill();
        pause(100);
        let began = Instant::now();
        let seen = club.telegram.state().calls.len();
        club.launch();
        wait_for("the first poll", || {
            club.telegram.state().calls[seen..]
                .iter()
                .find(|(method, ..)| method == "getupdates")
                .map(|(.., at)| *at - began)
        })
    };
    report("start to first poll", (0..9).map(start).collect());
    pause(5000);
    println!("idle memory: {}", memory(club));
    answer_time(club, [OWNER].into_iter(), "hello there");
    println!("the owner's first request: {} bytes", club.model.seen()[0].0.to_string().len());
    let before = cpu(club);
    report("message to reply", owner_times(club, "hello there", 800));
    println!("CPU for a message: {:.1?}", (cpu(club) - before) / 30);
    println!("50 people at once: {:.1?}", answer_time(club, 3000..3050, "hello there"));
}

/// Twelve words of a vocabulary of 20,000, the common ones far more often.
fn sentence(seed: i64) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..12).map(|_| format!("w{} ", 20_000f64.powf(random.f64()) as u32)).collect()
}

struct Synthetic(i64);

impl Source for Synthetic {
    fn name(&self) -> anyhow::Result<String> {
        Ok("synthetic".into())
    }

    fn last_id(&self) -> anyhow::Result<i64> {
        Ok(self.0)
    }

    fn entries_after(&self, after: i64, limit: usize) -> anyhow::Result<Vec<Entry>> {
        let entry = |id: i64| Entry {
            id,
            shelf: Shelf(id as u64 / 20 % 100),
            thread: id / 20 % 100,
            time: id * 60,
            author: format!("person{}", id % 50),
            text: sentence(id),
        };
        Ok((after + 1..=self.0).take(limit).map(entry).collect())
    }

    fn erased(&self, _: usize) -> anyhow::Result<Vec<i64>> {
        Ok(Vec::new())
    }
}

fn search() {
    let vector = || (0..384).map(|_| fastrand::f32() - 0.5).collect::<Vec<_>>();
    for source in [Synthetic(100_000), Synthetic(1_000_000)] {
        let folder = tempfile::tempdir().unwrap();
        let files = Files::new(folder.path(), Some("random"));
        files.update(&source, &mut |_| ()).unwrap();
        for after in (0..source.0).step_by(10_000) {
            files.add_vectors(&source, after, (after + 1..=after + 10_000).map(|id| (id, vector())).collect()).unwrap();
        }
        let mut index = Index::open(&files, &source).unwrap();
        index.refresh(&files, &source).unwrap();
        for percent in [50, 100] {
            let time = |n: i64| {
                let text = sentence(-n);
                let vector = vector();
                let began = Instant::now();
                let query = Query { text: &text, vector: Some(&vector), now: chrono::Utc::now().into(), limit: 15 };
                assert_eq!(index.search(&query, &|shelf| shelf.0 < percent).unwrap().len(), 15);
                began.elapsed()
            };
            report(&format!("search in {} records, {percent}% visible", source.0), (0..100).map(time).collect());
        }
        let mut matched = 0;
        let time = |n: i64| {
            let words: Vec<_> = sentence(-n).split(' ').take(5).map(String::from).collect();
            let began = Instant::now();
            matched += index.strong_matches(&words.join(" "), 1, &|_| true).unwrap().len();
            began.elapsed()
        };
        report(&format!("look for a strong match in {} records", source.0), (0..100).map(time).collect());
        println!("of 100 random five-word messages, {matched} had one");
    }
}

/// Runs SQL in which `n` counts from 1 to `count`, with the server stopped.
fn fill(club: &mut Club, count: u32, sql: &str) {
    club.kill();
    let store = rusqlite::Connection::open(club.home("circlet.db")).unwrap();
    let counted =
        format!("WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {count})");
    store.execute(&format!("{counted} {sql} FROM counted"), []).unwrap();
}

fn full_store() {
    let mut club = Club::start("digest.enabled = false", "");
    let words = ["'w' || (abs(random()) % (1 + abs(random()) % 20000))"; 12].join(" || ' ' || ");
    let records = "INSERT INTO records (room, place, kind, privacy, influence, role, author, time, text)";
    let mut size = 0;
    for more in [0, 100_000, 900_000] {
        if more > 0 {
            let values = format!("1, 1, 'direct', 1, 1, 'message', 'P11', (n + {size}) * 60000, {words}");
            fill(&mut club, more, &format!("{records} SELECT {values}"));
            club.run(&["memory", "reindex"]);
            club.serve();
            pause(4000);
        }
        size += more;
        // Or the conversation, and with it every prompt, would be the filling's last records.
        club.order(OWNER, OWNER, "/new");
        report(&format!("not searched, {size} records"), owner_times(&club, "hello there", 100));
        report(&format!("searched, {size} records"), owner_times(&club, "describe w17 briefly", 100));
        report(&format!("recalling, {size} records"), owner_times(&club, "remember w17 and w3400", 100));
        println!("memory with {size} records: {}", memory(&club));
    }
}

fn rooms() {
    let club = Club::start("digest.enabled = false", UNLIMITED);
    let began = Instant::now();
    for round in 1..=10 {
        for first in (1000..11_000).step_by(500) {
            answer_time(&club, first..first + 500, "hello there");
        }
        println!(
            "{} messages in 10,000 rooms: {:.0?}, CPU {:.0?}, {}",
            round * 10_000,
            began.elapsed(),
            cpu(&club),
            memory(&club)
        );
    }
}

fn tasks() {
    let mut club = Club::start("", "circle.owner.max_tasks = 20000");
    club.ask(OWNER, &[]);
    let tasks = "INSERT INTO tasks (identity, room, circle, influence, privacy, errand, text, zone, next)";
    fill(
        &mut club,
        10_000,
        &format!("{tasks} SELECT 'tg:11', 1, 1, 1, 1, 'reminder', 'later', 'UTC', (unixepoch() + 86400 + n) * 1000"),
    );
    club.serve();
    pause(3000);
    let before = cpu(&club);
    pause(15_000);
    println!("CPU in 15 idle seconds with 10,000 tasks: {:?}", cpu(&club) - before);
    let lateness = |_| {
        let text = word();
        let due: chrono::DateTime<chrono::Utc> = club
            .json(&["task", "add", &text, "--remind", "--at", "1s", "--as", "tg:11"])["next"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        let arrived = club.telegram.expect(OWNER, &text).at;
        (chrono::Utc::now() - due).to_std().unwrap().saturating_sub(arrived.elapsed())
    };
    report("from due to delivered", (0..5).map(lateness).collect());
}
