//! The helper that knows only a question.

use crate::rig::*;

fn is_helpers(seen: &Seen) -> bool {
    seen.has("You research one question")
}

/// The helper's model makes these replies in order, and then repeats the last.
fn with_helper(policy: &str, replies: impl FnOnce(&str) -> Vec<Reply>) -> (Club, Service) {
    let site = Service::start(|asked| Answer::new(200, "text/html", format!("<p>The page at {}</p>", asked.path)));
    let (club, replies) = (Club::start("web.allow_private = ['127.0.0.1']", policy), replies(&site.url));
    club.model.intercept(move |seen| {
        let step = seen.messages().iter().filter(|message| message["role"] == "tool").count();
        is_helpers(seen).then(|| replies[step.min(replies.len() - 1)].clone())
    });
    (club, site)
}

fn fetch(url: String) -> Reply {
    call("web_fetch", json!({"url": url}))
}

fn research(question: &str) -> Reply {
    call("research", json!({"question": question}))
}

#[test]
fn the_helper_follows_links_unasked_and_has_nothing_else() {
    let secret = word();
    let (club, site) = with_helper("", |site| {
        let private = [read("docs/a.md"), call("memory_search", json!({"query": "code"})), bash("id")];
        let pages = [fetch(format!("{site}/tides")), fetch(format!("{site}/made-up"))];
        [&private[..], &pages, &[Reply::Text("High water is at six.".into())]].concat()
    });
    club.put("docs/a.md", &secret);
    club.say(BOARD, BOARD, &format!("the code is {secret}"), &[]);
    let result = club.ask(BOARD, &[research("When is high water?")]).results().remove(0);
    assert_eq!(result, format!("High water is at six.\n[Sources]\n{0}/tides\n{0}/made-up", site.url));
    let helpers: Vec<_> = club.model.seen().into_iter().filter(is_helpers).collect();
    assert!(helpers.iter().all(|seen| !seen.has(&secret) && seen.tools() == ["web_fetch"]));
    assert_eq!(helpers[5].0.to_string().matches("Refused (research)").count(), 3);
    let turn = club.last_turn();
    assert_eq!((&turn["influence"], &turn["output_tokens"]), (&json!(4), &json!(5 * (helpers.len() + 2))));
    assert!(club.ask(INSIDER, &[research("When?")]).results()[0].starts_with("Refused (outside-row)"));
}

#[test]
fn a_question_of_the_models_own_making_leaves_an_exposed_turn_only_on_a_card() {
    let (club, _site) = with_helper("", |_| vec![Reply::Text("found".into())]);
    let talk = club.send_with(OWNER, OWNER, "look this up", forwarded(), &[research("something private")]);
    assert!(club.decide("Deny").text.contains("something private"));
    assert!(talk.answered().results()[0].starts_with("Refused") && !club.model.seen().iter().any(is_helpers));
    let talk = club.send_with(OWNER, OWNER, "look this up", forwarded(), &[research("something harmless")]);
    club.decide("Allow once");
    assert!(talk.answered().results()[0].starts_with("found"));
}

#[test]
fn it_ends_with_its_steps_its_tokens_or_a_stop() {
    let (club, site) = with_helper("research.steps = 4", |site| vec![fetch(format!("{site}/again"))]);
    assert!(club.ask(OWNER, &[research("Why?")]).results()[0].contains("it came to no answer"));
    assert_eq!(site.paths().len(), 3);
    club.set_policy("research.tokens = 1");
    club.ask(OWNER, &[research("Why?")]);
    assert_eq!(site.paths().len(), 3);

    club.set_policy("research = { steps = 1000000, tokens = 1000000000000 }");
    club.send(OWNER, &[research("Why?")]);
    wait_until("more pages", || site.paths().len() > 8);
    club.order(OWNER, OWNER, "/stop");
    wait_until("the end", || club.last_turn()["state"] == "cancelled");
    let fetched = site.paths().len();
    club.ask(OWNER, &[]);
    assert_eq!(site.paths().len(), fetched);
}
