//! An EPUB book: its chapters in reading order.

use crate::error::{ReadError, Result};
use crate::office::{Archive, attribute, named, parse, resolve};
use crate::{html, page};
use regex::Regex;

pub const CONTAINER: &str = "META-INF/container.xml";

pub fn text(archive: &mut Archive) -> Result<String> {
    let container = archive.xml(CONTAINER)?;
    let container = parse(&container)?;
    let path = named(container.root(), "rootfile").find_map(|file| attribute(file, "full-path"));
    let path = path.ok_or(ReadError::Damaged)?;
    let package = archive.xml(path)?;
    let package = parse(&package)?;
    let locked = archive.optional_xml("META-INF/encryption.xml")?.unwrap_or_default();
    // To a reader of HTML, such a tag is never closed and takes the whole chapter.
    let empty_tag = Regex::new(r"<(title|script|style|textarea|iframe|a)\b[^<>]*/>").expect("the pattern is valid");

    let heading = ["title", "creator"].into_iter().flat_map(|name| named(package.root(), name));
    let mut text: String = heading.filter_map(|line| Some(format!("{}\n", line.text()?))).collect();
    for id in named(package.root(), "itemref").filter_map(|entry| attribute(entry, "idref")) {
        let item = named(package.root(), "item").find(|item| attribute(*item, "id") == Some(id));
        let Some(href) = item.and_then(|item| attribute(item, "href")) else { continue };
        if locked.contains(href) {
            return Err(ReadError::Locked);
        }
        text += &match archive.bytes(&resolve(path, href))? {
            Some(chapter) => {
                format!("\n{}\n", html::text(&empty_tag.replace_all(&page::decode(&chapter, None), ""), None))
            }
            None => "\n[A chapter is missing from the file.]\n".into(),
        };
    }
    Ok(text)
}
