//! The portal in Chromium. The steps are in `tests/clients/portal_*.py`.

use crate::clients::run_script;
use crate::rig::*;
use std::sync::Arc;

const ROTA: &str =
    "This is the weekend's rota:\n\n| Day | Duty |\n|-|-|\n| **Saturday** | The launch |\n| **Sunday** | The bar |";

/// The model's side of what the scripts type.
fn answer_the_browser(seen: &Seen) -> Option<Reply> {
    let last = seen.messages().last()?;
    // A message that got no answer is joined to the next, which begins with the clock.
    let text = last["content"].as_str()?.rsplit("\n\n[").next()?;
    let hang = || {
        pause(30_000);
        true
    };
    Some(match text {
        _ if text.contains("Saturday: the launch") => Reply::Text(ROTA.into()),
        _ if last["role"] == "tool" => Reply::Text(format!("The tool says: {text}")),
        _ if text.contains("weekend?") => read("docs/rota.md"),
        _ if text.contains("Publish") => bash("cp docs/rota.md sites/rota.md"),
        _ if text.contains("Back up") => bash("cp docs/rota.md out/rota.md"),
        _ if text.contains("Attached: ") => read(text.split("Attached: ").nth(1)?.split(']').next()?),
        _ if text.contains("endless") => Reply::Halting("Once upon a time ".into(), String::new(), Arc::new(hang)),
        _ if text.contains("Tell the owner") => {
            call("send_message", json!({"to": "portal:owner", "text": "Is the hall free on Friday"}))
        }
        _ if text.contains("Ask everyone") => {
            call("poll", json!({"question": "Which day suits?", "options": ["Friday", "Sunday"], "to": "board"}))
        }
        _ if text.contains("Write the minutes") => write("docs/minutes.md", "We met."),
        _ if text.contains("Remember") => call("memory_save", json!({"text": "Prefers the early ferry"})),
        _ => Reply::Text("noted".into()),
    })
}

fn run(script: &str) -> Club {
    let club = Club::start("model.prices = { input = 3, output = 15 }", "");
    club.put("docs/rota.md", "Saturday: the launch. Sunday: the bar.");
    club.say(STRANGER, club.telegram.set_members(-5, &[OWNER, STRANGER]), "when is the regatta?", &[bash("id")]);
    club.ask(INSIDER, &[call("remind", json!({"text": "Book the hall for the spring meeting", "cron": "0 9 * * 5"}))]);
    club.model.intercept(answer_the_browser);
    for (name, circle) in [("portal:owner", "owner"), ("portal:secretary", "board")] {
        club.run(&["trust", "set", name, circle]);
    }
    run_script(&club, script, &[]);
    club
}

#[test]
#[ignore = "needs Chromium and the Python packages in tests/clients"]
fn a_member_chats_attaches_and_works_with_others() {
    assert!(!run("portal_member.py").file("docs/minutes.md").exists());
}

#[test]
#[ignore = "needs Chromium and the Python packages in tests/clients"]
fn an_owner_decides_invites_and_edits_the_policy() {
    let club = run("portal_owner.py");
    assert_eq!((club.read("sites/rota.md"), club.read("out/rota.md")), (club.read("docs/rota.md"), String::new()));
}
