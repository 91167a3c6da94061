//! Turns what people bring into text, pictures and samples. Every parser runs in a helper process, so a program that
//! uses this crate passes [`JOB`] to `helper::dispatch`.

mod book;
mod encoding;
mod error;
mod format;
mod html;
mod inflate;
mod job;
mod limits;
mod mail;
mod office;
mod page;
mod pdf;
mod picture;
mod rtf;
mod sound;
mod table;
mod workbook;

#[cfg(test)]
mod tests;

pub use encoding::decode;
pub use error::ReadError;
pub use format::{Document, Format, has_document_ending};
pub use job::{JOB, draw, hear, read, read_as_prose, read_page};
pub use page::Served;
pub use pdf::scanned_page;
pub use sound::SAMPLE_RATE;
pub use workbook::{WorkbookError, workbook};
