//! Providers, faults, compaction and small models' habits.

use crate::rig::*;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

fn is_summary(seen: &Seen) -> bool {
    seen.has("Summarise this conversation")
}

/// Fills the owner's history, and returns the key of its first message.
fn fill(club: &Club, messages: usize) -> String {
    (0..messages).map(|_| club.say(OWNER, OWNER, &"lorem ipsum ".repeat(300), &[]).key).collect::<Vec<_>>().remove(0)
}

#[test]
fn a_passing_fault_is_retried_a_spent_quota_is_not_and_a_fallback_takes_over() {
    let mut club = Club::start("", "");
    let count = AtomicUsize::new(0);
    club.model.intercept(move |_| (count.fetch_add(1, SeqCst) < 2).then_some(Reply::Fail(503, "overloaded")));
    club.ask(BOARD, &[]);
    club.model.intercept(|seen| (seen.0["model"] == "main").then_some(Reply::Fail(429, "insufficient_quota")));
    club.send(BOARD, &[]);
    assert!(!club.telegram.expect(BOARD, "credit is spent").text.contains("insufficient_quota"));
    assert_eq!(club.model.seen().len(), 4);
    club.configure("model.fallback = 'spare'\nmodels.spare = { base_url = '{model}/v1', name = 'spare' }");
    club.serve();
    club.ask(BOARD, &[]);
    assert_eq!(club.last_turn()["model"], "spare");
}

#[test]
fn each_provider_is_reached_at_its_own_path_with_its_own_key_and_options() {
    let service = Service::start(|asked| match asked.path.as_str() {
        "/api/show" => {
            Answer::json(200, json!({"model_info": {"general.architecture": "x", "x.context_length": 9000}}))
        }
        "/api/chat" => Answer::json(200, json!({"message": {"content": "from ollama"}, "done": true})),
        "/v1/messages" => Answer::new(
            200,
            "text/event-stream",
            "data: {\"type\": \"content_block_delta\", \"delta\": {\"text\": \"from anthropic\"}}\n\ndata: {\"type\": \"message_stop\"}\n\n",
        ),
        "/responses" => Answer::new(
            200,
            "text/event-stream",
            "data: {\"type\": \"response.output_text.delta\", \"delta\": \"from responses\"}\n\ndata: {\"type\": \"response.completed\"}\n\n",
        ),
        _ => Answer::json(404, json!({})),
    });
    let mut club = Club::prepare("", "");
    club.set_env("KEY", "the-key-of-the-test");
    for (provider, header, pointer, expected) in [
        ("ollama", "authorization", "/options/num_ctx", json!(9000)),
        ("anthropic", "x-api-key", "/output_config/effort", json!("low")),
        ("responses", "authorization", "/reasoning/effort", json!("low")),
    ] {
        club.configure(&format!(
            "model = {{ provider = '{provider}', base_url = '{}', api_key_env = 'KEY', effort = 'low' }}",
            service.url
        ));
        assert_eq!(club.run(&["-p", "hello"]), format!("from {provider}"));
        let asked = service.asked.lock().pop().unwrap();
        assert!(asked.headers[header].to_str().unwrap().ends_with("the-key-of-the-test"));
        assert_eq!(asked.json().pointer(pointer), Some(&expected));
    }
}

#[test]
fn a_long_conversation_becomes_one_summary_that_keeps_its_labels() {
    let club = Club::start("model.context_length = 13000", "");
    club.model.intercept(|seen| is_summary(seen).then(|| Reply::Text("THE GIST".into())));
    let forwarded = club.send_with(OWNER, OWNER, "see", json!({"forward_origin": {}}), &[]).answered().key;
    fill(&club, 9);
    let (summaries, talk): (Vec<_>, _) =
        (club.model.seen().into_iter().filter(is_summary).collect(), club.ask(OWNER, &[]));
    assert!(summaries.len() == 1 && summaries[0].has(&forwarded) && summaries[0].tools().is_empty());
    assert!(talk.saw("THE GIST") && !talk.saw(&forwarded) && club.last_turn()["influence"] == 4);
    assert!(club.model.seen().iter().all(|seen| seen.0.to_string().len() / 4 < 13_000 * 8 / 10));
    assert!(
        club.order(OWNER, OWNER, "/compact the dates").contains("Compacted from about")
            && club.model.seen().pop().unwrap().has("Dwell on: the dates")
    );
}

