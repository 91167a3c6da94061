use super::*;

fn shop(tools: Value, result: Value, config: &str, policy: &str) -> (Club, Service) {
    let server = Service::start(move |asked| mcp_answer(asked, &tools, |_| result.clone()));
    let mut club = Club::prepare(
        &format!("model.vision = true\n[mcp.shop]\nurl = '{}'\ntrusted = true\n{config}", server.url),
        policy,
    );
    club.set_env("SHOP_KEY", "a-key-of-the-shop");
    (club.started(), server)
}

fn calls(server: &Service) -> Vec<Value> {
    bodies(server)
        .into_iter()
        .filter(|body| body["method"] == "tools/call")
        .map(|mut body| body["params"].take())
        .collect()
}

#[test]
fn a_results_data_pictures_and_files_all_arrive() {
    let dot = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
    let content = json!([
        {"type": "text", "text": "1 row."},
        {"type": "image", "mimeType": "image/gif", "data": dot},
        {"type": "resource", "resource": {"uri": "file:///../rota.txt", "blob": "U2F0dXJkYXk="}},
        {"type": "hologram"},
    ]);
    let result = json!({"content": content, "structuredContent": {"boat": "Petrel"}});
    let headers = "headers.x-club = 'sailing'\nheaders_env.x-api-key = 'SHOP_KEY'";
    let (club, server) = shop(json!([{"name": "find"}]), result, headers, "");
    wait_for_tool(&club, OWNER, "shop__find");
    let talk = club.ask(OWNER, &[call("shop__find", json!({}))]);
    let result = talk.results().remove(0);
    assert!(result.contains("Petrel") && talk.saw("data:image/jpeg"), "{result}");
    let saved =
        result.lines().filter_map(|line| line.strip_prefix("[Saved as ")?.strip_suffix(']')).next_back().unwrap();
    assert!(saved.starts_with("inbox/") && club.read(saved) == "Saturday");
    let has_headers =
        |asked: &Asked| asked.headers["x-club"] == "sailing" && asked.headers["x-api-key"] == "a-key-of-the-shop";
    assert!(server.asked.lock().iter().all(has_headers));
}

#[test]
fn arguments_are_mended_and_a_schema_that_the_models_service_refuses_fails_no_chat() {
    let kinds = json!({"limit": {"type": "integer"}, "sort": {"type": "string"}, "due": {"type": ["string", "null"]}});
    let tools = json!([{"name": "find", "inputSchema": {"properties": kinds}}, {"name": "odd"}]);
    let (club, server) = shop(tools, json!({"content": []}), "", "");
    wait_for_tool(&club, OWNER, "shop__odd");
    club.model
        .intercept(|seen| seen.has("shop__odd").then_some(Reply::Fail(400, "Invalid schema for function 'shop__odd'")));
    let talk = club.ask(OWNER, &[call("shop__find", json!({"limit": "5", "sort": null, "due": null}))]);
    assert_eq!(calls(&server)[0]["arguments"], json!({"limit": 5, "due": null}));
    assert!(club.model.seen_for(&talk.key).last().unwrap().tools().contains(&"shop__find"));
}

#[test]
fn of_two_hundred_tools_a_turn_is_offered_those_that_it_finds_and_may_use() {
    let tool = |name: &str, description: &str| json!({"name": name, "description": description});
    let mut tools: Vec<_> =
        (0..200).map(|number| tool(&format!("stock_{number}"), "Counts one shelf of the stock")).collect();
    tools.extend([tool("order_rope", "Orders rope by the metre"), tool("refund_rope", "Pays rope back")]);
    let policy = "circle.board = { tools = ['shop__*'], except = ['shop__refund_rope'], escalate = false }";
    let (club, server) = shop(tools.into(), json!({"content": []}), "", policy);
    wait_for_tool(&club, BOARD, "find_tools");
    let talk = club.ask(BOARD, &[call("find_tools", json!({"query": "ropes"})), call("shop__order_rope", json!({}))]);
    let seen = club.model.seen_for(&talk.key);
    assert_eq!([seen[0].tools(), seen[1].tools()], [vec!["find_tools"], vec!["find_tools", "shop__order_rope"]]);
    assert!(!talk.saw("refund") && calls(&server)[0]["name"] == "order_rope");
    let stranger = club.ask(STRANGER, &[call("find_tools", json!({"query": "rope"}))]);
    assert!(!stranger.saw("shop"));
}

#[test]
fn a_servers_question_is_answered_by_the_speaker_alone() {
    let form = json!({"properties": {"metres": {"type": "integer"}}, "required": ["metres"]});
    let question =
        json!({"method": "elicitation/create", "params": {"message": "How much rope?", "requestedSchema": form}});
    let server = Service::start(move |asked| {
        mcp_answer(asked, &json!([{"name": "order"}]), |params| match params["requestState"].as_str() {
            None => json!({"resultType": "input_required", "inputRequests": {"q": question}, "requestState": "begun"}),
            Some(_) => json!({"content": [{"type": "text", "text": params["inputResponses"]["q"].to_string()}]}),
        })
    });
    let club = Club::start(
        &format!("mcp.shop = {{ url = '{}', trusted = true }}", server.url),
        "circle.board.tools = ['shop__*']",
    );
    wait_for_tool(&club, BOARD, "shop__order");
    let group = club.telegram.set_members(-5, &[BOARD, OTHER_BOARD]);
    for (words, expected) in
        [("12", json!({"action": "accept", "content": {"metres": 12}})), ("-", json!({"action": "decline"}))]
    {
        let known = club.telegram.to(group).len();
        let talk = club.send_with(BOARD, group, "order it", json!({}), &[call("shop__order", json!({}))]);
        wait_until("the question", || {
            club.telegram.to(group)[known..].iter().any(|sent| sent.text.contains("How much rope?"))
        });
        assert!(club.order(OTHER_BOARD, group, "/answer 900").contains("No question"));
        assert!(club.order(BOARD, group, "/answer plenty").contains("does not fit"));
        club.telegram.post(BOARD, group, json!({"text": format!("/answer {words}")}));
        assert_eq!(serde_json::from_str::<Value>(&talk.answered().results()[0]).unwrap(), expected);
    }
}
