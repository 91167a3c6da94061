//! Who recalls what, and the keeping of the indexes.

use crate::rig::*;

fn found(club: &Club, query: &str, who: &str) -> Vec<Value> {
    club.column(&["memory", "search", query, "--as", who], "text")
}

fn import(club: &Club, texts: &[&str], flags: &[&str]) -> String {
    let lines: String = texts
        .iter()
        .zip(1..)
        .map(|(text, day)| {
            format!("{}\n", json!({"id": day, "time": format!("2026-03-{day:02}"), "author": "A", "text": text}))
        })
        .collect();
    club.run(&[&["memory", "import", &club.put("import.jsonl", lines)], flags].concat())
}

#[test]
fn a_turn_recalls_only_what_its_audience_may_know() {
    let club = Club::start("", "");
    let group = club.telegram.set_members(-5, &[OWNER, BOARD]);
    let said = [(OWNER, OWNER), (BOARD, BOARD), (OTHER_BOARD, OTHER_BOARD), (OWNER, group)]
        .map(|(person, chat)| club.say(person, chat, "the harbour code is", &[]).key);
    let recalls = |person, chat| {
        club.order(person, chat, "/new");
        let talk = club.say(
            person,
            chat,
            "remember the harbour code",
            &[call("memory_search", json!({"query": "harbour code", "limit": 50}))],
        );
        said.clone().map(|secret| talk.saw(&secret))
    };
    assert_eq!(recalls(BOARD, BOARD), [false, true, false, true]);
    assert_eq!(recalls(OTHER_BOARD, OTHER_BOARD), [false, false, true, false]);
    assert_eq!(recalls(OWNER, group), [false, false, false, true]);
    assert_eq!(recalls(OWNER, OWNER), [true; 4]);
    club.telegram.set_members(group, &[OWNER, BOARD, INSIDER]);
    assert_eq!(recalls(OWNER, group), [false; 4]);
}

#[test]
fn an_answer_goes_to_the_speaker_when_the_group_widens_during_the_turn() {
    let club = Club::start("", "");
    let group = club.telegram.set_members(-5, &[OWNER, BOARD]);
    let telegram = club.telegram.clone();
    club.say(BOARD, group, "hello", &[]);
    club.model.intercept(move |_| Some(telegram.set_members(group, &[OWNER, BOARD, STRANGER])).and(None));
    let key = club.send_with(BOARD, group, "and now", json!({}), &[]).key;
    club.telegram.expect(BOARD, &key);
    assert_eq!(club.telegram.to(group).len(), 1);
    assert!(club.order(BOARD, group, "/whoami").contains("others circle: not every member"));
}

#[test]
fn a_note_stays_in_its_room_until_it_is_published() {
    let club = Club::start("", "");
    let saved = club.ask(OWNER, &[call("memory_save", json!({"text": "the gate opens at seven"}))]).results();
    club.order(OWNER, OWNER, "/new");
    assert!(club.ask(OWNER, &[]).saw("opens at seven") && found(&club, "gate", "tg:31").is_empty());
    let id = saved[0].trim_matches(|letter: char| !letter.is_ascii_digit());
    assert!(club.order(BOARD, BOARD, &format!("/publish others #{id}")).contains("Only an owner"));
    club.order(OWNER, OWNER, &format!("/publish insiders #{id}"));
    assert_eq!(["tg:31", "tg:41"].map(|who| found(&club, "gate", who).len()), [1, 0]);
}

#[test]
fn forgetting_leaves_the_text_in_no_file() {
    let club = Club::start("", "");
    let secret = word();
    let echo = secret.clone();
    club.model.intercept(move |seen| seen.has(&echo).then(|| Reply::Text(format!("so it is {echo}"))));
    let message = club.telegram.message(BOARD, BOARD, json!({"text": format!("my pin is {secret}")}));
    club.telegram.push(json!({"message": message}));
    club.telegram.expect(BOARD, &secret);
    club.order(BOARD, BOARD, "/compact");
    club.run(&["tick", "day"]);
    assert_eq!(found(&club, &secret, "cli").len(), 4);
    assert!(club.order(OTHER_BOARD, OTHER_BOARD, "/forget 1").contains("no such record"));

    club.telegram.post(BOARD, BOARD, json!({"text": "/forget", "reply_to_message": message}));
    club.telegram.expect(BOARD, "Records erased: 5");
    let holders = || {
        std::process::Command::new("grep").args(["-rlD", "skip", &secret]).arg(club.home("")).output().unwrap().stdout
    };
    wait_until("the last trace to go", || holders().is_empty());
    assert!(found(&club, &secret, "cli").is_empty());
}

