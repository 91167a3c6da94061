//! Anthropic's Messages API.
//!
//! The API accepts a thinking block back only after the exact conversation that produced it. So each block is kept
//! with a hash of that conversation, and left out once the hash differs, as after a compaction or in a later turn.

use crate::fault::{Fault, FaultKind};
use crate::settings::Effort;
use crate::wire::{Decoder, Outbound, RequestParts, count, items, string};
use crate::{cache, turns};
use anyhow::Result;
use circlet_core::message::{Answer, Call, Message, Withheld};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

pub(crate) const VERSION: &str = "2023-06-01";

/// The API requires `max_tokens`, so this is sent when the config has none.
const USUAL_MAX_TOKENS: usize = 16_000;

pub(crate) fn encode(draft: &RequestParts) -> Outbound {
    let RequestParts { config, request, context_length, .. } = draft;
    let tools =
        draft.tools(|spec, schema| json!({"name": spec.name, "description": spec.description, "input_schema": schema}));
    let mut prefix =
        tools.iter().fold(Sha256::new_with_prefix(request.system), |prefix, tool| prefix.chain_update(tool.get()));
    let hash = |prefix: &Sha256| hex::encode(prefix.clone().finalize());
    let mut messages: Vec<(&str, Vec<Value>)> = Vec::new();
    let (repeated, mut repeated_blocks) = (cache::repeated(request.messages), 0);
    for (at, message) in request.messages.iter().enumerate() {
        let kept = match draft.opaque(message) {
            Some(thinking) if thinking["prefix"] == hash(&prefix) => items(&thinking["blocks"]),
            _ => &[],
        };
        let (role, blocks) = encode_message(message, kept);
        prefix.update(json!(blocks).to_string());
        repeated_blocks += if at < repeated { blocks.len() } else { 0 };
        match messages.last_mut() {
            Some((last, content)) if *last == role => content.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => messages.push((role, blocks)),
        }
    }
    cache::mark_blocks(messages.iter_mut().flat_map(|(_, blocks)| blocks).collect(), repeated_blocks);
    if messages.first().is_some_and(|(role, _)| *role != "user") {
        messages.insert(0, ("user", vec![json!({"type": "text", "text": turns::OPENING})]));
    }
    let messages: Vec<_> =
        messages.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    let (thinking, effort) = match draft.effort {
        None => (None, None),
        Some(Effort::Off) => (Some(json!({"type": "disabled"})), None),
        Some(effort) => (Some(json!({"type": "adaptive"})), Some(json!({"effort": effort}))),
    };
    let body = json!({
        "model": config.name,
        "system": [{"type": "text", "text": request.system, "cache_control": cache::mark()}],
        "messages": messages,
        "stream": true,
        "max_tokens": config.max_tokens.map_or(USUAL_MAX_TOKENS.min(context_length / 5), |tokens| tokens as usize),
        "temperature": config.temperature,
        "top_p": config.top_p,
        "thinking": thinking,
        "output_config": effort,
    });
    let path =
        if config.address().url().path().trim_end_matches('/').ends_with("/v1") { "messages" } else { "v1/messages" };
    Outbound {
        messages: Vec::new(),
        path,
        body,
        tools,
        decoder: Box::new(AnthropicEvents {
            prefix: hash(&prefix),
            blocks: BTreeMap::new(),
            calls: BTreeMap::new(),
            sizes: [0; 3],
        }),
    }
}

/// A message's role and blocks. `kept` is the model's own blocks in their order, thinking included, or empty when
/// there is no thinking to send back.
fn encode_message(message: &Message, kept: &[Value]) -> (&'static str, Vec<Value>) {
    let said = (!message.text().trim().is_empty()).then(|| json!({"type": "text", "text": message.text()}));
    // An id from another provider may hold characters that this API refuses.
    let id = |id: &str| id.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
    match message {
        Message::User { pictures, .. } => {
            let pictures = pictures.iter().map(|picture| {
                json!({
                    "type": "image",
                    "source": {"type": "base64", "media_type": picture.mime, "data": picture.base64},
                })
            });
            ("user", pictures.chain(said).collect())
        }
        Message::Tool { call, text, failed, .. } => {
            ("user", vec![json!({"type": "tool_result", "tool_use_id": id(call), "content": text, "is_error": failed})])
        }
        Message::Assistant { calls, .. } => {
            let mut calls = calls
                .iter()
                .map(|call| json!({"type": "tool_use", "id": id(&call.id), "name": call.tool, "input": call.object()}));
            let mut blocks = Vec::new();
            if kept.is_empty() {
                blocks.extend(said);
            }
            for block in kept {
                // A kept `tool_use` block only marks where the next call stood.
                if block["type"] == "tool_use" {
                    blocks.extend(calls.next());
                } else {
                    blocks.push(block.clone());
                }
            }
            blocks.extend(calls);
            ("assistant", blocks)
        }
    }
}

