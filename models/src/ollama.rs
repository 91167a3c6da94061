//! Ollama's own chat API. Its OpenAI-style one cannot set the context length, and silently drops old messages.

use crate::fault::Fault;
use crate::openai;
use crate::settings::Effort;
use crate::wire::{self, Decoder, Outbound, RequestParts, count, items, string};
use anyhow::Result;
use circlet_core::message::{Answer, Call, Message, Usage};
use serde_json::{Value, json};

pub(crate) fn encode(draft: &RequestParts) -> Outbound {
    let RequestParts { config, request, context_length, .. } = draft;
    let system = json!({"role": "system", "content": request.system});
    let messages: Vec<_> =
        [system].into_iter().chain(request.messages.iter().map(|message| encode_message(draft, message))).collect();
    let options = json!({
        "num_ctx": context_length,
        "num_predict": config.max_tokens,
        "temperature": config.temperature,
        "top_p": config.top_p,
    });
    let think = draft.effort.map(|effort| match effort {
        Effort::Off => json!(false),
        Effort::Low => json!("low"),
        Effort::High | Effort::Max => json!("high"),
    });
    let body = json!({
        "model": config.name, "messages": messages, "stream": true, "truncate": false,
        "shift": false, "options": wire::without_nulls(options), "think": think,
    });
    Outbound {
        path: "api/chat",
        body,
        messages: Vec::new(),
        tools: draft.tools(openai::function),
        decoder: Box::<Lines>::default(),
    }
}

fn encode_message(draft: &RequestParts, message: &Message) -> Value {
    wire::without_nulls(match message {
        Message::User { text, pictures } => {
            let images: Vec<_> = pictures.iter().map(|picture| &picture.base64).collect();
            json!({"role": "user", "content": text, "images": (!images.is_empty()).then_some(images)})
        }
        Message::Tool { call, tool, text, .. } => {
            json!({"role": "tool", "tool_call_id": call, "tool_name": tool, "content": text})
        }
        Message::Assistant { text, calls, .. } => {
            let calls: Vec<_> = calls
                .iter()
                .map(|call| json!({"id": call.id, "function": {"name": call.tool, "arguments": call.object()}}))
                .collect();
            json!({
                "role": "assistant",
                "content": text,
                "thinking": draft.opaque(message),
                "tool_calls": (!calls.is_empty()).then_some(calls),
            })
        }
    })
}

#[derive(Default)]
struct Lines {
    thinking: String,
}

impl Decoder for Lines {
    fn event(&mut self, event: &Value, answer: &mut Answer) -> Result<bool, Fault> {
        let message = &event["message"];
        answer.text += string(&message["content"]);
        self.thinking += string(&message["thinking"]);
        answer.calls.extend(items(&message["tool_calls"]).iter().map(|call| Call {
            id: string(&call["id"]).into(),
            tool: string(&call["function"]["name"]).into(),
            arguments: wire::arguments(&call["function"]["arguments"]),
        }));
        if event["done"] == true {
            let (input, output) = (count(&event["prompt_eval_count"]), count(&event["eval_count"]));
            answer.usage = Usage { input, output, ..Usage::default() };
        }
        answer.is_cut = event["done_reason"] == "length";
        Ok(event["done"] == true)
    }

    fn opaque(&mut self) -> Option<Value> {
        (!self.thinking.is_empty()).then(|| std::mem::take(&mut self.thinking).into())
    }
}
