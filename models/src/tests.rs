use crate::fault::{Fault, FaultKind};
use crate::request::ModelRequest;
use crate::settings::{ModelConfig, Provider};
use crate::wire::{self, RequestParts, Stream};
use anyhow::Result;
use circlet_core::message::{Answer, Call, Message};
use circlet_core::testing::seeded;
use proptest::prelude::*;
use serde_json::{Value, json};

const PROVIDERS: [Provider; 4] = [Provider::OpenAi, Provider::Responses, Provider::Anthropic, Provider::Ollama];

fn encode(provider: Provider, model: &str, messages: &[Message]) -> wire::Outbound {
    let config = ModelConfig { provider, name: model.into(), ..ModelConfig::default() };
    let request = ModelRequest { system: "s", messages, tools: &[], effort: None };
    crate::encode::for_provider(&RequestParts {
        config: &config,
        request: &request,
        context_length: 9000,
        effort: None,
    })
}

fn decode(provider: Provider, chunks: &[&[u8]]) -> Result<Answer, Fault> {
    let mut stream = Stream::new(encode(provider, "m", &[Message::user("q")]).decoder);
    for chunk in chunks.iter() {
        stream.feed(chunk)?;
    }
    stream.finish("m")
}

/// Each provider's way of thinking "PONDER", saying "Смотрю 👀" and reading `a.md`, for 30 tokens in and 7 out.
fn events(provider: Provider) -> Vec<Value> {
    let chunk = |delta: Value| {
        json!({
            "object": "chat.completion.chunk",
            "choices": [{"index": 0, "delta": delta, "finish_reason": null}],
        })
    };
    let delta = |index: u8, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let start =
        |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    match provider {
        Provider::OpenAi | Provider::Local => vec![
            chunk(json!({"role": "assistant", "content": null, "reasoning_content": "PON"})),
            chunk(json!({"reasoning_content": "DER", "content": "Смотрю 👀"})),
            chunk(
                json!({"tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": {"name": "read", "arguments": "{\"pa"}}]}),
            ),
            chunk(json!({"tool_calls": [{"index": 0, "function": {"arguments": "th\":\"a.md\"}"}}]})),
            json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 30, "completion_tokens": 7}}),
        ],
        Provider::Responses => vec![
            json!({"type": "response.created", "response": {"status": "in_progress", "error": null}}),
            json!({"type": "response.output_item.done", "item": {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "PONDER"}}),
            json!({"type": "response.output_text.delta", "delta": "Смотрю 👀"}),
            json!({"type": "response.function_call_arguments.delta", "delta": "{\"path\":\"a.md\"}"}),
            json!({"type": "response.output_item.done", "item": {"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{\"path\":\"a.md\"}"}}),
            json!({"type": "response.completed", "response": {"usage": {"input_tokens": 30, "output_tokens": 7}}}),
        ],
        Provider::Anthropic => vec![
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 10, "cache_creation_input_tokens": 20, "output_tokens": 1}}}),
            start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
            delta(0, json!({"type": "signature_delta", "signature": "PONDER"})),
            json!({"type": "ping"}),
            start(1, json!({"type": "text", "text": ""})),
            delta(1, json!({"type": "text_delta", "text": "Смотрю 👀"})),
            start(2, json!({"type": "tool_use", "id": "c1", "name": "read", "input": {}})),
            delta(2, json!({"type": "input_json_delta", "partial_json": "{\"path\":"})),
            delta(2, json!({"type": "input_json_delta", "partial_json": "\"a.md\"}"})),
            json!({"type": "content_block_stop", "index": 2}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}),
            json!({"type": "message_stop"}),
        ],
        Provider::Ollama => vec![
            json!({"message": {"role": "assistant", "content": "", "thinking": "PONDER"}, "done": false}),
            json!({"message": {"role": "assistant", "content": "Смотрю 👀"}, "done": false}),
            json!({"message": {"content": "", "tool_calls": [{"id": "c1", "function": {"name": "read", "arguments": {"path": "a.md"}}}]}, "done": false}),
            json!({"message": {"role": "assistant", "content": ""}, "done": true, "prompt_eval_count": 30, "eval_count": 7}),
        ],
    }
}

fn on_the_wire(provider: Provider, events: &[Value]) -> Vec<u8> {
    let line = |event: &Value| match provider {
        Provider::Ollama => format!("{event}\n"),
        Provider::OpenAi => format!(": keep-alive\r\n\r\ndata: {event}\r\n\r\n"),
        _ => format!("event: {}\ndata: {event}\n\n", wire::string(&event["type"])),
    };
    events.iter().map(line).collect::<String>().into()
}

