//! The first run, `init` and `doctor`.

use crate::rig::*;
use rustix::process::{Pid, Signal, kill_process};

fn without_model(club: &Club) {
    let mut config: toml::Table = std::fs::read_to_string(club.home("config.toml")).unwrap().parse().unwrap();
    config.remove("model");
    std::fs::write(club.home("config.toml"), config.to_string()).unwrap();
}

#[test]
fn a_first_run_offers_one_link_that_makes_an_owner_and_stops_cleanly() {
    let mut club = Club::prepare("", "");
    club.serve();
    let code = wait_for("the link", || {
        Some(club.log().split("https://t.me/club_bot?start=").nth(1)?.lines().next()?.to_owned())
    });
    assert!(club.order(OWNER, OWNER, &format!("/start {code}")).contains("owner circle"));
    assert!(club.order(STRANGER, STRANGER, &format!("/start {code}")).contains("has been used"));
    assert!(club.fail(&["serve"]).contains("another circlet"));
    for signal in [Signal::TERM, Signal::INT] {
        kill_process(Pid::from_raw(club.pid() as i32).unwrap(), signal).unwrap();
        assert!(club.server.take().unwrap().wait().unwrap().success());
        club.serve();
    }
    assert_eq!(club.log().matches("?start=").count(), 1);
    assert!(!club.log().contains(BOT_TOKEN));
}

#[test]
fn without_a_configured_model_it_takes_a_key_then_ollama_then_the_demo() {
    let mut club = Club::prepare("", "");
    without_model(&club);
    let ollama =
        Service::start(|_| Answer::json(200, json!({"models": [{"name": "nomic-embed-text"}, {"name": "qwen3"}]})));
    for (variable, value, expected) in [
        ("UNUSED", "", "a small demo"),
        ("OLLAMA_HOST", &ollama.url, "qwen3 (ollama)"),
        ("ANTHROPIC_API_KEY", "a-key-of-the-test", "(anthropic), because ANTHROPIC_API_KEY"),
    ] {
        club.set_env(variable, value);
        club.serve();
        wait_until(expected, || club.log().contains(expected));
    }
}

#[test]
fn init_tries_the_token_and_the_model_before_it_saves_them() {
    let mut club = Club::prepare("", "");
    without_model(&club);
    club.env.retain(|(name, _)| name != "TELEGRAM_BOT_TOKEN");
    let before = std::fs::read(club.home("config.toml")).unwrap();
    let url = format!("{}/v1", club.model.url);
    let init = |token, url| {
        vec![
            "init",
            "--bot-token",
            token,
            "--provider",
            "openai",
            "--model",
            "m",
            "--base-url",
            url,
            "--api-key",
            "the-typed-key",
            "--timezone",
            "europe/berlin",
        ]
    };
    assert!(club.fail(&init("1:wrong", &url)).contains("bot token does not work"));
    assert!(club.fail(&["init", "--provider", "local", "--timezone", "Mars"]).contains("Mars"));
    assert_eq!(std::fs::read(club.home("config.toml")).unwrap(), before);

    let link = club.run(&init(BOT_TOKEN, &url));
    club.serve();
    club.order(OWNER, OWNER, &format!("/start {}", link.split("start=").nth(1).unwrap()));
    std::fs::write(club.home("PERSONA.md"), "Speak like a lighthouse keeper.").unwrap();
    let talk = club.ask(OWNER, &[]);
    assert!(talk.saw("Europe/Berlin") && talk.saw("lighthouse keeper") && club.last_turn()["circle"] == 1);
    assert_eq!(club.model.service.asked.lock().last().unwrap().headers["authorization"], "Bearer the-typed-key");
}

#[test]
fn doctor_finds_what_is_wrong_and_says_how_to_mend_it() {
    let club = Club::prepare("", "");
    club.run(&["trust", "set", "tg:11", "owner"]);
    let troubled = |checks: Value| {
        checks
            .as_array()
            .unwrap()
            .iter()
            .filter(|check| check["mend"].is_string() && check["check"] != "sandbox")
            .map(|check| check["check"].clone())
            .collect::<Vec<_>>()
    };
    club.model.intercept(|_| Some(read("notes.txt")));
    assert_eq!(troubled(club.json(&["doctor"])), ["privacy mode"]);

    club.model.intercept(|_| None);
    club.configure("http.listen = '0.0.0.0:1'");
    std::fs::set_permissions(club.home("audit.jsonl"), std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    assert_eq!(troubled(club.json(&["doctor"])), ["file modes", "listen address", "privacy mode", "tool support"]);
    club.model.intercept(|_| Some(Reply::Fail(401, "invalid_api_key")));
    assert!(club.fail(&["doctor"]).contains("FAIL model"));
}

#[test]
fn bad_settings_and_arguments_are_named_and_change_nothing() {
    let club = Club::prepare("model.provider = 'opnai'", "");
    assert!(club.fail(&["trust", "set", "tg:5", "board"]).contains("config.toml: model.provider = \"opnai\""));
    club.configure("");
    for (arguments, named) in [
        (["tg:@me", "2", "--name=a"], "@me"),
        (["tg:5", "boss", "--name=a"], "boss"),
        (["tg:5", "2", "--until=soon"], "soon"),
        (["tg:777000", "1", "--name=a"], "777000"),
    ] {
        assert!(club.fail(&[&["trust", "set"], &arguments[..]].concat()).contains(named));
    }
    assert_eq!(club.json(&["trust", "list"]), json!([]));
}

#[test]
fn every_config_in_the_docs_and_examples_is_valid() {
    let club = Club::prepare("", "");
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut checked = 0;
    for page in std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() == "md")
    {
        for block in std::fs::read_to_string(page).unwrap().split("```toml\n# ").skip(1) {
            let (file, content) = block.split("```").next().unwrap().split_once('\n').unwrap();
            std::fs::write(club.home(file), content).unwrap();
            club.run(&["policy", "check"]);
            std::fs::remove_file(club.home(file)).unwrap();
            checked += 1;
        }
    }
    assert!(checked >= 5);
}
