use super::*;

fn writing(content: &str) -> Value {
    let function = json!({"name": "write", "arguments": json!({"path": "made", "content": "x"}).to_string()});
    json!({"content": content, "tool_calls": [{"index": 0, "id": "c", "function": function}]})
}

fn has_result(body: &Value) -> bool {
    body["messages"].as_array().unwrap().last().unwrap()["role"] == "tool"
}

#[test]
fn a_message_that_was_stopped_runs_no_call_and_the_person_hears_why() {
    let (club, _service) = with_service("", |body| match has_result(body) {
        true => chunk(json!({"content": "Written."}), "stop"),
        false => {
            let asked = body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
            chunk(writing("Sure."), asked.rsplit(' ').next().unwrap())
        }
    });
    for (finish, told) in [("length", "limit on length"), ("content_filter", "content filter"), ("refusal", "declined")]
    {
        assert!(club.order(OWNER, OWNER, &format!("write it {finish}")).contains(told), "{finish}");
        assert_eq!(club.read("made"), "");
    }
    assert_eq!(club.order(OWNER, OWNER, "write it tool_calls"), "Written.");
    assert_eq!(club.read("made"), "x");
}

#[test]
fn an_answer_beside_a_call_arrives_once_and_an_announcement_does_not() {
    const PLAN: &str =
        "Leave at eight, take the early ferry, and be back at the slipway before the tide turns at four.";
    for (beside, last, expected) in [
        (PLAN, "", PLAN.into()),
        (PLAN, "Saved.", format!("{PLAN}\n\nSaved.")),
        ("One moment.", "Saved.", "Saved.".into()),
    ] {
        let (club, _service) = with_service("", move |body| match has_result(body) {
            true => chunk(json!({"content": last}), "stop"),
            false => chunk(writing(beside), "tool_calls"),
        });
        assert_eq!(club.order(OWNER, OWNER, "plan it"), expected);
        let bearer = format!("Bearer {}", club.token("app", "owner"));
        let body = json!({"stream": true, "messages": [{"role": "user", "content": "plan it"}]});
        let stream = club.post("/v1/chat/completions", &[("authorization", &bearer)], body).text;
        let chunks = stream.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
        let streamed: String =
            chunks.filter_map(|chunk| Some(chunk["choices"][0]["delta"]["content"].as_str()?.to_owned())).collect();
        assert_eq!(streamed, format!("{beside}\n\n{last}").trim_end());
    }
}

#[test]
fn a_call_written_as_bare_json_takes_the_guard_like_any_other() {
    let (club, _service) = with_service("", |body| {
        let written = json!({"name": "write", "arguments": {"path": "sites/made", "content": "x"}});
        chunk(json!({"content": if has_result(body) { "Done.".into() } else { written.to_string() }}), "stop")
    });
    club.telegram.post(BOARD, BOARD, json!({"text": "write it"}));
    club.decide("Deny");
    assert_eq!(club.read("sites/made"), "");
    wait_until("the answer", || club.telegram.find(BOARD, "Done.").is_some());
    assert_eq!(club.order(OWNER, OWNER, "write it"), "Done.");
    assert_eq!(club.read("sites/made"), "x");
}

#[test]
fn a_rejected_effort_falls_back_once_and_is_remembered() {
    let (club, service) = with_service("effort = 'max'", |body| match body["reasoning_effort"].as_str() {
        Some("high") => chunk(json!({"content": "Fine."}), "stop"),
        _ => {
            let message = "Unsupported value: 'xhigh'. Supported values are: 'low', 'medium', and 'high'.";
            Answer::json(400, json!({"error": {"message": message, "param": "reasoning_effort"}}))
        }
    });
    assert_eq!([0; 2].map(|_| club.order(OWNER, OWNER, "hello")), ["Fine."; 2]);
    assert_eq!(
        bodies(&service).iter().map(|body| &body["reasoning_effort"]).collect::<Vec<_>>(),
        ["xhigh", "high", "high"]
    );
}

#[test]
fn a_gateway_clients_picture_is_shown_also_for_its_next_question_and_kept_once() {
    let club = Club::start("model.vision = true", "");
    let bearer = format!("Bearer {}", club.token("app", "owner"));
    // A GIF's first bytes, and enough zeros to pass the limit on text.
    let address = format!("data:image/gif;base64,R0lGODlh{}", "AAAA".repeat(400_000));
    let picture = json!({"role": "user", "content": [{"type": "image_url", "image_url": {"url": address}}]});
    let later =
        json!([picture, {"role": "assistant", "content": "A boat."}, {"role": "user", "content": "its colour?"}]);
    let post = |messages: Value| {
        club.post("/v1/chat/completions", &[("authorization", &bearer)], json!({"messages": messages}))
    };
    for messages in [json!([picture]), later] {
        assert_eq!(post(messages).status, 200);
        assert!(club.model.seen().last().unwrap().has(&address));
    }
    let inbox = std::fs::read_dir(club.file("inbox")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(std::fs::read_dir(inbox).unwrap().count(), 1);
    assert_eq!(post(json!([{"role": "user", "content": address}])).status, 413);
}
