//! Reminders, tasks, releases, digests, budgets and named actions.

use crate::rig::*;

fn task(club: &Club, replies: &[Reply]) -> (String, Reply) {
    let key = club.model.plan(replies);
    (key.clone(), call("task_create", json!({"prompt": format!("carry out {key}"), "in_seconds": 1})))
}

/// Makes every task due, as its schedule would in time.
fn bring_forward(club: &Club) {
    let store = rusqlite::Connection::open(club.home("circlet.db")).unwrap();
    store.execute("UPDATE tasks SET next = unixepoch() * 1000 WHERE next IS NOT NULL", []).unwrap();
    club.run(&["status"]);
}

#[test]
fn a_reminder_is_confirmed_by_code_in_the_persons_zone_and_comes_as_written() {
    let club = Club::start("", "");
    assert!(club.order(INSIDER, INSIDER, "/timezone Mars").contains("Mars is not a time zone"));
    club.order(INSIDER, INSIDER, "/timezone asia/tokyo");
    let at = format!("{}-01-01T09:00", chrono::Datelike::year(&chrono::Utc::now()) + 2);
    let results = club
        .ask(
            INSIDER,
            &[
                call("remind", json!({"text": "*tea*", "at": at})),
                call("task_create", json!({"prompt": "x", "in_seconds": 5})),
            ],
        )
        .results();
    club.telegram.expect(INSIDER, "09:00 Asia/Tokyo");
    assert!(
        results[1].starts_with("Refused")
            && club.json(&["task", "list"])[0]["next"].as_str().unwrap().ends_with("T00:00:00Z")
    );
    assert_eq!([INSIDER, BOARD].map(|person| club.order(person, person, "/tasks").contains("*tea*")), [true, false]);
    assert!(club.order(BOARD, BOARD, "/tasks cancel 1").contains("none"));
    let calls = club.model.seen().len();
    bring_forward(&club);
    wait_until("the reminder", || club.telegram.to(INSIDER).last().unwrap().text == "*tea*");
    assert_eq!(club.model.seen().len(), calls);

    let next = club.ask(INSIDER, &[]);
    let seen = club.model.seen_for(&next.key).remove(0);
    let [.., reminder, request] = seen.messages() else { panic!("there is no history") };
    assert_eq!((&reminder["role"], &reminder["content"]), (&json!("assistant"), &json!("*tea*")));
    assert!(!request.to_string().contains("*tea*"), "it would be answered with the request");
}

#[test]
fn a_task_has_its_creators_rights_joins_the_history_and_may_stay_silent() {
    let club = Club::start("", "");
    let (key, create) = task(&club, &[bash("touch owners")]);
    club.ask(OWNER, &[create]);
    club.telegram.expect(OWNER, &format!("did {key}"));
    assert!(club.ask(OWNER, &[]).saw(&format!("did {key}")));
    club.ask(BOARD, &[task(&club, &[bash("touch boards"), Reply::Text("NOTHING".into())]).1]);
    club.decide("Deny");
    wait_until("the task's end", || club.last_turn()["state"] == "done");
    assert!(
        club.order(BOARD, BOARD, "/tasks").contains("Nothing is waiting")
            && club.telegram.find(BOARD, "NOTHING").is_none()
    );
    assert_eq!(["owners", "boards"].map(|name| club.file(name).exists()), [true, false]);
}

#[test]
fn three_failures_pause_a_task_and_tell_its_creator() {
    let club = Club::start("", "");
    club.run(&[
        "task",
        "add",
        &format!("do {}", club.model.plan(&[Reply::Fail(400, "broken")])),
        "--cron",
        "0 9 * * *",
        "--as",
        "tg:21",
    ]);
    for run in 1..=3 {
        bring_forward(&club);
        wait_until("the failure", || club.json(&["task", "list"])[0]["failures"] == run);
    }
    club.telegram.expect(BOARD, "is paused");
    assert_eq!(club.column(&["task", "list"], "next"), [Value::Null]);
    assert!(club.json(&["task", "resume", "1"])["next"].is_string());
}

