//! A server and a node, each a process with a home of its own.

use crate::rig::*;
use std::path::{Path, PathBuf};

/// The other machine. Its own stand-ins are never used.
struct Machine(Club);

impl Machine {
    fn joined(club: &Club, policy: &str) -> Self {
        let mut machine = Self(Club::prepare("", policy));
        std::fs::remove_file(machine.0.home("config.toml")).unwrap();
        std::fs::create_dir(machine.file("")).unwrap();
        machine.0.run(&["node", "join", &club.url, &club.run(&["node", "pair", "nas"])]);
        machine.serve(club);
        machine
    }

    fn file(&self, path: &str) -> PathBuf {
        self.0.root.path().join("shared").join(path)
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.file(path)).unwrap_or_default()
    }

    fn serve(&mut self, club: &Club) {
        let log = std::fs::File::create(self.0.root.path().join("log")).unwrap();
        self.0.server =
            Some(self.0.command(&["node", "serve"]).current_dir(self.file("")).stderr(log).spawn().unwrap());
        wait_until("the link", || self.0.log().contains("Connected") && is_connected(club));
    }

    /// Returns a path that exists for as long as the command of [`slow`] runs.
    fn wait_for_slow(&self, runs: usize) -> String {
        wait_for("the command", || Some(format!("/proc/{}/cwd", self.read("runs").lines().nth(runs - 1)?)))
    }
}

fn is_connected(club: &Club) -> bool {
    club.column(&["node", "list"], "state") == ["connected"]
}

fn run(command: &str) -> Reply {
    call("nas__bash", json!({"command": command}))
}

fn slow() -> Reply {
    run("echo $$ >> runs; exec sleep 100")
}

fn save(path: &str, content: &str) -> Reply {
    call("nas__write", json!({"path": path, "content": content}))
}

fn load(path: &str) -> Reply {
    call("nas__read", json!({"path": path}))
}

#[test]
fn a_node_offers_its_folder_to_the_owner_alone_and_both_sides_log_it() {
    let mut club = Club::start("", "");
    let node = Machine::joined(&club, "");
    let edit = call("nas__edit", json!({"path": "a.txt", "old": "oars", "new": "sails"}));
    let grep = call("nas__grep", json!({"pattern": "sails"}));
    let results =
        club.ask(OWNER, &[save("a.txt", "oars"), edit, run("cp a.txt b.txt; ls"), load("b.txt"), grep]).results();
    assert!(
        results[2] == "a.txt\nb.txt\n" && results[3].contains("sails") && results[4].contains("b.txt:1"),
        "{results:?}"
    );
    assert!(!club.file("a.txt").exists() && club.last_turn()["influence"] == 1);
    assert!(club.run(&["audit", "list"]).contains("nas__bash") && node.0.run(&["audit", "list"]).contains("cp a.txt"));

    let talk = club.say(BOARD, BOARD, "please do", &[load("a.txt")]);
    assert!(
        talk.results()[0].starts_with("Refused") && !club.model.seen_for(&talk.key)[0].tools().contains(&"nas__read")
    );
    club.set_policy("circle.board.tools = ['nas__read']");
    assert!(club.ask(BOARD, &[load("a.txt")]).results()[0].contains("sails"));

    club.serve();
    wait_until("the node to dial again", || node.0.log().matches("Connected").count() == 2);
    assert!(club.ask(OWNER, &[load("a.txt")]).results()[0].contains("sails"));
}

