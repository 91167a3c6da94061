//! Reads calls that a model wrote into its text, because its server did not know their markup.

use crate::request::ToolDefinition;
use crate::wire::{self, MAX_CALLS};
use circlet_core::message::Call;
use serde_json::{Deserializer, Value};
use std::sync::Arc;

/// A tool's name, and its arguments.
type Written = (String, String);

/// The keys with which a call in JSON may begin.
const FIRST_KEYS: [&str; 6] = ["\"name\"", "\"arguments\"", "\"parameters\"", "\"type\"", "\"function\"", "\"tool"];
/// The marks that begin each call, in markup where its name is followed by its arguments in JSON.
const BEFORE_NAMES: [&str; 5] =
    ["<|tool_call_begin|>", "<｜tool▁call▁begin｜>", "<|channel|>commentary to=", "[TOOL_CALLS]", "<|tool_call>call:"];

fn as_calls(written: impl IntoIterator<Item = Written>) -> Vec<Call> {
    written.into_iter().map(|(tool, arguments)| Call { id: Call::new_id(), tool, arguments }).take(MAX_CALLS).collect()
}

/// Each element is a piece of call markup, from its opening mark on.
pub(crate) fn of_elements(elements: &[String]) -> Vec<Call> {
    as_calls(elements.iter().flat_map(|element| of_element(&element.replace("｜DSML｜", ""))))
}

fn of_element(element: &str) -> Vec<Written> {
    let each = |mark: &str, read: fn(&str) -> Option<Written>| element.split(mark).skip(1).filter_map(read).collect();
    let inside = element.split_once(['>', ']']).unwrap_or_default().1.trim_start();
    if inside.starts_with(['{', '[']) && !element.starts_with("<function=") {
        // Broken JSON still becomes a call, named by its second string, so that the model is told what is wrong.
        let broken = || Vec::from_iter(inside.split('"').nth(3).map(|name| (name.into(), inside.into())));
        let values = Deserializer::from_str(inside).into_iter().map_while(Result::ok);
        return Some(in_json(values).flatten().collect::<Vec<_>>())
            .filter(|calls| !calls.is_empty())
            .unwrap_or_else(broken);
    }
    match BEFORE_NAMES.iter().find(|mark| element.contains(**mark)) {
        Some(mark) => each(mark, named_json),
        None if element.contains("<function=") => each("<function=", tagged),
        None if element.contains("<invoke name=") => each("<invoke name=", tagged),
        None => Vec::from_iter(keyed(inside)),
    }
}

/// `NAME>`, and then JSON or `<parameter=KEY>VALUE</parameter>`s. Names and keys may also be attributes.
fn tagged(text: &str) -> Option<Written> {
    fn named(text: &str) -> Option<(&str, &str)> {
        let (tag, rest) = text.split_once('>')?;
        let mut words = tag.trim_start_matches(" name").split(['=', '"', '\'', ' ']);
        Some((words.find(|word| !word.is_empty())?, rest))
    }
    let (name, body) = named(text.split("</function>").next()?)?;
    let parameter = |text: &str| {
        let (key, value) = named(text.split("</parameter>").next()?)?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        Some((key.to_owned(), Value::from(value.strip_suffix('\n').unwrap_or(value))))
    };
    let parameters: Value = body.split("<parameter").skip(1).filter_map(parameter).collect();
    Some((name.into(), if body.trim_start().starts_with('{') { body.trim().into() } else { parameters.to_string() }))
}

/// `NAME`, and then `<arg_key>KEY</arg_key><arg_value>VALUE</arg_value>`s.
fn keyed(text: &str) -> Option<Written> {
    let mut parts = text.split("<arg_key>");
    let name = parts.next()?.trim();
    let pair = |part: &str| {
        let (key, rest) = part.split_once("</arg_key>")?;
        Some((key.trim().to_owned(), Value::from(rest.split_once("<arg_value>")?.1.split("</arg_value>").next()?)))
    };
    let is_name = !name.is_empty() && name.chars().all(is_in_names);
    is_name.then(|| (name.into(), parts.filter_map(pair).collect::<Value>().to_string()))
}

fn is_in_names(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "-_".contains(letter)
}

/// `NAME`, any marks, and then JSON.
fn named_json(text: &str) -> Option<Written> {
    let text = text.trim_start().trim_start_matches("function<｜tool▁sep｜>").trim_start_matches("functions.");
    let (name, json) = (text.split(|letter| !is_in_names(letter)).next()?, &text[text.find('{')?..]);
    let whole = Deserializer::from_str(json).into_iter::<Value>().next()?;
    Some((name.into(), whole.map_or_else(|_| json.into(), |arguments| arguments.to_string())))
}

/// The call that each value is, or that each item of it is.
fn in_json(values: impl Iterator<Item = Value>) -> impl Iterator<Item = Option<Written>> {
    let call = |value: Value| {
        let value = value.get("function").filter(|inner| inner.is_object()).unwrap_or(&value);
        let field = |names: [&str; 3]| names.into_iter().find_map(|name| value.get(name));
        let arguments = field(["arguments", "parameters", "input"]).map(wire::arguments);
        Some((field(["name", "tool_name", "tool"])?.as_str()?.into(), arguments.unwrap_or_default()))
    };
    values.flat_map(|value| if let Value::Array(items) = value { items } else { vec![value] }).map(call)
}

fn without_fence(text: &str) -> &str {
    text.trim().trim_start_matches("```").trim_start_matches("json").trim_end_matches('`').trim()
}

/// The calls of an answer that is nothing but calls of these tools in JSON. With words around it, JSON is an example.
/// Its markup must be gone already.
pub(crate) fn bare(text: &str, tools: &[Arc<ToolDefinition>]) -> Vec<Call> {
    let Ok(values) = Deserializer::from_str(without_fence(text)).into_iter().collect::<Result<Vec<_>, _>>() else {
        return Vec::new();
    };
    let offered = |call: Option<Written>| {
        call.filter(|(name, arguments)| !arguments.is_empty() && tools.iter().any(|tool| tool.name == *name))
    };
    as_calls(in_json(values.into_iter()).map(offered).collect::<Option<Vec<_>>>().unwrap_or_default())
}

/// Whether a text that is still growing begins as such an answer would.
pub(crate) fn may_be_bare(text: &str) -> bool {
    let Some(rest) = without_fence(text).trim_start_matches('[').trim_start().strip_prefix('{') else {
        return without_fence(text).trim_start_matches('[').is_empty();
    };
    let rest = rest.trim_start();
    FIRST_KEYS.iter().any(|key| rest.starts_with(key) || key.starts_with(rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hygiene;

    #[test]
    fn json_is_a_call_only_alone_and_for_an_offered_tool() {
        let tools = [ToolDefinition::new("read".into(), String::new(), Value::Null)];
        let call = r#"{"name": "read", "arguments": {"path": "a"}}"#;
        for text in
            [call.into(), format!("{call}\n</tool_call>"), format!("<think>hm</think>\n```json\n[\n{call}\n]\n```")]
        {
            assert!(
                matches!(&bare(&hygiene::without_markup(&text), &tools)[..], [call] if call.tool == "read" && call.object()["path"] == "a")
            );
            assert!((0..text.len()).all(|end| hygiene::visible_so_far(&text[..end]).is_empty()));
        }
        for text in [format!("Like so: {call}"), call.replace("read", "rest"), r#"{"name": "read", "age": 7}"#.into()] {
            assert_eq!(bare(&text, &tools), [], "{text}");
        }
    }
}
