//! What is known of any tool before it runs, whether it is built in, an action, or a server's, a plugin's or a node's.

use super::tool::BuiltinTool;
use anyhow::{Result, anyhow, bail, ensure};
use circlet_core::guard::{Claim, ToolLabels, Touches};
use circlet_core::text;
use circlet_models::ToolDefinition;
use serde_json::{Map, Value, json};
use std::sync::{Arc, OnceLock};

const MAX_ARGUMENT_BYTES: usize = 4 << 20;

#[derive(Clone, Debug)]
pub enum Origin {
    Builtin(&'static BuiltinTool),
    Action(String),
    Mcp { server: String, tool: String },
    Plugin { plugin: String, tool: String },
    Node { node: String, tool: &'static BuiltinTool },
}

impl Origin {
    /// The name before the `__` of a tool that is neither built in nor an action.
    pub(super) fn provider(&self) -> Option<&str> {
        match self {
            Self::Builtin(_) | Self::Action(_) => None,
            Self::Mcp { server: name, .. } | Self::Plugin { plugin: name, .. } | Self::Node { node: name, .. } => {
                Some(name)
            }
        }
    }
}

#[derive(Debug)]
pub struct ToolSpec {
    pub definition: Arc<ToolDefinition>,
    pub labels: ToolLabels,
    pub origin: Origin,
    validator: OnceLock<Result<jsonschema::Validator, String>>,
}

impl std::ops::Deref for ToolSpec {
    type Target = ToolDefinition;

    fn deref(&self) -> &ToolDefinition {
        &self.definition
    }
}

impl ToolSpec {
    pub fn new(name: String, description: String, schema: Value, labels: ToolLabels, origin: Origin) -> Arc<Self> {
        Arc::new(Self {
            definition: ToolDefinition::new(name, description, schema),
            labels,
            origin,
            validator: OnceLock::new(),
        })
    }

    /// Harmless values for the required arguments, for asking the guard about the tool as such.
    pub fn sample_arguments(&self, recipient: &str) -> Value {
        let sample = |name: &str| match (name, &self.schema["properties"][name]) {
            (_, property) if property["enum"].is_array() => property["enum"][0].clone(),
            ("path", _) => json!("docs/example.md"),
            ("command", _) => json!("true"),
            ("to", _) => json!(recipient),
            ("circle", _) => json!("insiders"),
            (_, property) => match property["type"].as_str() {
                Some("integer" | "number") => property.get("minimum").cloned().unwrap_or(json!(1)),
                Some("boolean") => json!(false),
                Some("array") if property["items"]["type"] == "string" => json!(["one", "two"]),
                Some("array") => json!([]),
                Some("object") => json!({}),
                _ => json!("example"),
            },
        };
        let required = self.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        Value::Object(required.map(|name| (name.into(), sample(name))).collect())
    }

    /// What this call says of itself to the guard. It may take a while, as when a command is parsed.
    pub(crate) fn claim(&self, arguments: &str, outside_tools: usize) -> Result<Claim> {
        let args = self.check(arguments)?;
        let touches = match self.origin {
            Origin::Builtin(tool) => (tool.touches)(&args)?,
            // A command is judged by its text wherever it runs. Only the node can judge a path of its own.
            Origin::Node { tool, .. } if let command @ Touches::Command { .. } = (tool.touches)(&args)? => command,
            Origin::Action(_) | Origin::Mcp { .. } | Origin::Plugin { .. } | Origin::Node { .. } => {
                Touches::AnyNamedPath { free_texts: self.free_texts(&args), choices: outside_tools }
            }
        };
        Ok(Claim { tool: self.name.clone(), args, labels: self.labels, touches })
    }

    /// Each value, and each key that the schema does not fix. A switch at the top carries too little to count.
    fn free_texts(&self, args: &Value) -> Vec<String> {
        let mut texts = Vec::new();
        for (name, value) in args.as_object().into_iter().flatten() {
            let is_declared = self.schema["properties"].get(name).is_some();
            if !is_declared {
                texts.push(name.clone());
            }
            if !is_declared || !value.is_boolean() {
                add_texts(value, &mut texts);
            }
        }
        texts
    }

    /// The arguments as an object that fits the schema, after mending what models commonly get wrong.
    pub fn check(&self, arguments: &str) -> Result<Value> {
        ensure!(arguments.len() <= MAX_ARGUMENT_BYTES, "the arguments are larger than 4 MiB");
        let arguments = if matches!(arguments.trim(), "" | "null") { "{}" } else { arguments };
        let mut fields: Map<_, _> =
            serde_json::from_str(arguments).map_err(|error| anyhow!("the arguments are not a JSON object: {error}"))?;
        let is_outside = matches!(self.origin, Origin::Mcp { .. } | Origin::Plugin { .. });
        let validator =
            self.validator.get_or_init(|| jsonschema::validator_for(&self.schema).map_err(|error| error.to_string()));
        // An outside schema may allow more than its plain types say, so what fits it is left alone.
        if !is_outside || !validator.as_ref().is_ok_and(|validator| validator.is_valid(&fields.clone().into())) {
            let takes_null = |name: &str| is_outside && types_of(&self.schema["properties"][name]).contains(&"null");
            fields.retain(|name, value| !value.is_null() || takes_null(name));
            for (name, value) in &mut fields {
                match self.schema["properties"].get(name) {
                    Some(property) => coerce(value, &types_of(property)),
                    None if is_outside => {}
                    None => {
                        let known = self.schema["properties"].as_object().into_iter().flat_map(Map::keys);
                        let known = known.map(String::as_str).collect::<Vec<_>>().join(", ");
                        bail!("there is no argument {:?}; {} takes: {known}", text::excerpt(name, 40), self.name);
                    }
                }
            }
        }
        let arguments = Value::Object(fields);
        let validator = match validator {
            Ok(validator) => validator,
            // It is in a dialect of the server's own, which checks the arguments itself. No right depends on them.
            Err(_) if is_outside => return Ok(arguments),
            Err(error) => bail!("the tool's schema is invalid: {error}"),
        };
        if let Err(error) = validator.validate(&arguments) {
            bail!("{}", text::excerpt(&format!("{} {error}", error.instance_path()), 300));
        }
        Ok(arguments)
    }
}

fn types_of(property: &Value) -> Vec<&str> {
    let alternatives = ["anyOf", "oneOf"].iter().filter_map(|key| property[key].as_array()).flatten();
    let stated = alternatives.chain([property]).map(|one| &one["type"]);
    stated
        .flat_map(|kinds| kinds.as_array().map_or(std::slice::from_ref(kinds), Vec::as_slice))
        .filter_map(Value::as_str)
        .collect()
}

fn coerce(value: &mut Value, kinds: &[&str]) {
    let [kind] = kinds.iter().copied().filter(|kind| *kind != "null").collect::<Vec<_>>()[..] else { return };
    let coerced = match (&*value, kind) {
        (Value::String(text), "integer" | "number" | "boolean" | "array" | "object") => {
            serde_json::from_str(text.trim().trim_start_matches('#')).ok()
        }
        (Value::Number(number), "string") => Some(number.to_string().into()),
        (Value::Number(number), "integer") => {
            number.as_f64().filter(|whole| number.is_f64() && whole.fract() == 0.0).map(|whole| json!(whole as i64))
        }
        _ => None,
    };
    if let Some(coerced) = coerced {
        *value = coerced;
    }
}

fn add_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.clone()),
        Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_string) => {
            items.iter().for_each(|item| add_texts(item, texts))
        }
        // The shape of anything else, such as nested lists, could spell a message.
        other => texts.push(other.to_string()),
    }
}
