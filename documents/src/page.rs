//! Reads what a site has answered: its compression, its charset and its markup.

use crate::error::Result;
use crate::format::{self, Format};
use crate::{encoding, html, inflate};
use encoding_rs::Encoding;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use url::Url;

/// What a site says of its answer.
#[derive(Default, Serialize, Deserialize)]
pub struct Served {
    pub address: Option<Url>,
    pub content_type: String,
    pub content_encoding: String,
}

pub(crate) fn text(bytes: &[u8], served: &Served) -> Result<String> {
    let codings = served.content_encoding.to_lowercase();
    let bytes = codings.rsplit(',').try_fold(bytes.to_vec(), |bytes, coding| inflate::undo(coding.trim(), bytes))?;
    let stated = stated_in(r#"(?i-u)charset\s*=\s*["']?([\w:.-]+)"#, served.content_type.as_bytes());
    // Such a page has zeros, as a file that is no text has.
    let is_wide = stated.is_some_and(|encoding| encoding.output_encoding() != encoding);
    if Format::of(&bytes) != Format::Text && !is_wide {
        return format::text_of(&bytes, 0);
    }
    let text = decode(&bytes, stated);
    let is_page = served.content_type.to_lowercase().contains("html") || html::is_page(text.as_bytes());
    Ok(if is_page { html::text(&text, served.address.as_ref()) } else { text })
}

pub(crate) fn decode(bytes: &[u8], stated: Option<&'static Encoding>) -> String {
    const DECLARATION: &str = r#"(?i-u)(?:\A\s*<\?xml[^>]*encoding|<meta[^>]*charset)\s*=\s*["']?([\w:.-]+)"#;
    // A page that could be searched like this is not in UTF-16, whatever it says.
    match stated.or_else(|| stated_in(DECLARATION, bytes).map(Encoding::output_encoding)) {
        Some(encoding) => encoding.decode(bytes).0.into_owned(),
        None => encoding::decode(bytes),
    }
}

fn stated_in(pattern: &str, bytes: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(&Regex::new(pattern).expect("the pattern is valid").captures(bytes)?[1])
}
