//! Sends and edits text messages.

use super::api::{Api, Failure, Method};
use super::pace::Pacer;
use crate::channels::shared::styled::Part;
use anyhow::Result;
use serde_json::{Value, json};

pub struct MessageWriter {
    pub api: Api,
    pub pacer: Pacer,
}

impl MessageWriter {
    /// Sends a part, or edits `message_id` if there is one, and returns the message's id. If Telegram refuses, it tries
    /// again as plain text, as a new message or outside the topic.
    pub async fn write(&self, mut params: Value, part: &Part) -> Result<i64, Failure> {
        params["link_preview_options"] = json!({"is_disabled": true});
        let mut is_html = part.marked != part.plain;
        loop {
            params["text"] = json!(if is_html { &part.marked } else { &part.plain });
            params["parse_mode"] = if is_html { json!("HTML") } else { Value::Null };
            let edited = params["message_id"].as_i64();
            let mut sent = params.clone();
            let method = if edited.is_some() {
                sent["message_thread_id"] = Value::Null;
                sent["reply_parameters"] = Value::Null;
                Method::EditMessageText
            } else {
                Method::SendMessage
            };
            match (self.api.call(method, sent).await, edited) {
                (Ok(message), _) => return Ok(message["message_id"].as_i64().or(edited).unwrap_or_default()),
                (Err(failure), Some(id)) if failure.says("not modified") => return Ok(id),
                (Err(failure), _) if is_html && ["entit", "url", "empty"].iter().any(|words| failure.says(words)) => {
                    is_html = false
                }
                (Err(failure), Some(_)) if failure.says("bad request") => params["message_id"] = Value::Null,
                // The topic is gone. The group itself has the same readers, so the message goes there.
                (Err(failure), _) if failure.says("thread not found") && !params["message_thread_id"].is_null() => {
                    params["message_thread_id"] = Value::Null
                }
                (Err(failure), _) => return Err(failure),
            }
        }
    }
}