#[test]
fn a_failed_summary_drops_the_oldest_but_an_account_error_keeps_all() {
    let mut club = Club::start("", "");
    let first = fill(&club, 9);
    club.configure("model.context_length = 12000");
    club.serve();
    club.model.intercept(|seen| is_summary(seen).then_some(Reply::Fail(402, "billing_error")));
    club.send(OWNER, &[]);
    club.telegram.expect(OWNER, "credit is spent");
    club.model.intercept(|seen| is_summary(seen).then_some(Reply::Fail(400, "no")));
    assert!(!club.ask(OWNER, &[]).saw(&first) && club.telegram.find(OWNER, "oldest messages were dropped").is_some());
    assert_eq!(club.model.seen().iter().filter(|seen| is_summary(seen) && seen.has(&first)).count(), 2);
}

#[test]
fn an_overflow_compacts_once_unless_compaction_is_off() {
    let mut club = Club::start("model.auto_compact = false", "");
    fill(&club, 8);
    club.model
        .intercept(|seen| (seen.0.to_string().len() > 30_000).then_some(Reply::Fail(400, "context_length_exceeded")));
    club.send(OWNER, &[]);
    club.telegram.expect(OWNER, "more than the model can hold");
    club.configure("");
    club.serve();
    club.ask(OWNER, &[]);
    assert_eq!(club.model.seen().iter().filter(|seen| is_summary(seen)).count(), 1);
}

#[test]
fn a_small_models_slips_are_each_corrected_once_and_the_optional_ones_only_on_request() {
    let club = Club::prepare("", "");
    std::fs::write(club.root.path().join("user/a.txt"), "the content").unwrap();
    let options = "model = { nudge_to_read = true, mend_script = true }";
    for (config, replies, expected) in [
        (
            "",
            &[
                "<tool_call>{\"name\": \"read\", \"arguments\": {\"path\": \"a.txt\"}}</tool_call>",
                "<think>hm</think>read it",
            ][..],
            "read it",
        ),
        ("", &["", "now"], "now"),
        ("", &["Which file do you mean?", "unused"], "Which file do you mean?"),
        (options, &["Which file do you mean?", "Please specify it."], "Please specify it."),
        ("", &["It is 大", "unused"], "It is 大"),
        (options, &["It is 大", "It is 4 m²，big"], "It is 4 m², big"),
    ] {
        club.configure(config);
        let count = AtomicUsize::new(0);
        club.model.intercept(move |_| Some(Reply::Text(replies[count.fetch_add(1, SeqCst)].into())));
        assert_eq!(club.run(&["-p", "tell me"]), expected);
    }
    assert!(club.model.seen()[1].has("the content"));
}

#[test]
fn a_server_that_was_away_is_asked_again_about_its_model() {
    let calls = AtomicUsize::new(0);
    let service = Service::start(move |asked| match asked.path.as_str() {
        "/chat/completions" if calls.fetch_add(1, SeqCst) > 0 => {
            Answer::json(200, json!({"choices": [{"message": {"content": "half a"}, "finish_reason": "length"}]}))
        }
        "/models" if calls.load(SeqCst) > 0 => {
            Answer::json(200, json!({"data": [{"id": "main", "context_length": 9000}]}))
        }
        _ => Answer::json(503, json!({"error": {"message": "Loading model"}})),
    });
    let club = Club::start(&format!("model.base_url = '{}'", service.url), "");
    for _ in 0..3 {
        assert!(club.order(OWNER, OWNER, "go on").contains("limit on length"));
    }
    assert_eq!(service.paths().iter().filter(|path| *path == "/models").count(), 2);
}

#[test]
fn a_fallback_gets_only_its_own_tools() {
    let club = Club::start(
        "model.fallback = 'spare'\nmodels.spare = { base_url = '{model}/v1', name = 'spare', tools = ['read'] }",
        "",
    );
    club.model.intercept(|seen| (seen.0["model"] == "main").then_some(Reply::Fail(429, "insufficient_quota")));
    club.ask(OWNER, &[]);
    assert_eq!(club.model.seen().iter().map(|seen| seen.tools() == ["read"]).collect::<Vec<_>>(), [false, true]);
}
