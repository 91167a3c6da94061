//! Tells a file's format by its content, and hands it to that format's reader.

use crate::error::{ReadError, Result};
use crate::limits::{TEXT_BYTES, WRAPPINGS};
use crate::{encoding, inflate, mail, office, pdf, picture, rtf};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// How much of a file's beginning is looked at.
const OPENING_BYTES: usize = 16 << 10;
const DOCUMENT_ENDINGS: &str = "pdf doc docx xls xlsx xlsm xlsb ppt pptx odt ods odp epub rtf eml msg";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Format {
    Text,
    Pdf,
    /// Today's office files, and books.
    Zip,
    /// Older office files, and today's when they have a password.
    Compound,
    Gzip,
    Rtf,
    Mail,
    Picture,
    Unknown,
}

#[derive(Debug)]
pub struct Document {
    pub format: Format,
    pub text: String,
}

impl Format {
    /// It only compares the first bytes, so it is safe outside the helper.
    pub fn of(bytes: &[u8]) -> Self {
        let opening = &bytes[..bytes.len().min(OPENING_BYTES)];
        let visible = opening.strip_prefix(b"\xef\xbb\xbf").unwrap_or(opening).trim_ascii_start();
        let is_binary = opening.contains(&0) && encoding_rs::Encoding::for_bom(opening).is_none();
        // Some programs put a few lines before a PDF.
        let has_late_mark =
            || opening.windows(5).take(1024).any(|mark| mark == b"%PDF-") && bytes.trim_ascii_end().ends_with(b"%%EOF");
        match () {
            () if opening.starts_with(b"PK\x03\x04") => Self::Zip,
            () if opening.starts_with(b"\xd0\xcf\x11\xe0") => Self::Compound,
            () if opening.starts_with(inflate::GZIP) => Self::Gzip,
            () if visible.starts_with(b"%PDF") || has_late_mark() => Self::Pdf,
            () if visible.starts_with(b"{\\rtf") => Self::Rtf,
            () if is_binary && picture::is_picture(opening) => Self::Picture,
            () if is_binary => Self::Unknown,
            () if mail::is_mail(visible) => Self::Mail,
            () => Self::Text,
        }
    }
}

/// Whether a file's name promises a document, so that a failure to read it is worth telling.
pub fn has_document_ending(path: &Path) -> bool {
    path.extension().is_some_and(|ending| DOCUMENT_ENDINGS.split(' ').any(|known| ending.eq_ignore_ascii_case(known)))
}

/// `wrappings` counts the mails and compressed files that it lies in.
pub(crate) fn text_of(bytes: &[u8], wrappings: usize) -> Result<String> {
    let text = match Format::of(bytes) {
        Format::Mail | Format::Gzip if wrappings >= WRAPPINGS => return Err(ReadError::Unknown),
        Format::Picture | Format::Unknown => return Err(ReadError::Unknown),
        Format::Text => encoding::decode(bytes),
        Format::Pdf => pdf::text(bytes)?,
        Format::Zip => office::zipped_text(bytes)?,
        Format::Compound => office::compound_text(bytes)?,
        Format::Gzip => text_of(&inflate::undo("gzip", bytes.to_vec())?, wrappings + 1)?,
        Format::Rtf => rtf::text(bytes),
        Format::Mail => mail::text(bytes, wrappings)?,
    };
    if text.len() > TEXT_BYTES { Err(ReadError::TooMuchText) } else { Ok(text) }
}
