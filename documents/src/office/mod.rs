//! Office files and books, told apart by the parts that they hold.

mod archive;
mod numbering;
mod open_document;
mod open_xml;
mod sheets;

pub use archive::{Archive, attribute, named, parse, resolve};

use crate::book;
use crate::error::{ReadError, Result};

pub fn zipped_text(bytes: &[u8]) -> Result<String> {
    let mut archive = Archive::open(bytes)?;
    if let Some(main) = archive.relations("")?.of_kind("officeDocument").next() {
        return match main.split('/').next() {
            Some("xl") if main.ends_with(".bin") => sheets::xlsb(bytes),
            Some("xl" | "workbook.xml") => sheets::xlsx(bytes),
            Some("ppt") => open_xml::slides(&mut archive, &main),
            _ => open_xml::document(&mut archive, &main),
        };
    }
    if archive.has(book::CONTAINER) {
        return book::text(&mut archive);
    }
    if archive.optional_xml("META-INF/manifest.xml")?.is_some_and(|manifest| manifest.contains("encryption-data")) {
        return Err(ReadError::Locked);
    }
    match archive.optional_xml("mimetype")? {
        Some(kind) if kind.contains("opendocument.spreadsheet") => sheets::ods(bytes),
        _ if archive.has("content.xml") => open_document::text(&mut archive),
        _ => Err(ReadError::Unknown),
    }
}

pub fn compound_text(bytes: &[u8]) -> Result<String> {
    let has_stream = |name: &str| {
        let name: Vec<_> = name.encode_utf16().flat_map(u16::to_le_bytes).collect();
        // A stream's name begins an entry of the directory, and all entries are of this size.
        bytes.chunks(128).any(|entry| entry.starts_with(&name))
    };
    if has_stream("EncryptedPackage") {
        return Err(ReadError::Locked);
    }
    let is_other = ["WordDocument", "PowerPoint Document", "__properties_version"].into_iter().any(has_stream);
    sheets::xls(bytes)
        .map_err(|error| if is_other && error == ReadError::Damaged { ReadError::Outdated } else { error })
}
