//! A tool's schema in a form that every service takes. One that a service dislikes would fail the whole request.
//!
//! Only the model is shown this form. Arguments are still checked against the schema as it was given.

use crate::wire::items;
use serde_json::{Map, Value, json};

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
const CHOICES: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// The root becomes a plain object, with the properties of all its alternatives.
pub(crate) fn portable(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    let followed = |part| local_target(schema, part).unwrap_or(part);
    let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
    let mut required = items(&schema["required"]).to_vec();
    let binding = local_target(schema, schema).into_iter().chain(items(&schema["allOf"])).map(|part| (part, true));
    let alternatives = items(&schema["anyOf"]).iter().chain(items(&schema["oneOf"])).map(|part| (part, false));
    for (part, is_binding) in binding.chain(alternatives) {
        for (name, property) in followed(part)["properties"].as_object().into_iter().flatten() {
            let known = properties.entry(name).or_insert_with(|| property.clone());
            if known != property && !is_binding {
                let earlier = known.get("anyOf").map_or(std::slice::from_ref(&*known), items);
                *known = json!({"anyOf": earlier.iter().chain([property]).collect::<Vec<_>>()});
            }
        }
        required.extend(items(&followed(part)["required"]).iter().filter(|_| is_binding).cloned());
    }
    root.retain(|key, _| !CHOICES.contains(&&**key) && !["$ref", "$schema", "enum", "const", "not"].contains(&&**key));
    root.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    if !required.is_empty() {
        root.insert("required".into(), required.into());
    }
    let mut root = root.into();
    mend(&mut root);
    root
}

/// What a part's `$ref` names within the same schema.
fn local_target<'a>(schema: &'a Value, part: &Value) -> Option<&'a Value> {
    schema.pointer(part["$ref"].as_str()?.strip_prefix('#')?)
}

fn mend(part: &mut Value) {
    if !part.is_object() {
        *part = part.as_str().map_or(json!({}), |kind| json!({"type": kind}));
    }
    let Value::Object(fields) = part else { return };
    fields.retain(|key, value| !value.is_null() || key == "default" || key == "const");
    let is_known = |kind: &Value| TYPES.iter().any(|known| kind == known);
    if fields
        .get("type")
        .is_some_and(|kind| !is_known(kind) && !kind.as_array().is_some_and(|all| all.iter().all(is_known)))
    {
        fields.remove("type");
    }
    if fields.get("type").is_some_and(|kind| kind == "array" || items(kind).contains(&"array".into())) {
        fields.entry("items").or_insert(json!({}));
    }
    if let Some(places @ Value::Array(_)) = fields.get_mut("items") {
        *places = if items(places).is_empty() { json!({}) } else { json!({"anyOf": places}) };
    }
    mend_required(fields);
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => named.values_mut().for_each(mend),
            ("properties", other) => *other = json!({}),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(parts)) => parts.iter_mut().for_each(mend),
            ("items", inner) | ("additionalProperties", inner @ Value::Object(_)) => mend(inner),
            _ => {}
        }
    }
}

/// It must be a list, of properties that are declared, each named once.
fn mend_required(fields: &mut Map<String, Value>) {
    let declared: Vec<_> =
        fields.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys).collect();
    let mut unnamed: std::collections::HashSet<String> = declared.into_iter().cloned().collect();
    match fields.get_mut("required") {
        Some(Value::Array(names)) => names.retain(|name| name.as_str().is_some_and(|name| unnamed.remove(name))),
        Some(_) => drop(fields.remove("required")),
        None => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loose_schema_is_mended_and_a_sound_one_is_left() {
        let object = |properties: Value| json!({"type": "object", "properties": properties});
        let sound = json!({"type": "object", "properties": {"type": {"type": "string", "enum": ["array"]}}, "required": ["type"]});
        let kind =
            |name: &str| json!({"properties": {"kind": {"const": name}, name: {"type": "array"}}, "required": [name]});
        let list = json!({"type": "array", "items": {}});
        for (given, expected) in [
            (sound.clone(), sound.clone()),
            (json!(null), object(json!({}))),
            (json!({"$ref": "#/$defs/A", "$defs": {"A": sound}}), {
                let mut expected = sound.clone();
                expected["$defs"] = json!({"A": sound});
                expected
            }),
            (
                json!({"oneOf": [kind("a"), kind("b")]}),
                object(json!({"kind": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "a": list, "b": list})),
            ),
            (
                object(
                    json!({"a": {"anyOf": [{"type": ["array", "null"]}]}, "b": true, "c": {"type": "any", "required": true}}),
                ),
                object(json!({"a": {"anyOf": [{"type": ["array", "null"], "items": {}}]}, "b": {}, "c": {}})),
            ),
        ] {
            assert_eq!(portable(&given), expected);
        }
    }
}
