//! Mends what small models get wrong in their text.

use super::Call;
use crate::mask;
use chrono::NaiveDateTime;
use serde_json::Value;

/// How a request states the time, before the name of the zone.
pub const TIME_HEADING: &str = "%A %Y-%m-%d %H:%M";
const LONGEST_TIME_HEADING: usize = 64;

/// How an element opens and closes.
type Marks = (&'static str, &'static str);

const REASONING: &[Marks] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];
const CALLS: &[Marks] = &[
    ("<tool_call>", "</tool_call>"),
    ("<tool_calls>", "</tool_calls>"),
    ("[TOOL_CALLS]", "[/TOOL_CALLS]"),
    (FUNCTION, "</function>"),
];
const FUNCTION: &str = "<function=";
const OTHER_MARKUP: &[Marks] = &[("<tool_response>", "</tool_response>"), ("<function_calls>", "</function_calls>")];
const LONE_MARKS: &[&str] = &["<|im_end|>", "<|im_start|>", "<|eot_id|>", "<|endoftext|>", "<|end|>", "<|return|>"];
/// After a tag, these show that it is the subject of a sentence.
const NAMES_FOR_A_TAG: &[&str] = &[" tag", " block", " element", " тег", " balise"];

/// Where a tag is used. One in code, or called a tag, is being talked about.
fn find_tag(text: &str, tag: &str) -> Option<usize> {
    let is_talked_about = |at: usize| {
        let (before, after) = (&text[..at], &text[at + tag.len()..]);
        let in_fence = !before.matches("```").count().is_multiple_of(2) && after.contains("```");
        let ticks_in_line = before.rsplit('\n').next().unwrap_or_default().matches('`').count();
        let in_span = !ticks_in_line.is_multiple_of(2) && after.lines().next().is_some_and(|rest| rest.contains('`'));
        in_fence || in_span || before.ends_with(' ') && NAMES_FOR_A_TAG.iter().any(|name| after.starts_with(name))
    };
    text.match_indices(tag).map(|(at, _)| at).find(|at| !is_talked_about(*at))
}

/// The text without these elements, and each element without its close. One that is never closed runs to the end.
fn extract(text: &str, kinds: &[Marks]) -> (String, Vec<String>) {
    let (mut rest, mut elements) = (text.to_owned(), Vec::new());
    for marks @ (open, close) in kinds.iter().filter(|_| text.contains(['<', '['])) {
        while let Some(start) = find_tag(&rest, open) {
            let (element, after) = rest[start..].split_once(close).unwrap_or((&rest[start..], ""));
            elements.push(element.to_owned());
            rest = format!("{}{after}", &rest[..start]);
        }
        // Some chat templates open the reasoning themselves.
        while let Some(end) = find_tag(&rest, close) {
            rest.replace_range(if REASONING.contains(marks) { 0 } else { end }..end + close.len(), "");
        }
    }
    (rest, elements)
}

pub fn has_unopened_reasoning(text: &str) -> bool {
    let (open, close) = REASONING[0];
    find_tag(text, close).is_some_and(|end| !text[..end].contains(open))
}

/// What a person may see of a model's text.
pub fn visible(text: &str) -> String {
    let text = [REASONING, CALLS, OTHER_MARKUP].iter().fold(text.to_owned(), |text, kinds| extract(&text, kinds).0);
    let text = LONE_MARKS.iter().fold(text, |text, mark| text.replace(mark, ""));
    mask::secrets(without_echoed_time(text.trim())).into_owned()
}

/// A request opens with a line that gives the time, and small models copy it into their answer.
fn without_echoed_time(text: &str) -> &str {
    let is_time = |line: &str| {
        let inside = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        inside.is_some_and(|inside| NaiveDateTime::parse_and_remainder(inside, TIME_HEADING).is_ok())
    };
    text.split_once('\n').filter(|(first, _)| is_time(first)).map_or(text, |(_, rest)| rest.trim_start())
}

