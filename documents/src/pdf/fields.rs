//! What lies on top of a page: a form's answers, comments and links.

use hayro::hayro_syntax::object::{Array, Dict, Name, Object};
use hayro::hayro_syntax::page::Page;

/// A field may take its name and value from those above it.
const ANCESTORS: usize = 16;
/// The letters from 0x80 on, where PDF's own encoding differs from Latin-1.
const UPPER_LETTERS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž�€";

pub fn text(page: &Page) -> String {
    let annotations = page.raw().get::<Array>("Annots");
    let mut lines: Vec<String> = Vec::new();
    for line in annotations.iter().flat_map(Array::filter_iter::<Dict>).filter_map(|annotation| line(&annotation)) {
        // The buttons of one choice all give the same line.
        lines.extend((!lines.contains(&line)).then_some(line));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn line(annotation: &Dict) -> Option<String> {
    match annotation.get::<Name>("Subtype")?.as_str() {
        "Widget" => answer(annotation),
        "Link" => Some(format!("[Link] <{}>", words_at(&annotation.get::<Dict>("A")?, "URI")?)),
        "Popup" => None,
        _ => Some(format!("[Comment] {}", words_at(annotation, "Contents")?)),
    }
}

fn answer(widget: &Dict) -> Option<String> {
    let family = std::iter::successors(Some(widget.clone()), |field| field.get::<Dict>("Parent"));
    let family: Vec<_> = family.take(ANCESTORS).collect();
    let inherited = |key| family.iter().find_map(|field| words_at(field, key));
    let value = match (inherited("FT").as_deref(), inherited("V")?) {
        (Some("Btn"), state) if state == "Off" => "not ticked".into(),
        (Some("Btn"), state) => format!("ticked ({})", shown_choice(&family, &state).unwrap_or(state)),
        (_, value) => shown_choice(&family, &value).unwrap_or(value),
    };
    Some(format!("[Form field] {}: {value}", inherited("TU").or_else(|| inherited("T")).unwrap_or_default()))
}

/// A list's value may be a code, paired with the words that people see.
fn shown_choice(family: &[Dict], value: &str) -> Option<String> {
    let options = family.iter().find_map(|field| field.get::<Array>("Opt"))?;
    options.filter_iter::<Array>().find_map(|pair| {
        let mut parts = pair.filter_iter::<Object>().filter_map(words);
        (parts.next()? == value).then(|| parts.next())?
    })
}

pub fn words_at(dictionary: &Dict, key: &str) -> Option<String> {
    words(dictionary.get::<Object>(key)?).filter(|words| !words.trim().is_empty())
}

fn words(object: Object) -> Option<String> {
    match object {
        Object::String(text) => Some(decode(text.as_bytes())),
        Object::Name(name) => Some(name.as_str().into()),
        Object::Stream(text) => Some(decode(&text.decoded().ok()?)),
        Object::Array(several) => {
            let texts = several.filter_iter::<Object>().filter(|item| matches!(item, Object::String(_)));
            Some(texts.filter_map(words).collect::<Vec<_>>().join(", "))
        }
        _ => None,
    }
}

fn decode(bytes: &[u8]) -> String {
    let letter = |byte: &u8| {
        byte.checked_sub(0x80).and_then(|at| UPPER_LETTERS.chars().nth(at.into())).unwrap_or(char::from(*byte))
    };
    let text = match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0.into_owned(),
        None => bytes.iter().map(letter).collect::<String>(),
    };
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "")
}
