//! OpenAI's Responses API, without state on the server.

use crate::fault::Fault;
use crate::openai;
use crate::wire::{self, Decoder, Outbound, RequestParts, count, items, string};
use anyhow::Result;
use circlet_core::message::{Answer, Call, Message, Usage, Withheld};
use serde_json::{Value, json};

pub(crate) fn encode(draft: &RequestParts) -> Outbound {
    let RequestParts { config, request, .. } = draft;
    let tools = draft.tools(|spec, schema| {
        json!({
            "type": "function",
            "name": spec.name,
            "description": spec.description,
            "parameters": schema,
            "strict": false,
        })
    });
    let input: Vec<_> = request.messages.iter().flat_map(|message| encode_message(draft, message)).collect();
    let body = json!({
        "model": config.name,
        "instructions": request.system,
        "input": input,
        "stream": true,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "max_output_tokens": config.max_tokens,
        "temperature": config.temperature,
        "top_p": config.top_p,
        "reasoning": draft.effort.map(|effort| json!({"effort": openai::effort_word(effort)})),
    });
    Outbound { path: "responses", body, messages: Vec::new(), tools, decoder: Box::<ResponsesEvents>::default() }
}

fn encode_message(draft: &RequestParts, message: &Message) -> Vec<Value> {
    match message {
        Message::User { text, pictures } => {
            let pictures =
                pictures.iter().map(|picture| json!({"type": "input_image", "image_url": picture.data_url()}));
            let content: Vec<_> = pictures.chain([json!({"type": "input_text", "text": text})]).collect();
            vec![json!({"role": "user", "content": content})]
        }
        Message::Tool { call, text, .. } => {
            vec![json!({"type": "function_call_output", "call_id": call, "output": text})]
        }
        Message::Assistant { text, calls, .. } => {
            let mut kept = draft.opaque(message).map_or(&[][..], items).to_vec();
            let mut phased = kept.iter_mut().filter(|item| item["role"] == "assistant").peekable();
            let said =
                (phased.peek().is_none() && !text.is_empty()).then(|| json!({"role": "assistant", "content": text}));
            if let Some(only) = phased.find(|item| item["content"].is_null()) {
                only["content"] = text.as_str().into();
            }
            let calls = calls.iter().map(|call| {
                json!({
                    "type": "function_call",
                    "call_id": call.id,
                    "name": call.tool,
                    "arguments": call.object().to_string(),
                })
            });
            kept.into_iter().chain(said).chain(calls).collect()
        }
    }
}

#[derive(Default)]
struct ResponsesEvents {
    /// What must go back, in its order: reasoning, and messages that say which phase of the work they belong to.
    kept: Vec<Value>,
}

impl Decoder for ResponsesEvents {
    fn event(&mut self, event: &Value, answer: &mut Answer) -> Result<bool, Fault> {
        let item = &event["item"];
        match (string(&event["type"]), string(&item["type"])) {
            ("response.output_text.delta", _) => answer.text += string(&event["delta"]),
            ("response.refusal.delta", _) => {
                answer.text += string(&event["delta"]);
                answer.withheld = Some(Withheld::ByModel);
            }
            ("response.output_item.added", "message") if !answer.text.is_empty() => answer.text += "\n\n",
            ("response.output_item.done", "message") if item["phase"].is_string() => {
                let text: String = items(&item["content"]).iter().map(|part| string(&part["text"])).collect();
                self.kept.push(json!({"role": "assistant", "phase": item["phase"], "content": text}))
            }
            // Without its encrypted content, an item refers to state that the server was told not to keep.
            ("response.output_item.done", "reasoning") if item["encrypted_content"].is_string() => {
                self.kept.push(item.clone())
            }
            ("response.output_item.done", "function_call") => answer.calls.push(Call {
                id: string(&item["call_id"]).into(),
                tool: string(&item["name"]).into(),
                arguments: wire::arguments(&item["arguments"]),
            }),
            ("response.completed" | "response.incomplete", _) => {
                let usage = &event["response"]["usage"];
                let details = &usage["input_tokens_details"];
                answer.usage = Usage {
                    input: count(&usage["input_tokens"]),
                    cached: count(&details["cached_tokens"]),
                    newly_cached: count(&details["cache_write_tokens"]),
                    output: count(&usage["output_tokens"]),
                };
                if event["response"]["incomplete_details"]["reason"] == "content_filter" {
                    answer.withheld = Some(Withheld::ByFilter);
                } else {
                    answer.is_cut = event["type"] == "response.incomplete";
                }
                return Ok(true);
            }
            ("response.failed", _) => return Err(Fault::from_body(None, &event["response"])),
            ("error", _) => return Err(Fault::from_body(None, event)),
            _ => {}
        }
        Ok(false)
    }

    fn opaque(&mut self) -> Option<Value> {
        // The words of an only message are the answer's, which is kept anyway.
        if let [only] = &mut self.kept.iter_mut().filter(|item| item["role"] == "assistant").collect::<Vec<_>>()[..] {
            only["content"].take();
        }
        (!self.kept.is_empty()).then(|| std::mem::take(&mut self.kept).into())
    }
}
