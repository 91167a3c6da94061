//! The portal's pages in a large installation: 1,000 people and 100,000 turns over 100 days.

use super::*;

const PAGES: &str = "/ /notices /lists /lists/1 /files /tasks /memory?q=w17 /approvals /me /groups /access
    /people /people?q=ann&order=spending /people?order=name&skip=900 /people/person?identity=tg:1005
    /policy?who=tg:21&q=w17&tool=read&with=docs/a.md /policy/board /activity /activity?who=member+77
    /activity?circle=others /activity?tool=read&outcome=refused /activity?tool=none /activity?outcome=failed
    /activity?to=2020-01-01 /activity?event=Vouched /activity/turns/5";

fn fill_installation(club: &mut Club) {
    let time = "(unixepoch() - 86 * (100000 - n)) * 1000";
    let speaker = "'tg:' || (1001 + n % 1000)";
    for (count, sql) in [
        (1000, "INSERT INTO people (id, placed) SELECT n + 1000, 2 + n % 2".into()),
        (1000, "INSERT INTO identities (identity, person, own_name, last_seen) SELECT 'tg:' || (n + 1000), n + 1000, 'Member ' || n, n".into()),
        (1000, "INSERT INTO passes (hash, purpose, identity, created) SELECT n, 'session', 'tg:' || (n + 1000), n".into()),
        (
            30_000,
            format!("INSERT INTO usage SELECT date('now', -((n - 1) / 1000) || ' days'), 3, {speaker}, 3, n, 50, 0.01, 0, 0"),
        ),
        (
            100_000,
            format!(
                "INSERT INTO turns (room, identity, tick, labels, circle, influence, depth, recalled, state, started, finished)
                 SELECT 2, {speaker}, 'sec', (SELECT labels FROM turns), 2, 2, 1, 0, 'done', {time}, {time}"
            ),
        ),
        (
            100_000,
            "INSERT INTO calls (turn, time, tool, summary, decision, rule)
             SELECT n, n, iif(n % 2, 'read', 'bash'), 'docs/a.md', iif(n % 10, 'allow', 'deny'), 'within-row'".into(),
        ),
        (
            200_000,
            "INSERT INTO records (room, place, kind, privacy, influence, role, author, time, text, turn)
             SELECT 2, 2, 'direct', 1, 1, iif(n % 2, 'message', 'reply'), 'a', n, 'about w' || (n % 5000), (n + 1) / 2".into(),
        ),
        (
            200_000,
            format!(
                "INSERT INTO chain_pending (chain, entry) SELECT 'audit.jsonl', json_object(
                 'time', strftime('%FT%TZ', unixepoch() - 43 * (200000 - n), 'unixepoch'),
                 'event', iif(n % 2, 'TrustAllowed', 'DepthChosen'), 'identity', {speaker}, 'turn', n, 'tool', 'read', 'circle', 2)"
            ),
        ),
    ] {
        fill(club, count, &sql);
    }
    club.run(&["list", "create", "rota", "--circle", "insiders"]);
    (0..100).for_each(|nth| drop(club.run(&["list", "add", "rota", &sentence(nth)])));
    (0..500).for_each(|nth| drop(club.put(&format!("docs/{nth}.md"), "x")));
    club.run(&["memory", "reindex"]);
    club.run(&["audit", "verify"]);
}

pub fn run() {
    let mut club = Club::start("digest.enabled = false", "");
    club.ask(OWNER, &[]);
    let cookie = club.sign_in("owner", "owner");
    club.get("/", &[("cookie", &cookie)]);
    fill_installation(&mut club);
    club.serve();
    pause(3000);
    for path in PAGES.split_whitespace() {
        let time = |_| {
            let began = Instant::now();
            assert_eq!(club.get(path, &[("cookie", &cookie)]).status, 200);
            began.elapsed()
        };
        report(&format!("page {path}"), (0..20).map(time).collect());
    }
}
