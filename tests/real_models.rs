//! With models from the hub. They download gigabytes, so they run only on request: `cargo test -- --ignored`.

use crate::rig::*;
use std::time::{Duration, Instant};

fn is_refused_by_hub(said: &str) -> bool {
    let is_refused = said.contains("the model hub refuses");
    if is_refused {
        eprintln!("\n!!!!!!!! SKIPPED: THE MODEL HUB REFUSES THE MODEL !!!!!!!!\n{said}");
    }
    is_refused
}

#[test]
#[ignore = "downloads 3.4 GB"]
fn the_demo_model_answers_and_writes_a_file_for_the_owner_alone() {
    let club = Club::prepare("", "").with_hub();
    let config = std::fs::read_to_string(club.home("config.toml")).unwrap();
    let mut config: toml::Table = config.parse().unwrap();
    config.remove("model");
    std::fs::write(club.home("config.toml"), config.to_string()).unwrap();
    let club = club.started();
    for (person, text, exists) in [
        (OWNER, "Hello!", false),
        (STRANGER, "write hello into notes.txt", false),
        (OWNER, "write hello into notes.txt", true),
    ] {
        let before = club.telegram.to(person).len();
        let deadline = Instant::now() + Duration::from_secs(1800);
        club.telegram.post(person, person, json!({"text": text}));
        while club.telegram.to(person).len() == before {
            assert!(Instant::now() < deadline, "no answer");
            pause(200);
        }
        let answer = club.telegram.to(person).pop().unwrap().text;
        if is_refused_by_hub(&answer) {
            return;
        }
        eprintln!("tg:{person}: {text}\ncirclet: {answer}");
        assert_eq!((club.last_turn()["state"].clone(), club.file("notes.txt").exists()), (json!("done"), exists));
    }
    assert_eq!(club.read("notes.txt").trim().to_lowercase(), "hello");
}

#[test]
#[ignore = "downloads 480 MB"]
fn the_default_embedder_finds_by_meaning_across_languages() {
    let club = Club::prepare("memory.embedder = 'default'", "").with_hub();
    let texts = ["The puppy chewed my shoe", "Taxes are due in April", "The roof is leaking"];
    let lines: String = texts
        .iter()
        .zip(1..)
        .map(|(text, day)| format!("{}\n", json!({"time": format!("2026-03-0{day}"), "text": text})))
        .collect();
    let imported = club.pipe(&["memory", "import", &club.put("import.jsonl", lines)], "");
    if !is_refused_by_hub(&String::from_utf8_lossy(&imported.stderr)) {
        assert_eq!(
            ["собака", "impôts", "雨漏り"].map(|query| club.column(&["memory", "search", query], "text")[0].clone()),
            texts
        );
    }
}

#[test]
#[ignore = "downloads 290 MB, and needs espeak-ng and opusenc"]
fn a_voice_message_is_heard_with_no_key_and_noise_is_not() {
    let club = Club::prepare("", "").with_hub().started();
    let answer_to = |script: &str| {
        let sound = std::process::Command::new("sh").args(["-c", script]).output().unwrap().stdout;
        let (known, deadline) = (club.telegram.to(OWNER).len(), Instant::now() + Duration::from_secs(1200));
        club.telegram.post(OWNER, OWNER, json!({"voice": club.telegram.file(sound, "voice.ogg")}));
        loop {
            let mut answers = club.telegram.to(OWNER).into_iter().skip(known).map(|message| message.text);
            if let Some(answer) = answers.find(|answer| !answer.contains("must first download")) {
                break answer;
            }
            assert!(Instant::now() < deadline, "no answer");
            pause(200);
        }
    };
    let answer = answer_to(
        "espeak-ng --stdout -v en-us -s 140 'Please remind me about the meeting tomorrow morning.' | opusenc --quiet - -",
    );
    if !is_refused_by_hub(&club.log()) {
        assert_eq!(answer, "noted");
        assert!(club.model.seen()[0].has("meeting tomorrow morning"), "{:?}", club.model.seen()[0].messages().last());
        let hiss =
            "perl -e 'srand 1; print pack \"s<*\", map { rand(600) - 300 } 1..400000' | opusenc --quiet --raw - -";
        assert!(answer_to(hiss).contains("no words"));
    }
}