#[test]
fn the_server_can_narrow_a_nodes_limits_and_cannot_widen_them() {
    let club = Club::start("", "");
    let node = Machine::joined(&club, "circle.owner = { write = ['open'], except = ['edit'] }");
    std::fs::create_dir(node.file("open")).unwrap();
    let secret = word();
    std::fs::write(node.file("../private"), &secret).unwrap();
    let edit = call("nas__edit", json!({"path": "open/a", "old": "a", "new": "b"}));
    let elevated = call("nas__bash", json!({"command": "touch c; cat ../private ../h*/node.toml", "elevate": true}));
    let talk = club.ask(OWNER, &[save("open/a", "a"), save("b", "b"), edit, load("../private"), elevated]);
    let results = talk.results();
    assert!(results[1..4].iter().all(|result| result.starts_with("Refused by the node's own limits")), "{results:?}");
    assert!(!talk.saw(&secret) && !talk.saw("token =") && results[4].contains("Permission denied"), "{results:?}");

    club.say(OWNER, OWNER, "what is there?", &[run("touch open/asked")]);
    club.ask(OWNER, &[run("touch open/told")]);
    let made = ["open/a", "b", "c", "open/asked", "open/told"].map(|path| node.file(path).exists());
    assert_eq!(made, [true, false, false, false, true]);
}

#[test]
fn a_file_on_a_node_keeps_its_authors() {
    let club = Club::start("", "circle.board.tools = ['nas__write']");
    let _node = Machine::joined(&club, "");
    club.ask(BOARD, &[save("theirs", "words")]);
    club.ask(OWNER, &[save("mine", "words"), load("mine")]);
    assert_eq!(club.last_turn()["influence"], 1);
    club.ask(OWNER, &[load("theirs")]);
    assert_eq!(club.last_turn()["influence"], 2);
}

#[test]
fn a_call_ends_with_a_stop_a_drop_or_a_revocation_and_never_runs_twice() {
    let club = Club::start("", "");
    let mut node = Machine::joined(&club, "");
    club.send(OWNER, &[slow()]);
    let running = node.wait_for_slow(1);
    club.order(OWNER, OWNER, "/stop");
    wait_until("the stop", || !Path::new(&running).exists());

    let talk = club.send(OWNER, &[slow()]);
    node.wait_for_slow(2);
    node.0.kill();
    assert!(talk.answered().results()[0].starts_with("Outcome unknown"));
    assert!(club.ask(OWNER, &[run("true")]).results()[0].contains("not connected, so nothing was run"));
    node.serve(&club);

    let talk = club.send(OWNER, &[slow(), run("true")]);
    let running = node.wait_for_slow(3);
    club.run(&["node", "revoke", "nas"]);
    let results = talk.answered().results();
    assert!(results[0].starts_with("Outcome unknown") && !results[1].contains("Done"), "{results:?}");
    let ended = wait_for("the node's end", || node.0.server.as_mut().unwrap().try_wait().unwrap());
    assert!(!ended.success() && node.0.log().contains("revoked") && !Path::new(&running).exists());
    assert_eq!(node.read("runs").lines().count(), 3);
}

#[test]
fn a_code_works_once_and_is_no_token() {
    let (club, other) = (Club::start("mcp.wiki.command = 'false'", ""), Club::prepare("", ""));
    let code = club.run(&["node", "pair", "nas"]);
    assert_eq!(club.get("/nodes/link", &[("authorization", &format!("Bearer {code}"))]).status, 401);
    assert!(other.fail(&["node", "serve"]).contains("has not joined"));
    assert!(other.fail(&["node", "join", &club.url, "0123"]).contains("wrong, used or expired"));
    other.run(&["node", "join", &club.url, &code]);
    let pairing = std::fs::read_to_string(other.home("node.toml")).unwrap();
    assert!(other.fail(&["node", "join", &club.url, &code]).contains("wrong, used or expired"));
    assert_eq!(std::fs::read_to_string(other.home("node.toml")).unwrap(), pairing);

    let token = format!("Bearer {}", pairing.parse::<toml::Table>().unwrap()["token"].as_str().unwrap());
    let report = |token: &str, body: &str| club.post("/nodes/report", &[("authorization", token)], body).status;
    let beat = r#"{"kind": "beat"}"#;
    assert_eq!([report(&token, beat), report(&token, "{"), report("Bearer x", beat)], [204, 400, 401]);
    assert_eq!(club.get("/v1/models", &[("authorization", &token)]).status, 401);
    for (name, why) in [("nas", "paired already"), ("wiki", "outside server"), ("a__b", "not a name")] {
        assert!(club.fail(&["node", "pair", name]).contains(why), "{name}");
    }
}
