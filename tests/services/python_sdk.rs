//! With a server on the official Python SDK. `.ci/run` installs that, and then runs these with `--ignored`.

use super::*;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

struct Harbour(Child);

impl Drop for Harbour {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn start(kind: &str) -> (Club, Harbour) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let script = format!("{}/tests/clients/server.py", env!("CARGO_MANIFEST_DIR"));
    let server = Harbour(Command::new("python3").args([&script, &address.port().to_string(), kind]).spawn().unwrap());
    wait_until("the server", || TcpStream::connect(address).is_ok());
    let (path, oauth) = (if kind == "sse" { "sse" } else { "mcp" }, kind == "oauth");
    let config = format!("mcp.harbour = {{ url = 'http://{address}/{path}', trusted = true, oauth = {oauth} }}");
    (Club::start(&config, "circle.board.tools = ['harbour__*']"), server)
}

fn result(club: &Club, person: i64, tool: &str, arguments: Value) -> String {
    club.ask(person, &[call(&format!("harbour__{tool}"), arguments)]).results().remove(0)
}

#[test]
#[ignore = "needs the Python package mcp"]
fn the_older_transport_is_spoken() {
    let (club, _server) = start("sse");
    wait_for_tool(&club, OWNER, "harbour__boats");
    assert_eq!(result(&club, OWNER, "boats", json!({"limit": "1"})), "Petrel");
}

#[test]
#[ignore = "needs the Python package mcp"]
fn in_the_newest_revision_new_tools_and_questions_arrive() {
    let (club, _server) = start("streamable-http");
    wait_for_tool(&club, OWNER, "harbour__grow");
    result(&club, OWNER, "grow", json!({}));
    wait_for_tool(&club, OWNER, "harbour__grown");
    let talk = club.send(OWNER, &[call("harbour__moor", json!({"boat": "Tern"}))]);
    wait_until("the question", || club.telegram.find(OWNER, "Which berth?").is_some());
    club.telegram.post(OWNER, OWNER, json!({"text": "/answer 7"}));
    assert_eq!(talk.answered().results(), ["Tern is at 7"]);
}

#[test]
#[ignore = "needs the Python package mcp"]
fn two_people_log_in_and_stay_so_when_their_tokens_run_out() {
    let (club, _server) = start("oauth");
    for person in [OWNER, BOARD] {
        let told = log_in(&club, person, "harbour", "");
        assert!(told.contains("Tools: 4"), "{told}");
    }
    for wait in [0, 4000] {
        pause(wait);
        assert_eq!([OWNER, BOARD].map(|person| result(&club, person, "whose", json!({}))), ["account 1", "account 2"]);
    }
}