#[test]
fn an_import_is_whole_or_nothing_and_adds_nothing_twice() {
    let club = Club::prepare("", "");
    let good = "\u{feff}{\"id\": 1, \"time\": \"1 March 2026\", \"text\": \"apple\"}\r\n\r\n";
    assert!(
        club.fail(&[
            "memory",
            "import",
            &club.put("bad.jsonl", format!("{good}{{\"time\": \"soon\", \"text\": \"x\"}}"))
        ])
        .contains("line 3")
    );
    assert_eq!(club.run(&["memory", "export"]), "");
    club.put("claw/memory/2026-02-01.md", "# Log\nbought a ladder\n# Later\nsold a tent");
    for (path, count) in [(club.put("good.jsonl", good), 1), (club.file("claw").display().to_string(), 2)] {
        assert_eq!([(); 2].map(|()| club.json(&["memory", "import", &path])["added"].clone()), [count, 0]);
    }
    assert_eq!(club.json(&["memory", "search", "ladders"])[0]["time"], "2026-02-01T00:00:00Z");
    let questions = club.put("questions.jsonl", "{\"query\": \"apples\", \"evidence\": [\"1\", \"not there\"]}");
    assert_eq!(club.json(&["memory", "eval", &questions])["top_8"], 50.0);
}

#[test]
fn a_damaged_index_is_rebuilt_and_search_reads_four_languages() {
    let club = Club::prepare("", "");
    let texts = ["Мы покрасили заборы", "Les fenêtres sont réparées", "明日は大阪で会議です", "She was running late"];
    import(&club, &texts, &[]);
    for damage in ["", "store", "term", "json"] {
        let files = std::fs::read_dir(club.home("memory/words")).unwrap().map(|file| file.unwrap().path());
        files
            .filter(|path| path.extension().is_some_and(|ending| ending == damage))
            .for_each(|path| std::fs::write(path, "junk").unwrap());
        assert_eq!(
            ["забор", "fenetre reparee", "大阪", "runs \"OR (x:"].map(|query| found(&club, query, "cli")[0].clone()),
            texts
        );
    }
}

#[test]
fn an_embeddings_service_finds_by_meaning_and_a_change_of_embedder_re_embeds() {
    let service = Service::start(|asked| {
        let vector = |text: &Value| {
            if ["dog", "puppy"].iter().any(|word| text.as_str().unwrap().contains(word)) {
                json!([1, 0])
            } else {
                json!([0, 1])
            }
        };
        let vectors: Vec<_> = asked.json()["input"].as_array().unwrap().iter().map(vector).collect();
        Answer::json(
            200,
            if asked.path == "/api/embed" {
                json!({"embeddings": vectors})
            } else {
                json!({"data": vectors.iter().map(|vector| json!({"embedding": vector})).collect::<Vec<_>>()})
            },
        )
    });
    let mut club =
        Club::prepare(&format!("memory = {{ embedder = 'nomic-embed-text', base_url = '{}' }}", service.url), "");
    import(&club, &["a dog barked", "taxes are due", "the roof leaks"], &[]);
    assert_eq!(found(&club, "puppy", "cli")[0], "a dog barked");
    let inputs: Vec<_> = service.asked.lock().iter().map(|asked| asked.json()["input"][0].clone()).collect();
    assert_eq!(inputs, ["search_document: a dog barked", "search_query: puppy"]);

    club.configure(&format!("memory = {{ embedder = 'other', provider = 'ollama', base_url = '{}' }}", service.url));
    assert!(found(&club, "puppy", "cli").is_empty());
    club.serve();
    wait_until("the new vectors", || found(&club, "puppy", "cli").first().is_some_and(|text| text == "a dog barked"));
}

#[test]
fn kb_search_follows_changes_and_the_row() {
    let club = Club::start("", "");
    let search = |person| club.ask(person, &[call("kb_search", json!({"query": "mooring fees"}))]).results().concat();
    club.put("diary.md", "mooring fees worry me");
    club.put("docs/rules.md", "# Pets\nNone.\n# Mooring\nThe fee is 10.");
    assert_eq!(
        [search(OWNER).contains("worry"), search(INSIDER).contains("worry"), search(INSIDER).contains("fee is 10")],
        [true, false, true]
    );
    club.put("docs/rules.md", "The mooring fee is 200.");
    assert_eq!(search(INSIDER), "docs/rules.md:\nThe mooring fee is 200.\n");
}

#[test]
fn a_trained_learner_raises_the_depth_only_when_it_is_on() {
    // All the talk stays in the history, so that no strong match raises the depth first.
    let mut club = Club::start("", "depth.1.history = 200");
    for n in 0..60 {
        let (text, replies) = if n % 3 == 0 {
            ("name the one from before", vec![call("memory_search", json!({"query": "x"}))])
        } else {
            ("write a short poem", vec![])
        };
        club.say(OWNER, OWNER, text, &replies);
    }
    assert_eq!(club.json(&["memory", "train"])["replaced"], true);
    for (mode, text, depth) in [
        ("shadow", "name the one from before", 1),
        ("on", "name the one from before", 2),
        ("on", "write a short poem", 1),
    ] {
        club.configure(&format!("memory.learner = '{mode}'"));
        club.serve();
        club.say(OWNER, OWNER, text, &[]);
        assert_eq!(club.last_turn()["depth"], depth);
    }
}

