//! Signed deliveries.

use crate::clients::run_script;
use crate::rig::*;

const SECRET: &str = "known to the relay";
const STANDARD_SECRET: &str = "whsec_a25vd24gdG8gdGhlIHJlbGF5";

fn start() -> Club {
    let hook =
        |name: &str, keys: &str| format!("[webhook.{name}]\nprompt = 'Tell me of it.'\nroom = 'tg:{OWNER}'\n{keys}\n");
    let hooks = [
        hook("builds", "scheme = 'github'\nsecret_env = 'BUILDS'\nper_minute = 3"),
        hook("shop", "scheme = 'standard'\nsecret_env = 'SHOP'"),
        hook("unset", "scheme = 'github'\nsecret_env = 'UNSET'"),
    ];
    let mut club = Club::prepare(&hooks.concat(), "");
    club.set_env("BUILDS", SECRET);
    club.set_env("SHOP", STANDARD_SECRET);
    club.started()
}

fn deliver(club: &Club, hook: &str, secret: &str, body: &str) -> u16 {
    let tag = ring::hmac::sign(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
    let digits: String = tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let headers = [("x-hub-signature-256", &*format!("sha256={digits}")), ("host", "hooks.club.example")];
    club.post(&format!("/hooks/{hook}"), &headers, body).status
}

fn turns(club: &Club) -> usize {
    club.column(&["turn", "list"], "id").len()
}

#[test]
fn a_delivery_is_answered_once_even_over_a_kill_and_acts_only_on_a_card() {
    let mut club = start();
    let key = club.model.plan(&[write("done", "x")]);
    let body = format!("build 7 failed {key}");
    assert_eq!(deliver(&club, "builds", SECRET, &body), 200);
    club.serve();
    assert_eq!(deliver(&club, "builds", SECRET, &body), 200);
    assert!(club.card().text.contains("webhook") && !club.file("done").exists());
    club.decide("Allow once");
    club.telegram.expect(OWNER, &format!("did {key}"));
    assert!(club.model.seen()[0].has("Tell me of it.") && club.read("done") == "x");
    assert_eq!((turns(&club), &club.last_turn()["influence"]), (1, &json!(4)));
}

#[test]
fn what_is_forged_too_large_or_too_frequent_starts_nothing() {
    let club = start();
    for (hook, secret, body, status) in [
        ("builds", "another secret", "{}".into(), 401),
        ("shop", SECRET, "{}".into(), 401),
        ("nothing", SECRET, "{}".into(), 404),
        ("unset", "", "{}".into(), 503),
        ("builds", SECRET, "x".repeat((1 << 20) + 1), 413),
    ] {
        assert_eq!(deliver(&club, hook, secret, &body), status, "{hook}");
    }
    assert_eq!(club.post("/hooks/builds", &[], "{}").status, 401);
    let statuses = ["1", "1", "2", &"long ".repeat(200_000), "4"].map(|body| deliver(&club, "builds", SECRET, body));
    assert_eq!(statuses, [200, 200, 200, 200, 429]);
    wait_until("the answers", || club.telegram.to(OWNER).iter().filter(|post| post.text == "noted").count() == 3);
    assert_eq!(turns(&club), 3);
    assert!(club.fail(&["doctor"]).contains("the webhook unset cannot use UNSET"));
}

#[test]
#[ignore = "needs the Python package standardwebhooks"]
fn the_standards_own_library_signs_what_is_taken() {
    let club = start();
    run_script(&club, "webhook.py", &[("SECRET", STANDARD_SECRET)]);
    club.telegram.expect(OWNER, "noted");
    assert!(club.model.seen()[0].has("order 12") && turns(&club) == 1);
}
