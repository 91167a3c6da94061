//! Chat Completions, and the many servers that imitate it.

use crate::fault::{Fault, FaultKind};
use crate::request::ToolDefinition;
use crate::settings::Effort;
use crate::wire::{self, Decoder, MAX_CALLS, Outbound, RequestParts, count, items, string};
use crate::{cache, turns};
use anyhow::Result;
use circlet_core::message::{Answer, Call, Message, Usage, Withheld};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

/// Where calls' `extra_content` is kept among a message's opaque fields, by position.
const CALL_EXTRAS: &str = "call_extras";
const REASONING_TEXT: &str = "reasoning_content";

pub(crate) fn effort_word(effort: Effort) -> &'static str {
    match effort {
        Effort::Off => "none",
        Effort::Low => "low",
        Effort::High => "high",
        Effort::Max => "xhigh",
    }
}

pub(crate) fn function(spec: &ToolDefinition, schema: Value) -> Value {
    json!({
        "type": "function",
        "function": {"name": spec.name, "description": spec.description, "parameters": schema},
    })
}

/// Most messages are no more than this.
#[derive(serde::Serialize)]
struct PlainMessage<'a> {
    role: &'static str,
    content: &'a str,
}

pub(crate) fn encode(draft: &RequestParts) -> Outbound {
    let config = draft.config;
    let messages = if config.has_marked_cache() { marked_messages(draft) } else { plain_messages(draft) };
    // OpenAI's reasoning models refuse `max_tokens`, and many other servers do not know `max_completion_tokens`.
    let is_openai = config
        .address()
        .url()
        .host_str()
        .is_some_and(|host| host.ends_with("openai.com") || host.ends_with("azure.com"));
    let body = json!({
        "model": config.name,
        "stream": true,
        "stream_options": {"include_usage": true},
        "temperature": config.temperature,
        "top_p": config.top_p,
        "reasoning_effort": draft.effort.map(effort_word),
        (if is_openai { "max_completion_tokens" } else { "max_tokens" }): config.max_tokens,
    });
    Outbound {
        path: "chat/completions",
        body,
        messages,
        tools: draft.tools(function),
        decoder: Box::<Chunks>::default(),
    }
}

fn plain_messages(draft: &RequestParts) -> Vec<Box<RawValue>> {
    let RequestParts { config, request, .. } = draft;
    // Such a model refuses a history in which a message of its side has no reasoning, as one by another model has.
    let wants_reasoning = config.name.to_lowercase().contains("deepseek")
        || request
            .messages
            .iter()
            .any(|message| draft.opaque(message).is_some_and(|kept| kept[REASONING_TEXT].is_string()));
    let plain = |role, content: &str| wire::written(&PlainMessage { role, content });
    let mut messages = vec![plain("system", request.system)];
    messages.extend(turns::alternating(request.messages).iter().map(|message| match &**message {
        Message::User { text, pictures } if pictures.is_empty() => plain("user", text),
        Message::Assistant { .. } if wants_reasoning => {
            let mut fields = encode_message(draft, message);
            if fields[REASONING_TEXT].is_null() {
                fields[REASONING_TEXT] = "".into();
            }
            wire::written(&fields)
        }
        Message::Assistant { text, calls, opaque: None } if calls.is_empty() => plain("assistant", text),
        _ => wire::written(&encode_message(draft, message)),
    }));
    messages
}

/// For a router that passes the cache's marks on. They stand on blocks, so each text becomes one.
fn marked_messages(draft: &RequestParts) -> Vec<Box<RawValue>> {
    let request = draft.request;
    let as_blocks = |message: &Message| {
        let mut fields = encode_message(draft, message);
        if fields["content"].is_string() && !message.text().is_empty() {
            fields["content"] = json!([{"type": "text", "text": message.text()}]);
        }
        fields
    };
    let mut messages: Vec<_> = request.messages.iter().map(as_blocks).collect();
    let repeated =
        messages[..cache::repeated(request.messages)].iter().map(|fields| items(&fields["content"]).len()).sum();
    cache::mark_blocks(
        messages.iter_mut().filter_map(|fields| fields["content"].as_array_mut()).flatten().collect(),
        repeated,
    );
    let system = json!({"role": "system", "content": [{"type": "text", "text": request.system, "cache_control": cache::mark()}]});
    [system].iter().chain(&messages).map(wire::written).collect()
}

