//! The parts of a zipped document, and the XML in them.

use crate::error::{ReadError, Result, damaged};
use crate::limits::INFLATED_BYTES;
use crate::{inflate, page};
use roxmltree::{Document, Node, ParsingOptions};
use std::io::Cursor;
use zip::ZipArchive;
use zip::result::ZipError;

pub struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// How much may still be unpacked, whatever sizes the archive states.
    allowance: u64,
}

/// What one part points to: the id, the kind and the target of each.
pub struct Relations(Vec<[String; 3]>);

impl<'a> Archive<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        if zip.decompressed_size().is_some_and(|size| size > u128::from(INFLATED_BYTES)) {
            return Err(ReadError::TooInflated);
        }
        Ok(Self { zip, allowance: INFLATED_BYTES })
    }

    /// Programs on Windows store names with backslashes, or in another case than the one that they refer to.
    fn index_of(&self, name: &str) -> Option<usize> {
        let is_alike = |stored: &str| stored.replace('\\', "/").eq_ignore_ascii_case(name);
        let alike = || self.zip.file_names().position(|stored| stored.is_ok_and(|stored| is_alike(&stored)));
        self.zip.index_for_name(name).or_else(alike)
    }

    pub fn has(&self, name: &str) -> bool {
        self.index_of(name).is_some()
    }

    pub fn bytes(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(index) = self.index_of(name) else { return Ok(None) };
        let bytes = match self.zip.by_index(index) {
            Ok(part) => inflate::bounded(part, self.allowance)?,
            Err(ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED)) => return Err(ReadError::Locked),
            Err(_) => return Err(ReadError::Damaged),
        };
        self.allowance -= bytes.len() as u64;
        Ok(Some(bytes))
    }

    pub fn optional_xml(&mut self, name: &str) -> Result<Option<String>> {
        Ok(self.bytes(name)?.map(|bytes| page::decode(&bytes, Some(encoding_rs::UTF_8))))
    }

    pub fn xml(&mut self, name: &str) -> Result<String> {
        self.optional_xml(name)?.ok_or(ReadError::Damaged)
    }

    /// Those of the whole package when `part` is empty.
    pub fn relations(&mut self, part: &str) -> Result<Relations> {
        let name = resolve(part, &format!("_rels/{}.rels", part.rsplit('/').next().unwrap_or_default()));
        let Some(xml) = self.optional_xml(&name)? else { return Ok(Relations(Vec::new())) };
        let read = |relation| {
            let [id, kind, target] = ["Id", "Type", "Target"].map(|name| attribute(relation, name).unwrap_or_default());
            let is_outside = attribute(relation, "TargetMode") == Some("External");
            let target = if is_outside { target.into() } else { resolve(part, target) };
            [id.into(), kind.rsplit('/').next().unwrap_or_default().into(), target]
        };
        Ok(Relations(named(parse(&xml)?.root(), "Relationship").map(read).collect()))
    }
}

impl Relations {
    pub fn of_kind(&self, wanted: &str) -> impl Iterator<Item = String> {
        self.0.iter().filter(move |[_, kind, _]| kind == wanted).map(|[.., target]| target.clone())
    }

    /// Where an element's `r:id` leads.
    pub fn target_of(&self, element: Node) -> Option<&str> {
        let wanted = element.attributes().find(|given| given.name() == "id" && given.namespace().is_some())?.value();
        self.0.iter().find(|[id, ..]| id == wanted).map(|[.., target]| target.as_str())
    }
}

/// The name of the part that `reference` means in the part `from`.
pub fn resolve(from: &str, reference: &str) -> String {
    let reference = percent_encoding::percent_decode_str(reference).decode_utf8_lossy();
    let mut steps: Vec<_> = if reference.starts_with('/') { Vec::new() } else { from.split('/').collect() };
    steps.pop();
    for step in reference.split('/') {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

pub fn parse(xml: &str) -> Result<Document<'_>> {
    Document::parse_with_options(xml, ParsingOptions { allow_dtd: true, ..Default::default() }).map_err(damaged)
}

// Names are compared without their namespaces, of which each format has several versions.

pub fn named<'a, 'x>(within: Node<'a, 'x>, name: &str) -> impl Iterator<Item = Node<'a, 'x>> {
    within.descendants().filter(move |node| node.tag_name().name() == name)
}

/// The element at the end of a path of children.
pub fn child<'a, 'x>(parent: Node<'a, 'x>, path: &[&str]) -> Option<Node<'a, 'x>> {
    path.iter().try_fold(parent, |node, name| node.children().find(|child| child.tag_name().name() == *name))
}

pub fn attribute<'a>(element: Node<'a, '_>, name: &str) -> Option<&'a str> {
    element.attributes().find(|given| given.name() == name).map(|given| given.value())
}

/// The `val` of the element at the end of a path of children.
pub fn value<'a>(parent: Node<'a, '_>, path: &[&str]) -> Option<&'a str> {
    attribute(child(parent, path)?, "val")
}

/// All the words below an element, for markup that is nested too deeply to follow.
pub fn bare_words(element: Node) -> String {
    element.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect()
}