/// As [`visible`], for text that is still growing: its last word could yet become a tag or a key, and a short
/// first line in brackets the echoed time.
pub fn visible_so_far(text: &str) -> String {
    let shown = visible(text.trim_end_matches(|letter: char| letter.is_ascii_graphic()));
    let may_be_time = shown.starts_with('[') && !shown.contains('\n') && shown.len() <= LONGEST_TIME_HEADING;
    if may_be_time { String::new() } else { shown }
}

/// Calls that the model wrote as text.
pub fn written_calls(text: &str) -> Vec<Call> {
    let (_, elements) = extract(&extract(text, REASONING).0, CALLS);
    let calls = elements.iter().flat_map(|element| match element.contains(FUNCTION) {
        true => element.split(FUNCTION).skip(1).filter_map(tagged_call).collect(),
        false => json_calls(element.split_once(['>', ']']).unwrap_or_default().1),
    });
    calls.map(|(tool, arguments)| Call { id: Call::new_id(), tool, arguments }).take(super::wire::MAX_CALLS).collect()
}

/// A tool and its arguments, from `NAME>` and then JSON or `<parameter=KEY>VALUE</parameter>`s.
fn tagged_call(text: &str) -> Option<(String, String)> {
    let (name, body) = text.split("</function>").next()?.split_once('>')?;
    let parameter = |text: &str| {
        let (key, value) = text.split("</parameter>").next()?.split_once('>')?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        Some((key.trim().to_owned(), Value::from(value.strip_suffix('\n').unwrap_or(value))))
    };
    let parameters: Value = body.split("<parameter=").skip(1).filter_map(parameter).collect();
    let arguments = if body.trim_start().starts_with('{') { body.trim().into() } else { parameters.to_string() };
    Some((name.trim().into(), arguments))
}

fn json_calls(json: &str) -> Vec<(String, String)> {
    let call = |value: &Value| {
        let value = value.get("function").unwrap_or(value);
        let arguments = super::wire::arguments(value.get("arguments").unwrap_or(&value["parameters"]));
        Some((value["name"].as_str()?.into(), arguments))
    };
    match serde_json::Deserializer::from_str(json).into_iter().next() {
        Some(Ok(Value::Array(values))) => values.iter().filter_map(call).collect(),
        Some(Ok(value)) => Vec::from_iter(call(&value)),
        _ if let Some((name, arguments)) = json.split_once("[ARGS]") => vec![(name.trim().into(), arguments.into())],
        // As a call with broken arguments, it goes back to the model with the reason.
        _ => Vec::from_iter(json.split('"').nth(3).map(|name| (name.into(), json.into()))),
    }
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
        for text in [
            "my musing</think>\nHere.",
            "a stray ` in my musing</think>Here.",
            "[THINK]my musing[/THINK]Here.",
            "<|channel|>analysis<|message|>my musing<|end|><|start|>assistant<|channel|>final<|message|>Here.",
            "Here.<function=glob>{}</function>",
        ] {
            assert_eq!(visible(text), "Here.");
        }
        for text in ["They use a <think> tag, and a </think> tag.", "```\n<think>\n```\nLike so."] {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn an_echo_of_the_time_is_dropped_unless_it_is_the_answer() {
        let echo = "[Friday 2026-12-25 17:10 Europe/Paris]\nHello there!";
        assert_eq!(visible(echo), "Hello there!");
        assert!((0..echo.len()).all(|end| "Hello there!".starts_with(&visible_so_far(&echo[..end]))));
        for text in ["[Friday 2026-12-25 17:10 UTC]", "[Friday's rota]\nThe bar"] {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn a_call_written_as_text_is_recovered() {
        for text in [
            r#"<tool_call>[{"name": "read", "arguments": {"path":"a"}}]</tool_call>"#,
            r#"Sure. <tool_call> {"name": "read", "arguments": "{\"path\":\"a\"}"}"#,
            "<tool_call>\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>",
            r#"<function=read>{"path":"a"}</function>"#,
            r#"[TOOL_CALLS]read[ARGS]{"path":"a"}"#,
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
