//! `[actions.NAME]`: a program of the owner's that turns may call with typed parameters.

use super::environment::Environment;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::time::Span;
use circlet_core::words;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// `{out}` in a command is replaced by a folder, whose files are then sent to the room.
const OUTPUT_PLACEHOLDER: &str = "out";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ActionConfig {
    pub description: String,
    /// The program and its arguments, in which `{NAME}` stands for a parameter.
    pub command: Vec<String>,
    #[serde(default)]
    pub parameters: BTreeMap<String, Parameter>,
    /// Actions with the same resource run one at a time, as jobs.
    pub resource: Option<String>,
    #[serde(default)]
    pub only_if_free: bool,
    pub folder: Option<String>,
    /// The folders that are put back as they were if its job is cancelled.
    #[serde(default)]
    pub changes: Vec<String>,
    /// Whether a model that sees holds each picture that it makes against the request.
    #[serde(default)]
    pub check_pictures: bool,
    #[serde(default)]
    pub env: Environment,
    pub timeout: Option<Span>,
    /// False when its output may hold other people's words, which then lower the turn's influence.
    #[serde(default = "yes")]
    pub trusted: bool,
}

fn yes() -> bool {
    true
}

words! {
    #[derive(Default)]
    pub enum ParameterKind {
        #[default]
        Text = "string",
        Integer = "integer",
        Number = "number",
        Boolean = "boolean",
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Parameter {
    #[serde(rename = "type")]
    pub kind: ParameterKind,
    pub description: Option<String>,
    pub choices: Option<Vec<Value>>,
    pub pattern: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// A parameter without a default is required.
    pub default: Option<Value>,
}

enum Piece<'a> {
    Text(&'a str),
    Placeholder(&'a str),
}

/// Braces around anything but a plain name are text, as in `{{.Names}}` or `{print $1}`.
fn pieces(mut argument: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some(close) = argument.find('}') {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        match argument[..close].rsplit_once('{').filter(|(text, name)| is_name(name) && !text.ends_with(['$', '%'])) {
            Some((text, name)) => pieces.extend([Piece::Text(text), Piece::Placeholder(name)]),
            None => pieces.push(Piece::Text(&argument[..=close])),
        }
        argument = &argument[close + 1..];
    }
    pieces.push(Piece::Text(argument));
    pieces
}

impl ActionConfig {
    pub(super) fn check(&self, name: &str) -> Result<()> {
        let program = self.command.first().with_context(|| format!("actions.{name}.command is empty"))?;
        ensure!(
            pieces(program).len() == 1,
            "actions.{name}.command = {program:?}: a parameter cannot name the program"
        );
        ensure!(
            self.changes.is_empty() || self.resource.is_some(),
            "actions.{name}.changes needs `resource`, since only a job can be cancelled"
        );
        ensure!(self.changes.iter().all(|entry| !entry.trim().is_empty()), "actions.{name}.changes has an empty entry");
        for piece in self.command.iter().flat_map(|argument| pieces(argument)) {
            if let Piece::Placeholder(used) = piece {
                let known = used == OUTPUT_PLACEHOLDER || self.parameters.contains_key(used);
                ensure!(known, "actions.{name}.command uses {{{used}}}, but there is no parameters.{used}");
            }
        }
        for (key, parameter) in &self.parameters {
            let reserved = key == OUTPUT_PLACEHOLDER || key == "only_if_free";
            ensure!(!reserved, "actions.{name}.parameters.{key}: that name is reserved");
            ensure!(
                parameter.min.zip(parameter.max).is_none_or(|(min, max)| min <= max),
                "actions.{name}.parameters.{key}: min is above max"
            );
            if let Some(pattern) = &parameter.pattern {
                regex::Regex::new(pattern)
                    .with_context(|| format!("actions.{name}.parameters.{key}.pattern = {pattern:?}"))?;
            }
            if let Some(default) = &parameter.default {
                let fits = jsonschema::validator_for(&self.schema()["properties"][key])
                    .is_ok_and(|schema| schema.is_valid(default));
                ensure!(
                    fits,
                    "actions.{name}.parameters.{key}.default = {default}: it is outside that parameter's own limits"
                );
            }
        }
        Ok(())
    }

    pub fn schema(&self) -> Value {
        let mut properties = Map::new();
        for (name, parameter) in &self.parameters {
            let whole = parameter.pattern.as_ref().map(|pattern| format!("^(?:{pattern})$"));
            let mut property = json!({
                "type": parameter.kind, "description": parameter.description, "enum": parameter.choices,
                "pattern": whole, "minimum": parameter.min, "maximum": parameter.max, "default": parameter.default,
            });
            if let Some(keys) = property.as_object_mut() {
                keys.retain(|_, value| !value.is_null());
            }
            properties.insert(name.clone(), property);
        }
        if self.resource.is_some() && !self.only_if_free {
            properties
                .insert("only_if_free".into(), json!({"type": "boolean", "description": "Refuse rather than queue"}));
        }
        let required: Vec<_> =
            self.parameters.iter().filter(|(_, p)| p.default.is_none()).map(|(name, _)| name).collect();
        json!({"type": "object", "properties": properties, "required": required})
    }

    /// The argument vector. A value stays inside its one argument, and cannot make that argument an option.
    pub fn arguments(&self, values: &Value, output_folder: &str) -> Result<Vec<String>> {
        let mut arguments = Vec::new();
        for template in &self.command {
            let mut argument = String::new();
            for piece in pieces(template) {
                let name = match piece {
                    Piece::Text(text) => {
                        argument += text;
                        continue;
                    }
                    Piece::Placeholder(OUTPUT_PLACEHOLDER) => {
                        argument += output_folder;
                        continue;
                    }
                    Piece::Placeholder(name) => name,
                };
                let value = match values.get(name).or_else(|| self.parameters.get(name)?.default.as_ref()) {
                    Some(Value::String(text)) => text.clone(),
                    Some(other) => other.to_string(),
                    None => bail!("{name} is missing"),
                };
                let poses_as_option = argument.is_empty() && value.starts_with('-');
                ensure!(
                    !poses_as_option,
                    "{name} may not begin with \"-\", which the program would take for an option"
                );
                ensure!(!value.contains('\0'), "{name} may not hold a NUL character");
                argument += &value;
            }
            arguments.push(argument);
        }
        Ok(arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_argument_and_cannot_pose_as_an_option() {
        let action: ActionConfig = toml::from_str(
            r#"description = "d"
            command = ["draw", "--title={a}", "{b}", "{out}/x", "{{.Names}}"]
            parameters = { a = {}, b = { default = "none" } }"#,
        )
        .unwrap();
        let filled = action.arguments(&json!({"a": "-x {b}; rm *"}), "/o").unwrap();
        assert_eq!(filled, ["draw", "--title=-x {b}; rm *", "none", "/o/x", "{{.Names}}"]);
        assert!(action.arguments(&json!({"a": "", "b": "--force"}), "/o").is_err());
    }
}
