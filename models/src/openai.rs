//! Chat Completions, and the many servers that imitate it.

use crate::fault::Fault;
use crate::request::ToolDefinition;
use crate::settings::Effort;
use crate::wire::{self, Decoder, MAX_CALLS, Outbound, RequestParts, count, items, string};
use anyhow::Result;
use circlet_core::message::{Answer, Call, Message, Usage};
use serde_json::{Map, Value, json};

/// Where calls' `extra_content` is kept among a message's opaque fields, by position.
const CALL_EXTRAS: &str = "call_extras";

pub(crate) fn effort_word(effort: Effort) -> &'static str {
    match effort {
        Effort::Off => "none",
        Effort::Low => "low",
        Effort::High => "high",
        Effort::Max => "xhigh",
    }
}

pub(crate) fn function(spec: &ToolDefinition) -> Value {
    json!({
        "type": "function",
        "function": {"name": spec.name, "description": spec.description, "parameters": spec.schema},
    })
}

/// Most messages are no more than this.
#[derive(serde::Serialize)]
struct PlainMessage<'a> {
    role: &'static str,
    content: &'a str,
}

pub(crate) fn encode(draft: &RequestParts) -> Outbound {
    let RequestParts { config, request, .. } = draft;
    let plain = |role, content| wire::written(&PlainMessage { role, content });
    let mut messages = vec![plain("system", request.system)];
    messages.extend(request.messages.iter().map(|message| match message {
        Message::User { text, pictures } if pictures.is_empty() => plain("user", text),
        Message::Assistant { text, calls, opaque: None } if calls.is_empty() => plain("assistant", text),
        _ => wire::written(&encode_message(draft, message)),
    }));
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
        "reasoning_effort": draft.effort().map(effort_word),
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

impl Decoder for Chunks {
    fn event(&mut self, event: &Value, answer: &mut Answer) -> Result<bool, Fault> {
        if let Some(usage) = event.get("usage").filter(|usage| usage.is_object()) {
            let cached = count(&usage["prompt_tokens_details"]["cached_tokens"]);
            answer.usage =
                Usage { input: count(&usage["prompt_tokens"]), cached, output: count(&usage["completion_tokens"]) };
        }
        let choice = &event["choices"][0];
        if !choice["error"].is_null() {
            return Err(Fault::from_body(None, choice));
        }
        // A server may ignore `stream` and send the whole message.
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        answer.text += string(&delta["content"]);
        answer.text += string(&delta["refusal"]);
        for name in ["reasoning_content", "reasoning", "reasoning_details"] {
            match (self.reasoning.get_mut(name), &delta[name]) {
                (_, Value::Null) => {}
                (Some(Value::String(so_far)), Value::String(more)) => *so_far += more,
                (Some(Value::Array(so_far)), Value::Array(more)) => so_far.extend(more.iter().cloned()),
                (_, first) => drop(self.reasoning.insert(name.into(), first.clone())),
            }
        }
        for fragment in items(&delta["tool_calls"]).iter() {
            self.call_fragment(fragment, &mut answer.calls);
        }
        answer.is_cut |= choice["finish_reason"] == "length";
        Ok(choice["finish_reason"].is_string() || choice["message"].is_object())
    }

    fn opaque(&mut self) -> Option<Value> {
        if !self.extras.is_empty() {
            self.reasoning.insert(CALL_EXTRAS.into(), std::mem::take(&mut self.extras).into());
        }
        (!self.reasoning.is_empty()).then(|| std::mem::take(&mut self.reasoning).into())
    }
}
