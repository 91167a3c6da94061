//! A saved e-mail: its heading, its text and the text of its attachments.

use crate::error::{ReadError, Result};
use crate::limits::WRAPPINGS;
use crate::{format, html};
use mail_parser::{Address, Message, MessageParser, MimeHeaders, PartType};

/// Whether the file begins with headers of the kind that only a mail program writes.
pub fn is_mail(opening: &[u8]) -> bool {
    let lines = opening.split(|byte| *byte == b'\n').take_while(|line| !line.trim_ascii().is_empty());
    let (mut has_sender, mut is_technical) = (false, false);
    for line in lines.filter(|line| !line[0].is_ascii_whitespace()) {
        let name = line.split(|byte| *byte == b':').next().unwrap_or_default().to_ascii_lowercase();
        if !name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte)) {
            return false;
        }
        has_sender |= matches!(&name[..], b"from" | b"received");
        is_technical |= matches!(&name[..], b"mime-version" | b"content-type" | b"message-id" | b"received");
    }
    has_sender && is_technical
}

pub fn text(bytes: &[u8], wrappings: usize) -> Result<String> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start();
    Ok(message_text(&MessageParser::default().parse(bytes).ok_or(ReadError::Damaged)?, wrappings))
}

fn people(address: &Address) -> String {
    let named = address.iter().map(|one| format!("{} <{}>", one.name().unwrap_or(""), one.address().unwrap_or("")));
    named.collect::<Vec<_>>().join(", ").trim().into()
}

fn message_text(message: &Message, wrappings: usize) -> String {
    let heading = [
        ("From", message.from().map(people)),
        ("To", message.to().map(people)),
        ("Cc", message.cc().map(people)),
        ("Date", message.date().map(|date| date.to_rfc3339())),
        ("Subject", message.subject().map(String::from)),
    ];
    let mut text: String =
        heading.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?))).collect();
    // These are the parts with markup where there is a choice, since a plain twin often loses the tables.
    for part in message.html_bodies() {
        match &part.body {
            PartType::Html(markup) => text += &format!("\n{}\n", html::text(markup, None)),
            PartType::Text(words) => text += &format!("\n{}\n", words.trim_end()),
            _ => {}
        }
    }
    for part in message.attachments() {
        let content = match &part.body {
            PartType::Message(inner) if wrappings < WRAPPINGS => Ok(message_text(inner, wrappings + 1)),
            PartType::Html(markup) => Ok(html::text(markup, None)),
            _ => format::text_of(part.contents(), wrappings + 1),
        };
        let name = part.attachment_name().unwrap_or("without a name");
        text +=
            &format!("\n## Attachment: {name}\n{}\n", content.unwrap_or_else(|error| format!("[Not read: {error}.]")));
    }
    text
}