fn encode_message(draft: &RequestParts, message: &Message) -> Value {
    match message {
        Message::User { text, pictures } => {
            let pictures =
                pictures.iter().map(|picture| json!({"type": "image_url", "image_url": {"url": picture.data_url()}}));
            json!({
                "role": "user",
                "content": pictures.chain([json!({"type": "text", "text": text})]).collect::<Vec<_>>(),
            })
        }
        Message::Tool { call, text, .. } => json!({"role": "tool", "tool_call_id": call, "content": text}),
        Message::Assistant { text, calls, .. } => {
            let mut fields = draft.opaque(message).and_then(Value::as_object).cloned().unwrap_or_default();
            let extras = fields.remove(CALL_EXTRAS).unwrap_or_default();
            // Gemini refuses a call without its signature, such as one by another model, unless told to skip the check.
            let unsigned = (extras.is_null() && draft.config.name.contains("gemini"))
                .then(|| json!({"google": {"thought_signature": "skip_thought_signature_validator"}}));
            let encode_call = |(index, call): (usize, &Call)| {
                let extra = extras.get(index.to_string()).or(unsigned.as_ref());
                let function = json!({"name": call.tool, "arguments": call.object().to_string()});
                wire::without_nulls(
                    json!({"id": call.id, "type": "function", "function": function, "extra_content": extra}),
                )
            };
            fields.extend([("role".into(), "assistant".into()), ("content".into(), text.as_str().into())]);
            if !calls.is_empty() {
                fields.insert("tool_calls".into(), calls.iter().enumerate().map(encode_call).collect());
            }
            fields.into()
        }
    }
}

#[derive(Default)]
struct Chunks {
    /// The `index` of each call so far.
    indexes: Vec<Option<i64>>,
    reasoning: Map<String, Value>,
    extras: Map<String, Value>,
}

impl Chunks {
    /// The position of the call that a fragment continues, or `None` if it starts a new one. The index alone does not
    /// tell, because some servers leave it out or give every call the same one.
    fn continued_call(&self, index: Option<i64>, id: &str, name: &str, calls: &[Call]) -> Option<usize> {
        let at = self.indexes.iter().rposition(|known| index.is_none() || *known == index)?;
        let call = &calls[at];
        let continues = if !id.is_empty() {
            call.id.is_empty() || call.id == id
        } else if name.is_empty() {
            true
        } else {
            let has_whole_arguments = serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
            index.is_some() && !has_whole_arguments
        };
        continues.then_some(at)
    }

    fn call_fragment(&mut self, fragment: &Value, calls: &mut Vec<Call>) {
        let index = fragment["index"].as_i64();
        let id = string(&fragment["id"]);
        let name = string(&fragment["function"]["name"]);
        let at = match self.continued_call(index, id, name, calls) {
            Some(at) => at,
            None if calls.len() == MAX_CALLS => return,
            None => {
                self.indexes.push(index);
                calls.push(Call::default());
                calls.len() - 1
            }
        };
        let call = &mut calls[at];
        for (field, given) in [(&mut call.id, id), (&mut call.tool, name)] {
            if field.is_empty() {
                *field = given.into();
            }
        }
        call.arguments += &wire::arguments(&fragment["function"]["arguments"]);
        if let Some(extra) = fragment.get("extra_content") {
            self.extras.insert(at.to_string(), extra.clone());
        }
    }
}

/// How services say that their filter ended an answer.
const FILTERED: [&str; 6] = ["content_filter", "safety", "recitation", "prohibited_content", "sensitive", "guardrail"];