#[test]
fn a_release_is_confirmed_by_its_speaker_and_again_at_each_run_of_a_task() {
    let club = Club::start("", "");
    let talk = club.send(BOARD, &[call("portal_announce", json!({"circle": "insiders", "text": "regatta on Sunday"}))]);
    let card = wait_for("the speaker's card", || club.open_card(BOARD));
    assert!(
        card.text.contains("regatta on Sunday")
            && card.text.contains("owner, board, insiders")
            && card.button("Allow task").is_none()
    );
    club.telegram.press(OTHER_BOARD, card.button("Allow once").unwrap());
    let notices = || club.ask(INSIDER, &[call("portal_notices", json!({}))]).results().concat();
    assert!(!notices().contains("regatta"));
    club.telegram.press(BOARD, card.button("Allow once").unwrap());
    talk.answered();
    assert!(notices().contains("regatta"));

    club.run(&["trust", "set", "tg:31", "insiders", "--name", "Treasurer"]);
    let key = club.model.plan(&[call("send_message", json!({"to": "treasurer", "text": "dues are due"}))]);
    club.run(&["task", "add", &format!("do {key}"), "--cron", "0 9 * * *", "--as", "tg:11"]);
    for run in 1..=2 {
        bring_forward(&club);
        club.decide("Allow once");
        wait_until("the run", || {
            club.telegram.to(OWNER).iter().filter(|message| message.text == format!("did {key}")).count() == run
        });
    }
    wait_until("both messages", || {
        club.telegram.to(INSIDER).iter().filter(|message| message.text.contains("dues are due")).count() == 2
    });
}

#[test]
fn the_daily_digest_reaches_the_owners_history_only_by_a_reply() {
    let club = Club::start("digest.send_at = '08:00'", "");
    club.ask(STRANGER, &[]);
    club.model.intercept(|seen| seen.has("short digest").then(|| Reply::Text("a stranger came by".into())));
    club.run(&["tick", "day"]);
    let digest = club.telegram.expect(OWNER, "a stranger came by");
    assert!(!club.ask(OWNER, &[]).saw("came by") && club.last_turn()["influence"] == 1);
    let replied = json!({"message_id": digest.id, "from": {"id": 900_000_009, "is_bot": true}, "text": digest.text});
    assert!(
        club.send_with(OWNER, OWNER, "go on", json!({"reply_to_message": replied}), &[]).answered().saw("came by")
            && club.last_turn()["influence"] == 4
    );
}

#[test]
fn a_spent_budget_is_told_once_and_each_circle_has_its_model_and_price() {
    let config = "models.cheap = { base_url = '{model}/v1', name = 'cheap', prices = { input = 1e6, output = 1e6 } }";
    let club = Club::start(config, "circle.insiders = { model = 'cheap', tokens_per_day = 10 }");
    club.ask(INSIDER, &[]);
    for _ in 0..2 {
        club.send(INSIDER, &[]);
        club.ask(BOARD, &[]);
    }
    club.telegram.expect(OWNER, "budget of tg:31");
    let spend = &club.json(&["cost"])[1];
    let tokens = spend["input_tokens"].as_i64().unwrap() + spend["output_tokens"].as_i64().unwrap();
    assert_eq!(spend["cost"], tokens as f64);
    assert!(club.order(INSIDER, INSIDER, "/cost").contains(&format!("{tokens} of 10")));
    assert_eq!(club.telegram.to(INSIDER).iter().filter(|message| message.text.contains("resets at")).count(), 1);
    assert_eq!(
        club.model.seen().iter().map(|seen| seen.0["model"].clone()).collect::<Vec<_>>(),
        ["cheap", "main", "main"]
    );
}

const ACTIONS: &str = r#"
[actions.greet]
description = "Greet"
command = ["printf", "<%s>", "{name}"]
parameters.name = {}

[actions.draw]
description = "Draw"
command = ["sh", "-c", "echo $1 $$ >> started; until [ -e go-$1 ]; do sleep 0.05; done; echo picture $1 > $2/$1.txt", "sh", "{name}", "{out}"]
parameters.name = { pattern = "[a-z]" }
resource = "gpu"
"#;

#[test]
fn an_action_is_an_act_and_its_value_stays_one_argument() {
    let club = Club::start(ACTIONS, "");
    let greet = |name: &str| call("action_greet", json!({"name": name}));
    let results =
        club.ask(OWNER, &[greet("a b; $(c)"), greet("--help"), call("action_draw", json!({"name": "a; b"}))]).results();
    assert!(
        results[0] == "<a b; $(c)>" && results[1].contains("option") && results[2].contains("bad-arguments"),
        "{results:?}"
    );
    assert!(club.ask(INSIDER, &[greet("a")]).results()[0].starts_with("Refused"));
}