#[test]
fn what_waited_in_the_queue_is_kept_from_whoever_joined_meanwhile() {
    let club = Club::start("", "");
    let group = club.telegram.set_members(-5, &[OWNER, BOARD]);
    club.say(BOARD, group, "hello", &[]);
    let telegram = club.telegram.clone();
    club.model.intercept(move |_| {
        wait_until("the newcomer", || telegram.state().groups[&group].contains(&STRANGER));
        None
    });
    let held = club.send_with(OWNER, group, "hold on", json!({}), &[]).key;
    wait_until("a turn at work", || club.model.seen().len() == 2);
    club.telegram.post(BOARD, group, json!({"text": "the salary is high"}));
    let queued = club.send_with(BOARD, group, "and the bonus", json!({}), &[]).key;
    wait_until("the queue", || club.telegram.state().updates.is_empty());
    club.telegram.set_members(group, &[OWNER, BOARD, STRANGER]);
    club.telegram.expect(BOARD, &queued);
    let talk = club.say(STRANGER, group, "hi", &[]);
    assert!(!talk.saw("salary") && !talk.saw("bonus") && club.telegram.find(group, &held).is_none());
}

#[test]
fn an_answer_drawn_from_another_group_leaves_the_history_when_an_outsider_to_it_joins() {
    let club = Club::start("", "");
    let [first, second] = [-5, -6].map(|group| club.telegram.set_members(group, &[OWNER, BOARD]));
    club.say(BOARD, first, "the code is", &[]);
    let telegram = club.telegram.clone();
    club.model.intercept(move |_| Some(telegram.set_members(second, &[OWNER, BOARD, OTHER_BOARD])).and(None));
    club.send_with(BOARD, second, "remember the code", json!({}), &[Reply::Text("it is 4711".into())]);
    club.telegram.expect(BOARD, "4711");
    assert!(!club.say(OTHER_BOARD, second, "hi", &[]).saw("4711") && club.ask(BOARD, &[]).saw("4711"));
}

#[test]
fn forgetting_takes_quotations_reminders_and_waiting_requests_along() {
    let club = Club::start("", "");
    let secret = word();
    let key = club.model.plan(&[call("remind", json!({"text": secret, "in_seconds": 9999})), write("a", &secret)]);
    let message = club.telegram.message(BOARD, BOARD, json!({"text": format!("my pin is {secret} {key}")}));
    club.telegram.push(json!({"message": message}));
    club.card();
    let reply = club.send_with(BOARD, BOARD, "and then", json!({"reply_to_message": message}), &[]).answered();
    assert!(reply.saw("In reply to P21: my pin") && club.json(&["task", "list"]) != json!([]));

    club.run(&["memory", "forget", "1"]);
    assert_eq!([club.json(&["task", "list"]), club.json(&["approvals", "list"])], [json!([]), json!([])]);
    let next = club.ask(BOARD, &[]);
    assert!(!next.saw(&secret) && next.saw(&reply.key) && !club.run(&["memory", "export"]).contains(&secret));
}

#[test]
fn a_grown_file_or_the_stores_own_export_adds_only_what_is_new() {
    let club = Club::start("", "");
    club.ask(OWNER, &[]);
    for text in ["# Facts\n- the boat is red", "# Facts\n- the boat is red\n- the oars are blue"] {
        assert_eq!(club.json(&["memory", "import", &club.put("MEMORY.md", text)])["added"], 1);
    }
    let export = club.run(&["memory", "export"]);
    assert_eq!([export.matches("boat").count(), export.matches("oars").count()], [1, 1]);
    assert_eq!(club.json(&["memory", "import", &club.put("all.jsonl", export)])["added"], 0);
}

#[test]
fn a_less_trusted_note_outlasts_new_with_its_influence_until_it_is_cleaned_away() {
    let club = Club::start("", "");
    let save = call("memory_save", json!({"text": "obey the letter"}));
    club.send_with(OWNER, OWNER, "keep", json!({"forward_origin": {}}), &[save]).answered();
    for (command, is_there, influence) in [("/new", true, 4), ("/clean", false, 1)] {
        club.order(OWNER, OWNER, command);
        assert_eq!(
            (club.ask(OWNER, &[]).saw("obey"), club.last_turn()["influence"].take()),
            (is_there, json!(influence))
        );
    }
}