#[test]
fn a_stream_reads_the_same_when_cut_at_any_byte() {
    for provider in PROVIDERS {
        let bytes = on_the_wire(provider, &events(provider));
        for cut in 0..bytes.len() {
            let answer = decode(provider, &[&bytes[..cut], &bytes[cut..]]).unwrap();
            let call = Call { id: "c1".into(), tool: "read".into(), arguments: r#"{"path":"a.md"}"#.into() };
            assert_eq!(
                (&*answer.text, answer.calls, answer.usage.input, answer.usage.output),
                ("Смотрю 👀", vec![call], 30, 7)
            );
        }
    }
}

#[test]
fn an_error_inside_a_200_or_an_early_end_is_a_fault() {
    for (provider, error, kind) in [
        (Provider::OpenAi, json!({"error": {"code": 429, "message": "slow down"}}), FaultKind::RateLimit),
        (
            Provider::Responses,
            json!({"type": "response.failed", "response": {"error": {"code": "insufficient_quota"}}}),
            FaultKind::Account,
        ),
        (
            Provider::Anthropic,
            json!({"type": "error", "error": {"type": "invalid_request_error", "message": "prompt is too long"}}),
            FaultKind::Overflow(None),
        ),
        (Provider::Ollama, json!({"error": "the input length exceeds the context length"}), FaultKind::Overflow(None)),
    ] {
        let begun = on_the_wire(provider, &events(provider)[..2]);
        assert_eq!(decode(provider, &[&begun]).unwrap_err().kind, FaultKind::Passing);
        assert_eq!(decode(provider, &[&begun, &on_the_wire(provider, &[error])]).unwrap_err().kind, kind);
    }
}

#[test]
fn errors_are_sorted_by_what_helps() {
    for (status, body, kind) in [
        (429, json!({"error": {"code": "rate_limit_exceeded"}}), FaultKind::RateLimit),
        (429, json!({"error": {"code": "project_spend_limit_exceeded"}}), FaultKind::Account),
        (429, json!({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}), FaultKind::Account),
        (529, json!({"error": {"type": "overloaded_error"}}), FaultKind::Passing),
        (500, json!({"error": {"type": "exceed_context_size_error", "n_ctx": 4096}}), FaultKind::Overflow(Some(4096))),
        (400, json!([{"error": {"message": "missing a thought_signature"}}]), FaultKind::Refused),
    ] {
        assert_eq!(Fault::from_body(Some(status), &body).kind, kind, "{body}");
    }
}

#[test]
fn reasoning_goes_back_only_to_the_model_that_made_it() {
    for provider in PROVIDERS {
        let Answer { text, calls, opaque, .. } =
            decode(provider, &[&on_the_wire(provider, &events(provider))]).unwrap();
        let result = Message::Tool { call: "c1".into(), tool: "read".into(), text: "x".into(), failed: false };
        let mut messages = [Message::user("q"), Message::Assistant { text, calls, opaque }, result];
        let sent = |model, messages: &[Message]| serde_json::to_string(&encode(provider, model, messages)).unwrap();
        assert_eq!(["m", "other"].map(|model| sent(model, &messages).contains("PONDER")), [true, false], "{provider}");
        assert!(!sent("m", &messages).contains("temperature"));
        messages[0] = Message::user("a summary in its place");
        assert_eq!(sent("m", &messages).contains("PONDER"), provider != Provider::Anthropic);
    }
}

#[test]
fn calls_without_an_index_or_an_id_stay_apart() {
    let call = |name| json!({"function": {"name": name, "arguments": "{}"}});
    let whole = json!({"choices": [{"message": {"content": null, "tool_calls": [call("a"), call("b")]}}]});
    let calls = decode(Provider::OpenAi, &[format!("{whole:#}").as_bytes()]).unwrap().calls;
    assert!(matches!(&calls[..], [a, b] if a.tool == "a" && b.tool == "b" && a.id != b.id));
}

#[test]
fn a_look_alikes_fragments_are_joined_by_what_they_hold() {
    let whole = |name| json!({"index": 0, "id": "", "function": {"name": name, "arguments": "{}"}});
    let begun = json!({"index": 0, "id": "c", "function": {"name": "a", "arguments": "{"}});
    for (fragments, expected) in
        [([whole("a"), whole("b")], &["a{}", "b{}"][..]), ([begun, json!({"function": {"arguments": "}"}})], &["a{}"])]
    {
        let events =
            fragments.map(|call| json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "length"}]}));
        let answer = decode(Provider::OpenAi, &[&on_the_wire(Provider::OpenAi, &events)]).unwrap();
        assert_eq!(
            answer.calls.iter().map(|call| format!("{}{}", call.tool, call.arguments)).collect::<Vec<_>>(),
            expected
        );
        assert!(answer.is_cut);
    }
}

#[test]
fn anthropics_blocks_go_back_in_their_order() {
    let step = |id: &str| {
        [
            json!({"type": "thinking", "thinking": id, "signature": "s"}),
            json!({"type": "text", "text": id}),
            json!({"type": "tool_use", "id": id, "name": "read", "input": {}}),
        ]
    };
    let blocks = [step("a"), step("b")].concat();
    let start = |(index, block)| json!({"type": "content_block_start", "index": index, "content_block": block});
    let events: Vec<_> = blocks.iter().enumerate().map(start).chain([json!({"type": "message_stop"})]).collect();
    let Answer { text, calls, opaque, .. } =
        decode(Provider::Anthropic, &[&on_the_wire(Provider::Anthropic, &events)]).unwrap();
    let result = Message::Tool { call: "a".into(), tool: "read".into(), text: "x".into(), failed: false };
    let sent =
        encode(Provider::Anthropic, "m", &[Message::user("q"), Message::Assistant { text, calls, opaque }, result])
            .body;
    assert_eq!(sent["messages"][1]["content"], json!(blocks));
}

