//! Both ends of the helper's job. Its input is one line of JSON and then the file; its output is one line of JSON and
//! then what was made of the file.

use crate::error::{ReadError, Result};
use crate::format::{self, Document, Format};
use crate::limits::{HELPER, HELPERS_AT_ONCE};
use crate::page::{self, Served};
use crate::{html, pdf, picture, sound};
use circlet_sandbox::helper::{HelperJob, Slots, Stop};
use serde::{Deserialize, Serialize};
use std::io::Read;

pub const JOB: HelperJob = HelperJob { name: "document", limits: HELPER, work };

static SLOTS: Slots = Slots::new(HELPERS_AT_ONCE);

#[derive(Serialize, Deserialize)]
enum Order {
    Read,
    ReadPage(Served),
    Draw { page: usize },
    Hear,
}

/// The text of a file. Text in any encoding comes as it stands, markup included. A picture has none.
pub fn read(bytes: &[u8], stop: &Stop) -> Result<Document> {
    let format = Format::of(bytes);
    let text = match (format, str::from_utf8(bytes)) {
        (Format::Unknown, _) => return Err(ReadError::Unknown),
        (Format::Picture, _) => String::new(),
        (Format::Text, Ok(text)) => text.trim_start_matches('\u{feff}').into(),
        _ => text_from(&Order::Read, bytes, stop)?,
    };
    Ok(Document { format, text })
}

/// As [`read`], but a saved web page comes without its markup.
pub fn read_as_prose(bytes: &[u8], stop: &Stop) -> Result<Document> {
    if html::is_page(bytes) { read_page(bytes, Served::default(), stop) } else { read(bytes, stop) }
}

/// The text of what a site has answered.
pub fn read_page(bytes: &[u8], served: Served, stop: &Stop) -> Result<Document> {
    let format = Format::of(bytes);
    let text =
        if format == Format::Picture { String::new() } else { text_from(&Order::ReadPage(served), bytes, stop)? };
    Ok(Document { format, text })
}

/// A picture, or one page of a PDF counted from 1, as a JPEG of a size that every model takes.
pub fn draw(bytes: &[u8], page: usize, stop: &Stop) -> Result<Vec<u8>> {
    send(&Order::Draw { page }, bytes, stop)
}

/// The sound of a recording or a video: one channel of 16-bit samples, low byte first, at [`crate::SAMPLE_RATE`].
pub fn hear(bytes: &[u8], stop: &Stop) -> Result<Vec<u8>> {
    send(&Order::Hear, bytes, stop)
}

fn text_from(order: &Order, bytes: &[u8], stop: &Stop) -> Result<String> {
    String::from_utf8(send(order, bytes, stop)?).map_err(|_| ReadError::Crashed)
}

fn line_of(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("it has only text for keys");
    line.push(b'\n');
    line
}

fn send(order: &Order, bytes: &[u8], stop: &Stop) -> Result<Vec<u8>> {
    let _slot = SLOTS.take(stop)?;
    let mut reply = JOB.run_until(line_of(order).as_slice().chain(bytes), stop)?;
    let end = reply.iter().position(|byte| *byte == b'\n').ok_or(ReadError::Crashed)?;
    match serde_json::from_slice(&reply[..end]).map_err(|_| ReadError::Crashed)? {
        None => Ok(reply.split_off(end + 1)),
        // Only the caller can say this, and it is the one error that could carry a file's words.
        Some(ReadError::NoHelper(_)) => Err(ReadError::Crashed),
        Some(error) => Err(error),
    }
}

fn work(input: &[u8]) -> Vec<u8> {
    let end = input.iter().position(|byte| *byte == b'\n').expect("an order is one line");
    let bytes = &input[end + 1..];
    let outcome = match serde_json::from_slice(&input[..end]).expect("the same program wrote the order") {
        Order::Read => format::text_of(bytes, 0).map(String::into_bytes),
        Order::ReadPage(served) => page::text(bytes, &served).map(String::into_bytes),
        Order::Draw { page } if Format::of(bytes) == Format::Pdf => pdf::draw(bytes, page).and_then(picture::encode),
        Order::Draw { .. } => picture::decode(bytes).and_then(picture::encode),
        Order::Hear => sound::samples(bytes),
    };
    let mut reply = line_of(&outcome.as_ref().err());
    reply.extend(outcome.unwrap_or_default());
    reply
}
