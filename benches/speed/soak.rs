//! An hour of mixed traffic under a cap on memory. `CIRCLET_SOAK_MINUTES` sets another length.

use super::*;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use std::io::Write;
use std::path::Path;

const CAP: u64 = 2 << 30;
const ROOMY: &str = "messages_per_minute = 100_000\ntokens_per_day = 1_000_000_000_000\nmessages_per_day = 10_000_000";

/// The last word of a message names the one call that the model makes for it.
fn model(seen: &Seen) -> Option<Reply> {
    let last = seen.messages().last()?;
    let kind = last["content"].as_str().filter(|_| last["role"] == "user")?.rsplit(' ').next()?;
    Some(match kind {
        "command" => bash("echo x > $TMPDIR/a; ls"),
        "file" => write("out/a.md", &word()),
        "page" => read("docs/page.html"),
        "documents" => call("kb_search", json!({"query": "w17"})),
        "search" => call("memory_search", json!({"query": "w17 w200"})),
        "reminder" => call("remind", json!({"text": "ring", "in_seconds": 1})),
        "card" => bash(&format!("touch {}", word())),
        "failure" => Reply::Fail(400, "bad"),
        _ => return None,
    })
}

fn count_under(folder: &Path) -> usize {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| 1 + if entry.file_type().is_ok_and(|kind| kind.is_dir()) { count_under(&entry.path()) } else { 0 })
        .sum()
}

pub fn run() {
    let minutes = std::env::var("CIRCLET_SOAK_MINUTES").map_or(60, |minutes| minutes.parse().unwrap());
    let policy = format!("{UNLIMITED}\n[circle.board]\n{ROOMY}\n[circle.insiders]\n{ROOMY}");
    let (mut club, temporary) = (Club::prepare("", &policy), tempfile::tempdir().unwrap());
    club.set_env("TMPDIR", temporary.path().to_str().unwrap());
    club = club.started();
    let cap = Rlimit { current: Some(CAP), maximum: Some(CAP) };
    prlimit(Pid::from_raw(club.pid() as i32), Resource::As, cap).unwrap();
    club.model.intercept(model);
    club.put("docs/page.html", format!("<html><body><p>{}</p></body></html>", sentence(1)));
    club.telegram.set_members(-1, &[OWNER, BOARD, INSIDER]);
    let (bearer, cookie) = (format!("Bearer {}", club.token("caller", "insiders")), club.sign_in("owner", "owner"));
    let (began, mut step, mut answers) = (Instant::now(), 0, 0);
    for minute in 1..=minutes {
        while began.elapsed() < Duration::from_secs(60 * minute) {
            step += 1;
            traffic(&club, step, &bearer, &cookie);
            pause(100);
            let sent = std::mem::take(&mut club.telegram.state().sent);
            sent.iter().filter_map(|card| card.button("Deny")).for_each(|deny| club.telegram.press(OWNER, deny));
            club.telegram.state().calls.clear();
            answers += sent.len();
        }
        if minute == 1 || minute % 5 == 0 {
            pause(3000);
            let descriptors = std::fs::read_dir(format!("/proc/{}/fd", club.pid())).unwrap().count();
            let files = count_under(temporary.path()) + count_under(&club.home("outgoing"));
            let memory = memory(&club);
            println!(
                "minute {minute}: {step} inputs, {answers} posts, {memory}, {descriptors} descriptors, {files} temporary files"
            );
        }
    }
}

fn traffic(club: &Club, step: i64, bearer: &str, cookie: &str) {
    let say = |person, chat, kind: &str| {
        club.telegram.post(person, chat, json!({"text": format!("{}{kind}", sentence(step))}))
    };
    let body = json!({"stream": true, "messages": [{"role": "user", "content": sentence(step)}]}).to_string();
    match step % 16 {
        0 => say(OWNER, OWNER, "command"),
        1 => say(100_000 + step % 2000, 100_000 + step % 2000, "hello"),
        2 => say(BOARD, BOARD, "search"),
        3 => say(INSIDER, -1, "chatter"),
        4 => say(INSIDER, INSIDER, "documents"),
        5 => say(BOARD, -1, "@club_bot reminder"),
        6 => say(OTHER_BOARD, OTHER_BOARD, "card"),
        7 => say(INSIDER, INSIDER, "failure"),
        8 => say(OWNER, OWNER, "file"),
        9 => say(BOARD, BOARD, "page"),
        10 => assert_eq!(club.post("/v1/chat/completions", &[("authorization", bearer)], body).status, 200),
        11 => assert_eq!(club.get("/activity", &[("cookie", cookie)]).status, 200),
        12 => assert_eq!(club.get("/events", &[("cookie", cookie)]).status, 200),
        13 => {
            // A caller who hangs up at once.
            let mut line = std::net::TcpStream::connect(club.url.trim_start_matches("http://")).unwrap();
            let head = format!("Host: localhost\r\nAuthorization: {bearer}\r\nContent-Length: {}", body.len());
            write!(line, "POST /v1/chat/completions HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
        }
        14 if step % 160 == 14 => {
            let document = club.telegram.file(sentence(step), "a.txt");
            club.telegram.post(BOARD, BOARD, json!({"caption": "keep this", "document": document}));
        }
        _ => club.telegram.post(INSIDER, INSIDER, json!({"text": "/whoami"})),
    }
}
