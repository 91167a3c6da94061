//! Mends what small models get wrong in their text.

use super::Call;
use crate::mask;
use serde_json::Value;

const REASONING_TAGS: &[&str] = &["think", "thinking", "reasoning", "thought"];
const TOOL_TAGS: &[&str] = &["tool_call", "tool_calls", "tool_response", "function_calls"];

/// A tag in backticks is being talked about, not used.
fn find_tag(text: &str, tag: &str) -> Option<usize> {
    text.match_indices(tag).map(|(at, _)| at).find(|&at| text[..at].matches('`').count().is_multiple_of(2))
}

/// The text without the elements named by `tags`, and their contents. One that is never closed runs to the end.
fn extract(text: &str, tags: &[&str]) -> (String, Vec<String>) {
    let (mut rest, mut contents) = (text.to_owned(), Vec::new());
    for tag in tags.iter().filter(|_| text.contains('<')) {
        let open = format!("<{tag}>");
        let close = format!("</{tag}>");
        while let Some(start) = find_tag(&rest, &open) {
            let (inside, after) =
                rest[start + open.len()..].split_once(&close).unwrap_or((&rest[start + open.len()..], ""));
            contents.push(inside.to_owned());
            rest = format!("{}{after}", &rest[..start]);
        }
        // Some chat templates open the reasoning themselves.
        while let Some(end) = find_tag(&rest, &close) {
            rest.replace_range(if REASONING_TAGS.contains(tag) { 0 } else { end }..end + close.len(), "");
        }
    }
    (rest, contents)
}

/// What a person may see of a model's text.
pub fn visible(text: &str) -> String {
    let (text, _) = extract(&extract(text, REASONING_TAGS).0, TOOL_TAGS);
    let text = ["<|im_end|>", "<|im_start|>", "<|eot_id|>", "<|endoftext|>"]
        .iter()
        .fold(text, |text, mark| text.replace(mark, ""));
    mask::secrets(text.trim()).into_owned()
}

/// As [`visible`], for text that is still growing: its last word could yet become a tag or a key.
pub fn visible_so_far(text: &str) -> String {
    visible(text.trim_end_matches(|letter: char| letter.is_ascii_graphic()))
}

/// Calls that the model wrote as text.
pub fn written_calls(text: &str) -> Vec<Call> {
    let call = |value: &Value| {
        let value = value.get("function").unwrap_or(value);
        let arguments = super::wire::arguments(value.get("arguments").unwrap_or(&value["parameters"]));
        Some(Call { id: Call::new_id(), tool: value["name"].as_str()?.into(), arguments })
    };
    let calls = extract(&extract(text, REASONING_TAGS).0, &TOOL_TAGS[..2]).1.into_iter().flat_map(|json| {
        match serde_json::Deserializer::from_str(&json).into_iter().next() {
            Some(Ok(Value::Array(values))) => values.iter().filter_map(call).collect(),
            Some(Ok(value)) => Vec::from_iter(call(&value)),
            // As a call with broken arguments, it goes back to the model with the reason.
            _ => Vec::from_iter(json.split('"').nth(3).map(|name| Call {
                id: Call::new_id(),
                tool: name.into(),
                arguments: json.clone(),
            })),
        }
    });
    calls.take(super::wire::MAX_CALLS).collect()
}

pub fn has_cjk(text: &str) -> bool {
    text.chars()
        .any(|letter| matches!(letter, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'))
}

/// Not by Unicode normalisation, which would turn m² into m2.
pub fn mend_punctuation(text: &str) -> String {
    let mut mended = String::new();
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        let plain = match letter {
            '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(letter) - 0xfee0).unwrap_or(letter),
            '。' => '.',
            '、' => ',',
            '「' | '」' => '"',
            '\u{3000}' => ' ',
            _ => letter,
        };
        mended.push(plain);
        // A full-width mark has its space built in.
        if plain != letter && ",.;:!?".contains(plain) && letters.peek().is_some_and(|next| next.is_alphabetic()) {
            mended.push(' ');
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_never_shows_however_the_text_is_cut() {
        let key = format!("ghp_{}", "aB3".repeat(12));
        let text =
            format!("<think>my musing</think>Use `<think>` and {key} now.<tool_call>{{\"name\": \"x\"}}</tool_call>");
        let whole = visible(&text);
        assert_eq!(whole, "Use `<think>` and [secret] now.");
        assert!((0..text.len()).all(|end| whole.starts_with(&visible_so_far(&text[..end]))));
        assert_eq!(visible("my musing</think>\nHere."), "Here.");
    }

    #[test]
    fn a_call_written_as_text_is_recovered() {
        for text in [
            r#"<tool_call>[{"name": "read", "arguments": {"path":"a"}}]</tool_call>"#,
            r#"Sure. <tool_call> {"name": "read", "arguments": "{\"path\":\"a\"}"}"#,
        ] {
            let calls: Vec<_> = written_calls(text).into_iter().map(|call| (call.tool, call.arguments)).collect();
            assert_eq!(calls, [("read".into(), r#"{"path":"a"}"#.into())]);
        }
        assert_eq!(written_calls(r#"<think><tool_call>{"name": "read"}</tool_call></think>"#), []);
    }

    #[test]
    fn full_width_marks_are_mended_and_nothing_else() {
        assert_eq!(mend_punctuation("Площадь：40 m²，верно？"), "Площадь:40 m², верно?");
    }
}
