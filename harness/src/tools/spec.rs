//! What is known of a tool before it runs: its name, effect and arguments.

use crate::config::Provider;
use crate::guard::Effect;
use crate::model::estimate_tokens;
use crate::text;
use anyhow::{Result, anyhow, bail, ensure};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use std::sync::{Arc, LazyLock, OnceLock};

const MAX_ARGUMENT_BYTES: usize = 4 << 20;

words! {
    pub enum Builtin {
        Read = "read",
        Grep = "grep",
        Glob = "glob",
        Write = "write",
        Edit = "edit",
        Bash = "bash",
        MemorySearch = "memory_search",
        MemorySave = "memory_save",
        KbSearch = "kb_search",
        WebSearch = "web_search",
        WebFetch = "web_fetch",
        CveLookup = "cve_lookup",
        Remind = "remind",
        TaskCreate = "task_create",
        TaskList = "task_list",
        TaskCancel = "task_cancel",
        SendFile = "send_file",
        SendMessage = "send_message",
        PortalMembers = "portal_members",
        PortalNotices = "portal_notices",
        PortalAnnounce = "portal_announce",
        Skill = "skill",
        SkillPropose = "skill_propose",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Builtin(Builtin),
    Action(String),
    Mcp { server: String, tool: String },
}

#[derive(Debug)]
pub struct Spec {
    pub name: String,
    pub description: String,
    pub schema: Value,
    pub effect: Effect,
    pub origin: Origin,
    /// What it adds to a request.
    pub tokens: usize,
    /// Its JSON for each provider, written once: the tools are most of every request.
    pub(crate) encoded: [OnceLock<Box<RawValue>>; Provider::ALL.len()],
    validator: OnceLock<Result<jsonschema::Validator, String>>,
}

impl Spec {
    pub fn new(name: String, description: String, schema: Value, effect: Effect, origin: Origin) -> Arc<Self> {
        let tokens = 24 + estimate_tokens(&format!("{name}{description}{schema}"));
        Arc::new(Self {
            name,
            description,
            schema,
            effect,
            origin,
            tokens,
            encoded: Default::default(),
            validator: OnceLock::new(),
        })
    }

    /// Harmless values for the required arguments, for asking the guard about the tool as such.
    pub fn sample_arguments(&self) -> Value {
        let sample = |name: &str| match (name, &self.schema["properties"][name]) {
            (_, property) if property["enum"].is_array() => property["enum"][0].clone(),
            ("path", _) => json!("docs/example.md"),
            ("command", _) => json!("true"),
            ("to", _) => json!("tg:1"),
            ("circle", _) => json!("insiders"),
            (_, property) => match property["type"].as_str() {
                Some("integer" | "number") => property.get("minimum").cloned().unwrap_or(json!(1)),
                Some("boolean") => json!(false),
                Some("array") => json!([]),
                Some("object") => json!({}),
                _ => json!("example"),
            },
        };
        let required = self.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        Value::Object(required.map(|name| (name.into(), sample(name))).collect())
    }

    /// The arguments as an object that fits the schema, after mending what models commonly get wrong.
    pub fn check(&self, arguments: &str) -> Result<Value> {
        ensure!(arguments.len() <= MAX_ARGUMENT_BYTES, "the arguments are larger than 4 MiB");
        let arguments = if matches!(arguments.trim(), "" | "null") { "{}" } else { arguments };
        let mut fields: Map<_, _> =
            serde_json::from_str(arguments).map_err(|error| anyhow!("the arguments are not a JSON object: {error}"))?;
        if !matches!(self.origin, Origin::Mcp { .. }) {
            fields.retain(|_, value| !value.is_null());
            for (name, value) in &mut fields {
                let Some(property) = self.schema["properties"].get(name) else {
                    let known = self.schema["properties"]
                        .as_object()
                        .into_iter()
                        .flat_map(|known| known.keys().map(String::as_str));
                    bail!(
                        "there is no argument {:?}; {} takes: {}",
                        text::excerpt(name, 40),
                        self.name,
                        known.collect::<Vec<_>>().join(", ")
                    );
                };
                coerce(value, property["type"].as_str().unwrap_or_default());
            }
        }
        let validator =
            self.validator.get_or_init(|| jsonschema::validator_for(&self.schema).map_err(|error| error.to_string()));
        let arguments = Value::Object(fields);
        let validator = match validator {
            Ok(validator) => validator,
            // It is in a dialect of the server's own, which checks the arguments itself. No right depends on them.
            Err(_) if matches!(self.origin, Origin::Mcp { .. }) => return Ok(arguments),
            Err(error) => bail!("the tool's schema is invalid: {error}"),
        };
        if let Err(error) = validator.validate(&arguments) {
            bail!("{}", text::excerpt(&format!("{} {error}", error.instance_path()), 300));
        }
        Ok(arguments)
    }
}

fn coerce(value: &mut Value, kind: &str) {
    let coerced = match (&*value, kind) {
        (Value::String(text), "integer" | "number" | "boolean") => {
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

#[derive(serde::Deserialize)]
struct Described {
    effect: Effect,
    description: String,
    #[serde(default)]
    parameters: Map<String, Value>,
}

pub(crate) const DESCRIPTIONS: &str = include_str!("../../data/tools.toml");

pub(super) static BUILTINS: LazyLock<Vec<Arc<Spec>>> = LazyLock::new(|| {
    let mut described: std::collections::HashMap<Builtin, Described> =
        toml::from_str(DESCRIPTIONS).expect("the built-in tools parse");
    let spec = |&tool: &Builtin| {
        let Described { effect, description, parameters } =
            described.remove(&tool).expect("every built-in tool is described");
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, parameter) in parameters {
            let parameter = parameter.as_str().unwrap_or_default();
            let (kind, about) =
                parameter.split_once(": ").map_or((parameter, None), |(kind, about)| (kind, Some(about)));
            let mut property = json!({"type": kind.trim_end_matches('?')});
            if let Some(about) = about {
                property["description"] = about.into();
            }
            required.extend((!kind.ends_with('?')).then(|| name.clone()));
            properties.insert(name, property);
        }
        let schema = json!({"type": "object", "properties": properties, "required": required});
        Spec::new(tool.word().into(), description, schema, effect, Origin::Builtin(tool))
    };
    Builtin::ALL.iter().map(spec).collect()
});