struct AnthropicEvents {
    /// The hash of the conversation that this answer follows.
    prefix: String,
    /// The answer's blocks by their index.
    blocks: BTreeMap<i64, Value>,
    /// For the index of each `tool_use` block, the call's position in `Answer::calls`.
    calls: BTreeMap<i64, usize>,
    /// Uncached input, input read from the cache and input written to it.
    sizes: [i64; 3],
}

impl AnthropicEvents {
    /// Events state running totals, so the highest count is the right one.
    fn usage(&mut self, usage: &Value, answer: &mut Answer) {
        for (size, name) in
            self.sizes.iter_mut().zip(["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"])
        {
            *size = count(&usage[name]).max(*size);
        }
        answer.usage.input = self.sizes.iter().sum();
        [_, answer.usage.cached, answer.usage.newly_cached] = self.sizes;
        answer.usage.output = count(&usage["output_tokens"]).max(answer.usage.output);
    }

    fn delta(&mut self, index: i64, delta: &Value, answer: &mut Answer) {
        answer.text += string(&delta["text"]);
        if let Some(&call) = self.calls.get(&index) {
            answer.calls[call].arguments += string(&delta["partial_json"]);
        }
        for name in ["text", "thinking", "signature"] {
            if let (Some(block), Some(more)) = (self.blocks.get_mut(&index), delta[name].as_str()) {
                match &mut block[name] {
                    Value::String(so_far) => *so_far += more,
                    missing => *missing = more.into(),
                }
            }
        }
    }
}

impl Decoder for AnthropicEvents {
    fn event(&mut self, event: &Value, answer: &mut Answer) -> Result<bool, Fault> {
        let index = count(&event["index"]);
        let block = &event["content_block"];
        match (string(&event["type"]), string(&block["type"])) {
            ("message_start", _) => self.usage(&event["message"]["usage"], answer),
            ("content_block_start", "text") => {
                answer.text += string(&block["text"]);
                self.blocks.insert(index, json!({"type": "text", "text": string(&block["text"])}));
            }
            ("content_block_start", "thinking" | "redacted_thinking") => {
                self.blocks.insert(index, block.clone());
            }
            ("content_block_start", "tool_use") => {
                self.blocks.insert(index, json!({"type": "tool_use"}));
                self.calls.insert(index, answer.calls.len());
                answer.calls.push(Call {
                    id: string(&block["id"]).into(),
                    tool: string(&block["name"]).into(),
                    arguments: String::new(),
                });
            }
            ("content_block_delta", _) => self.delta(index, &event["delta"], answer),
            ("message_delta", _) => {
                self.usage(&event["usage"], answer);
                let reason = string(&event["delta"]["stop_reason"]);
                answer.is_cut |= reason == "max_tokens";
                answer.withheld = answer.withheld.or((reason == "refusal").then_some(Withheld::ByModel));
                return match reason {
                    "model_context_window_exceeded" => {
                        Err(Fault::new(FaultKind::Overflow(None), "the context filled up in mid-answer"))
                    }
                    "pause_turn" if answer.calls.is_empty() => {
                        Err(Fault::new(FaultKind::Passing, "the model paused in mid-answer"))
                    }
                    reason => Ok(!reason.is_empty()),
                };
            }
            ("message_stop", _) => return Ok(true),
            _ => {}
        }
        Ok(false)
    }

    fn opaque(&mut self) -> Option<Value> {
        // The service refuses an empty text block.
        self.blocks.retain(|_, block| block["type"] != "text" || !string(&block["text"]).trim().is_empty());
        let has_thinking = self.blocks.values().any(|block| string(&block["type"]).ends_with("thinking"));
        has_thinking.then(|| json!({"prefix": self.prefix, "blocks": self.blocks.values().collect::<Vec<_>>()}))
    }
}