#[test]
fn jobs_queue_survive_a_kill_and_can_be_cancelled() {
    let mut club = Club::start(ACTIONS, "");
    let draws = ["a", "b", "c", "d"].map(|name| call("action_draw", json!({"name": name})));
    let results = club
        .ask(OWNER, &[&draws[..], &[call("action_draw", json!({"name": "e", "only_if_free": true}))]].concat())
        .results();
    assert!(results[4].contains("gpu is busy"));
    let started = |club: &Club, name: &str| {
        wait_for(name, || {
            club.read("started")
                .lines()
                .find_map(|line| line.strip_prefix(name).map(|pid| format!("/proc/{}/cwd", pid.trim())))
        })
    };
    started(&club, "a");
    assert_eq!(club.column(&["job", "list"], "state"), ["running", "waiting", "waiting", "waiting"]);
    club.serve();
    club.telegram.expect(OWNER, "outcome is unknown");
    let running = started(&club, "b");
    club.run(&["job", "cancel", "3"]);
    club.order(OWNER, OWNER, "/jobs cancel 2");
    wait_until("the job's end", || !std::path::Path::new(&running).exists());
    club.put("go-d", "");
    club.telegram.expect(OWNER, "picture d");
    assert_eq!(club.read("started").lines().map(|line| &line[..1]).collect::<String>(), "abd");
}

#[test]
fn a_release_confirmed_for_a_trusted_group_does_not_reach_it_once_it_has_widened() {
    let club = Club::start("", "");
    let group = club.telegram.set_members(-5, &[OWNER, BOARD]);
    club.say(BOARD, group, "hello", &[]);
    for (text, members, arrives) in
        [("first words", &[OWNER, BOARD][..], true), ("second words", &[OWNER, BOARD, STRANGER], false)]
    {
        let talk = club.send(OWNER, &[call("send_message", json!({"to": "tg:-5", "text": text}))]);
        assert!(club.card().text.contains("tg:-5, board"));
        club.order(BOARD, club.telegram.set_members(group, members), "/whoami");
        club.decide("Allow once");
        talk.answered();
        wait_until("the outbox", || club.json(&["status"])["waiting_messages"] == 0);
        assert_eq!(club.telegram.find(group, text).is_some(), arrives);
    }
}

#[test]
fn a_task_whose_group_has_widened_runs_once_in_private() {
    let club = Club::start("", "");
    let group = club.telegram.set_members(-5, &[OWNER, BOARD]);
    let key = club.model.plan(&[]);
    club.say(BOARD, group, "plan", &[call("task_create", json!({"prompt": key, "in_seconds": 9999}))]);
    club.telegram.set_members(group, &[OWNER, BOARD, STRANGER]);
    bring_forward(&club);
    club.telegram.expect(BOARD, &format!("did {key}"));
    assert!(
        club.model.seen_for(&key).len() == 1
            && club.telegram.find(group, &key).is_none()
            && club.last_turn()["circle"] == 4
    );
}

#[test]
fn a_file_from_an_untrusted_action_lowers_whoever_reads_it() {
    let club =
        Club::start("actions.get = { description = 'Get', command = ['touch', '{out}/page'], trusted = false }", "");
    club.ask(OWNER, &[call("action_get", json!({}))]);
    club.order(OWNER, OWNER, "/new");
    club.ask(OWNER, &[read("inbox/room-1/page")]);
    assert_eq!(club.last_turn()["influence"], 4);
}

#[test]
fn a_message_that_cannot_be_delivered_is_no_record_and_its_sender_is_told() {
    let club = Club::start("", "");
    club.telegram.intercept(|_, call| {
        let refusal =
            json!({"ok": false, "error_code": 403, "description": "Forbidden: bot can't initiate conversation"});
        (call["chat_id"] == INSIDER).then_some(refusal)
    });
    club.send(OWNER, &[call("send_message", json!({"to": "tg:31", "text": "dues are due"}))]);
    club.decide("Allow once");
    club.telegram.expect(OWNER, "to tg:31 was not delivered");
    assert_eq!(club.json(&["memory", "search", "dues", "--as", "tg:31"]), json!([]));
}

#[test]
fn a_demoted_person_is_told_of_what_they_no_longer_get() {
    let club = Club::start("", "");
    let later = |tool, field: &str| call(tool, json!({field: "the board's plan", "in_seconds": 9999}));
    club.ask(BOARD, &[later("remind", "text"), later("task_create", "prompt")]);
    club.run(&["trust", "set", "tg:21", "insiders"]);
    bring_forward(&club);
    club.telegram.expect(BOARD, "was withheld");
    club.telegram.expect(BOARD, "Task #2 did not run");
    assert!(club.telegram.find(BOARD, "the board's plan").is_none());
}

#[test]
fn a_task_cannot_make_a_task_sooner_than_the_shortest_interval() {
    let club = Club::start("", "");
    let (key, create) =
        task(&club, &[1, 300].map(|seconds| call("task_create", json!({"prompt": "x", "in_seconds": seconds}))));
    club.ask(OWNER, &[create]);
    club.telegram.expect(OWNER, &format!("did {key}"));
    assert_eq!(
        club.model.results(&key).iter().map(|result| result.contains("at least 5 minutes")).collect::<Vec<_>>(),
        [true, false]
    );
}