fn read_usage(usage: &Value) -> Usage {
    let (input, details) = (count(&usage["prompt_tokens"]), &usage["prompt_tokens_details"]);
    // Gemini's thinking is billed as output, but shows only in the total.
    let rest = if input > 0 { count(&usage["total_tokens"]) - input } else { 0 };
    Usage {
        input,
        cached: count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"])),
        newly_cached: count(&details["cache_write_tokens"]),
        output: count(&usage["completion_tokens"]).max(rest),
    }
}

/// Content is a string, or typed blocks, of which those of reasoning are left out.
fn add_content(content: &Value, answer: &mut Answer) {
    match (content, string(&content["type"])) {
        (Value::String(text), _) => answer.text += text,
        (Value::Array(blocks), _) => blocks.iter().for_each(|block| add_content(block, answer)),
        (block, "text" | "output_text" | "") if block["thought"] != true => answer.text += string(&block["text"]),
        (block, "refusal") => add_refusal(&block["refusal"], answer),
        _ => {}
    }
}

fn add_refusal(words: &Value, answer: &mut Answer) {
    if !string(words).is_empty() {
        answer.text += string(words);
        answer.withheld = Some(Withheld::ByModel);
    }
}

/// OpenRouter streams each item of reasoning in pieces, and its signature holds only for the whole.
fn add_detail(details: &mut Vec<Value>, piece: &Value) {
    let continues = |last: &&mut Value| {
        let is_same = last["type"] == piece["type"] && last["index"] == piece["index"];
        // Encrypted reasoning comes whole, and a signature ends an item.
        let is_over =
            piece["data"].is_string() || !string(&last["signature"]).is_empty() && !string(&piece["text"]).is_empty();
        last.is_object() && is_same && !is_over
    };
    let Some(last) = details.last_mut().filter(continues) else { return details.push(piece.clone()) };
    for (name, more) in piece.as_object().into_iter().flatten().filter(|(_, more)| !more.is_null() && *more != "") {
        match (name.as_str(), &mut last[name]) {
            ("text" | "summary", Value::String(so_far)) => *so_far += string(more),
            (_, kept) => *kept = more.clone(),
        }
    }
}

impl Decoder for Chunks {
    fn event(&mut self, event: &Value, answer: &mut Answer) -> Result<bool, Fault> {
        if let Some(usage) = event.get("usage").filter(|usage| usage.is_object()) {
            answer.usage = read_usage(usage);
        }
        let choice = &event["choices"][0];
        if !choice["error"].is_null() {
            return Err(Fault::from_body(None, choice));
        }
        // A server may ignore `stream` and send the whole message.
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        add_content(&delta["content"], answer);
        add_refusal(&delta["refusal"], answer);
        for name in [REASONING_TEXT, "reasoning", "reasoning_details"] {
            let more = &delta[name];
            if more.is_null() {
                continue;
            }
            match (self.reasoning.entry(name).or_insert_with(|| json!([])), more) {
                (Value::String(so_far), Value::String(more)) => *so_far += more,
                (Value::Array(so_far), Value::Array(more)) => more.iter().for_each(|piece| add_detail(so_far, piece)),
                (kept, first) => *kept = first.clone(),
            }
        }
        for fragment in items(&delta["tool_calls"]).iter() {
            self.call_fragment(fragment, &mut answer.calls);
        }
        match string(&choice["finish_reason"]).to_lowercase().as_str() {
            "length" | "model_length" | "max_tokens" => answer.is_cut = true,
            "refusal" => answer.withheld = Some(Withheld::ByModel),
            reason if FILTERED.iter().any(|word| reason.starts_with(word)) => {
                answer.withheld = Some(Withheld::ByFilter)
            }
            reason @ ("error" | "insufficient_system_resource") => {
                return Err(Fault::new(FaultKind::Passing, format!("the answer broke off: {reason}")));
            }
            _ => {}
        }
        Ok(choice["finish_reason"].is_string() || choice["message"].is_object())
    }

    fn opaque(&mut self) -> Option<Value> {
        if !self.extras.is_empty() {
            self.reasoning.insert(CALL_EXTRAS.into(), std::mem::take(&mut self.extras).into());
        }
        (!self.reasoning.is_empty()).then(|| std::mem::take(&mut self.reasoning).into())
    }
}
