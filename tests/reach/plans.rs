//! Calls that are shown together, and run on one press.

use crate::rig::*;

fn plan<'a>(club: &'a Club, person: i64, steps: &[Reply]) -> Talk<'a> {
    club.send_with(person, person, "/plan tidy up", json!({}), steps)
}

#[test]
fn nothing_runs_before_the_press_and_then_all_runs_in_order_without_the_model() {
    let mut club = Club::start("", "");
    club.put("docs/a.md", "first");
    let steps = [read("docs/a.md"), write("one", "1"), bash("cat one one > two"), write("../config.toml", "")];
    let key = plan(&club, OWNER, &steps).key;
    let card = club.card();
    for shown in ["path: one", "cat one one > two", "left out: write ../config.toml"] {
        assert!(card.text.replace("&gt;", ">").contains(shown), "{shown} is not in {}", card.text);
    }
    assert!(club.model.results(&key)[0].contains("first") && !club.file("one").exists());
    assert!(card.button("Allow task").is_none() && card.button("Always").is_none());
    club.serve();
    press(&club, BOARD, card.button("Allow once").unwrap());
    assert!(!club.file("one").exists());

    let model_calls = club.model.seen().len();
    club.decide("Allow once");
    club.telegram.expect(OWNER, "The plan of turn 1 is done");
    assert_eq!((club.read("two"), club.model.seen().len()), ("11".into(), model_calls));
    let log = club.json(&["audit", "list"]);
    let of_turn = log.as_array().unwrap().iter().filter(|entry| entry["turn"] == 1);
    let events: Vec<_> = of_turn.filter_map(|entry| entry["event"].as_str()).collect();
    let after: Vec<_> = events.iter().skip_while(|event| **event != "PlanProposed").collect();
    assert_eq!(after.iter().filter(|event| ***event == "CallExecuted").count(), 2, "{events:?}");
    assert!(after.contains(&&"PlanEnded"), "{events:?}");
}

#[test]
fn a_failure_stops_the_rest_and_a_denial_stops_all() {
    let club = Club::start("", "");
    plan(&club, OWNER, &[write("one", "1"), bash("exit 3"), write("three", "3")]);
    club.decide("Allow once");
    assert!(club.telegram.expect(OWNER, "stopped at step 2").text.contains("Exit code 3"));
    plan(&club, OWNER, &[write("four", "4")]);
    club.decide("Deny");
    club.telegram.expect(OWNER, "The plan was not run");
    assert_eq!(["one", "three", "four"].map(|name| club.read(name)), ["1", "", ""]);
    assert!(club.order(OWNER, OWNER, "/plan").contains("Write /plan and what you want done"));
}

#[test]
fn the_press_is_for_whoever_may_decide_every_step() {
    let club = Club::start("", "");
    let remind = || call("remind", json!({"text": "oars", "in_seconds": 9000}));
    plan(&club, BOARD, &[remind()]);
    press(&club, BOARD, offer(&club, BOARD, "Allow once").button("Allow once").unwrap());
    club.telegram.expect(BOARD, "is done");

    plan(&club, BOARD, &[remind(), write("docs/b.md", "b")]);
    press(&club, BOARD, club.card().button("Allow once").unwrap());
    assert_eq!(club.column(&["task", "list"], "id").len(), 1);
    club.decide("Allow once");
    wait_until("the file", || club.read("docs/b.md") == "b");
    assert_eq!(club.column(&["task", "list"], "id").len(), 2);
}

#[test]
fn the_policy_can_demand_a_plan_and_each_step_is_judged_again() {
    let policy = "circle.board = { tools = ['write', 'read'], write = ['docs'] }";
    let club = Club::start("", policy);
    assert_eq!(club.ask(BOARD, &[write("docs/a", "a")]).results(), ["Wrote docs/a."]);
    club.set_policy(&policy.replace(" }", ", plan_first = true }"));
    assert!(club.ask(BOARD, &[read("docs/a")]).results()[0].contains('a'));
    club.send(BOARD, &[write("docs/b", "b"), write("docs/c", "c")]);
    let card = offer(&club, BOARD, "Allow once");
    assert!(!club.file("docs/b").exists());
    club.set_policy(&format!("protect.paths = ['docs/c']\n{}", policy.replace(" }", ", plan_first = true }")));
    press(&club, BOARD, card.button("Allow once").unwrap());
    club.telegram.expect(BOARD, "stopped at step 2");
    assert_eq!(["docs/b", "docs/c"].map(|name| club.read(name)), ["b", ""]);
}
