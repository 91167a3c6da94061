//! Reads the body of a request to the gateway.

use super::problem::Problem;
use super::reading::MAX_BODY_BYTES;
use axum::http::StatusCode;
use circlet_core::input::{Attachment, AttachmentSource, Input, Medium, Said};
use circlet_core::message::Message;
use circlet_core::text;
use serde_json::Value;

/// Only pictures may take a body past the usual limit.
pub const MAX_BYTES_WITH_PICTURES: usize = 16 << 20;
/// How many of a conversation's latest pictures the model is shown.
const MAX_PICTURES: usize = 4;

/// The body, and the input that it holds.
pub fn read(bytes: &[u8]) -> Result<(Value, Input), Problem> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut pictures = Vec::new();
    let body = serde_json::from_slice(bytes).map_err(|error| format!("the body is not JSON: {error}"));
    let read = body.and_then(|body| read_messages(&body, &mut pictures).map(|messages| (body, messages)));
    if bytes.len().saturating_sub(pictures.iter().map(|(_, encoded)| encoded.len()).sum()) > MAX_BODY_BYTES {
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "without its pictures, the body is larger than 1 MiB"));
    }
    let bad = |message: String| Problem::new(StatusCode::BAD_REQUEST, message);
    let (body, mut earlier) = read.map_err(bad)?;
    let attachment = |(name, encoded)| Attachment {
        medium: Medium::Picture,
        name,
        source: AttachmentSource::Inline(encoded),
        size: None,
    };
    let attachments = pictures.drain(pictures.len().saturating_sub(MAX_PICTURES)..).map(attachment).collect();
    match earlier.pop() {
        Some(Message::User { text, .. }) if !text.trim().is_empty() => {
            earlier.retain(|message| !message.text().is_empty());
            Ok((
                body,
                Input::Conversation { earlier, said: Said { is_awaited: true, attachments, ..Said::text(text) } },
            ))
        }
        _ => Err(bad("messages must end with a user message that has text or a picture".into())),
    }
}

/// Adds each picture's name and base64 to `pictures`.
fn read_messages(body: &Value, pictures: &mut Vec<(String, String)>) -> Result<Vec<Message>, String> {
    let listed = body["messages"].as_array().ok_or("messages must be a list of messages")?;
    let messages = listed.iter().enumerate().map(|(index, message)| read_message(index, message, pictures));
    let messages = messages.collect::<Result<_, _>>()?;
    if !matches!(body["stream"], Value::Null | Value::Bool(_)) {
        return Err("stream must be true or false".into());
    }
    if !matches!(body["model"], Value::Null | Value::String(_)) {
        return Err("model must be a string".into());
    }
    if !body["n"].is_null() && body["n"] != 1 {
        return Err("n must be 1".into());
    }
    Ok(messages)
}

fn read_message(index: usize, message: &Value, pictures: &mut Vec<(String, String)>) -> Result<Message, String> {
    let part = |part: &Value| {
        let address = part["image_url"]["url"].as_str().or(part["image_url"].as_str());
        let text = part["text"].as_str().map(String::from).or_else(|| Some(note_picture(address?, pictures)));
        text.ok_or(format!("messages[{index}].content: only text and image_url parts are taken"))
    };
    let text = match &message["content"] {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(part).collect::<Result<Vec<_>, _>>()?.join("\n"),
        Value::Null if message["role"] == "assistant" => String::new(),
        _ => return Err(format!("messages[{index}].content must be a string or a list of parts")),
    };
    match message["role"].as_str() {
        Some("assistant") => Ok(Message::assistant(text)),
        Some("user" | "system" | "developer" | "tool" | "function") => Ok(Message::user(text)),
        _ => Err(format!("messages[{index}].role must be system, developer, user, assistant or tool")),
    }
}

/// What stands for a picture in the text. An address is not fetched here: that is for `web_fetch`, under the guard.
fn note_picture(address: &str, pictures: &mut Vec<(String, String)>) -> String {
    let Some((kind, encoded)) = address.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) else {
        return format!("(a picture at {} )", text::excerpt(address, 2000));
    };
    let ending = ["png", "gif", "webp"].into_iter().find(|ending| kind.contains(ending)).unwrap_or("jpg");
    let name = format!("picture-{}.{ending}", &text::sha256(encoded)[..12]);
    pictures.push((name.clone(), encoded.into()));
    format!("({name})")
}