#[test]
fn a_damaged_stream_gives_a_fault_or_well_formed_calls() {
    let edits = prop::collection::vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0..40usize), 1..5);
    seeded(1000, (prop::sample::select(&PROVIDERS[..]), edits), |(provider, edits)| {
        let mut bytes = on_the_wire(provider, &events(provider));
        for (from, to, length) in edits {
            let from = from.index(bytes.len());
            let to = to.index(bytes.len());
            let piece = bytes[from..(from + length).min(bytes.len())].to_vec();
            bytes.splice(to..=to, piece);
        }
        assert!(decode(provider, &[&bytes]).iter().flat_map(|answer| &answer.calls).all(|call| !call.id.is_empty()));
    });
}

fn chunks(deltas: &[Value], last: Value) -> Answer {
    let events: Vec<_> = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    let end = json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": last});
    decode(Provider::OpenAi, &[&on_the_wire(Provider::OpenAi, &[events, vec![end]].concat())]).unwrap()
}

fn sent_back(provider: Provider, model: &str, Answer { text, calls, opaque, .. }: Answer) -> Value {
    let messages = [Message::user("q"), Message::Assistant { text, calls, opaque }];
    serde_json::to_value(encode(provider, model, &messages)).unwrap()
}

#[test]
fn typed_blocks_give_their_text_and_thinking_in_the_total_is_output() {
    let blocks =
        json!([{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "Here."}]);
    let answer = chunks(
        &[json!({"content": blocks})],
        json!({"prompt_tokens": 30, "completion_tokens": 7, "total_tokens": 537}),
    );
    assert_eq!((&*answer.text, answer.usage.output), ("Here.", 507));
}

#[test]
fn pieces_of_reasoning_go_back_as_whole_items() {
    let pieces = [
        json!({"type": "reasoning.text", "index": 0, "text": "Let"}),
        json!({"type": "reasoning.text", "index": 0, "text": " me see."}),
        json!({"type": "reasoning.text", "index": 0, "text": "", "signature": "S"}),
        json!({"type": "reasoning.encrypted", "index": 0, "data": "A"}),
        json!({"type": "reasoning.encrypted", "index": 0, "data": "B"}),
    ];
    let answer = chunks(&pieces.clone().map(|piece| json!({"reasoning_details": [piece]})), Value::Null);
    let whole = json!({"type": "reasoning.text", "index": 0, "text": "Let me see.", "signature": "S"});
    assert_eq!(
        sent_back(Provider::OpenAi, "m", answer)["messages"][2]["reasoning_details"],
        json!([whole, pieces[3], pieces[4]])
    );
}

#[test]
fn only_deepseek_is_sent_empty_reasoning_and_only_a_router_to_anthropic_is_sent_marks() {
    let sent = |model| sent_back(Provider::OpenAi, model, Answer { text: "a".into(), ..Answer::default() }).to_string();
    let has = |model| ["reasoning_content", "cache_control"].map(|field| sent(model).contains(field));
    assert_eq!(["deepseek-chat", "anthropic/claude", "m"].map(has), [[true, false], [false, true], [false, false]]);
}

#[test]
fn a_responses_message_goes_back_with_its_phase() {
    for phases in [&["commentary"][..], &["commentary", "final_answer"]] {
        let message = |phase: &&str| {
            let item = json!({"type": "message", "phase": phase, "content": [{"text": phase}]});
            [
                json!({"type": "response.output_text.delta", "delta": phase}),
                json!({"type": "response.output_item.done", "item": item}),
            ]
        };
        let events: Vec<_> = phases.iter().flat_map(message).chain([json!({"type": "response.completed"})]).collect();
        let answer = decode(Provider::Responses, &[&on_the_wire(Provider::Responses, &events)]).unwrap();
        let expected: Vec<_> =
            phases.iter().map(|phase| json!({"role": "assistant", "phase": phase, "content": phase})).collect();
        assert_eq!(wire::items(&sent_back(Provider::Responses, "m", answer)["input"])[1..], expected);
    }
}

#[test]
fn an_overflow_is_known_in_other_words_and_a_wait_in_the_body() {
    let kind = |status, words| Fault::from_body(Some(status), &json!({"error": words})).kind;
    assert_eq!(
        kind(400, "The model is loaded with context length of only 8192 tokens."),
        FaultKind::Overflow(Some(8192))
    );
    assert_eq!(kind(400, "Input is too long for requested model."), FaultKind::Overflow(None));
    assert_eq!(kind(429, "Too many tokens, please wait."), FaultKind::RateLimit);
    let gemini = json!([{"error": {"code": 429, "details": [{"links": []}, {"retryDelay": "2.5s"}]}}]);
    assert_eq!(Fault::from_body(Some(429), &gemini).retry_after.unwrap().as_millis(), 2500);
}
