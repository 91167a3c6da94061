//! What a built-in tool must state.

use super::call::CallContext;
use super::output::ToolOutput;
use crate::config::Config;
use crate::confirmer::FileChange;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, ToolLabels, Touches};
use circlet_core::policy::PolicyRow;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use std::path::Path;

/// A built-in tool. The type is its arguments; their doc comments are what the model is told of them.
///
/// ```
/// # use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
/// # use circlet_harness::tools::{CallContext, Tool, ToolOutput};
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Echo {
///     text: String,
/// }
///
/// impl Tool for Echo {
///     const NAME: &str = "echo";
///     const DESCRIPTION: &str = "Repeat a text.";
///     const EFFECT: Effect = Effect::Read;
///     const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
///     const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;
///
///     fn touches(&self) -> anyhow::Result<Touches> {
///         Ok(Touches::Nothing)
///     }
///
///     async fn run(self, _: &CallContext<'_>) -> anyhow::Result<ToolOutput> {
///         Ok(ToolOutput::of(self.text))
///     }
/// }
/// ```
///
/// The same tool does not build without its labels:
///
/// ```compile_fail,E0046
/// # use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
/// # use circlet_harness::tools::{CallContext, Tool, ToolOutput};
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Echo {
///     text: String,
/// }
///
/// impl Tool for Echo {
///     const NAME: &str = "echo";
///     const DESCRIPTION: &str = "Repeat a text.";
///     const EFFECT: Effect = Effect::Read;
///
///     fn touches(&self) -> anyhow::Result<Touches> {
///         Ok(Touches::Nothing)
///     }
///
///     async fn run(self, _: &CallContext<'_>) -> anyhow::Result<ToolOutput> {
///         Ok(ToolOutput::of(self.text))
///     }
/// }
/// ```
pub trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    /// Every request carries it, so each word costs.
    const DESCRIPTION: &str;
    const EFFECT: Effect;
    const ARGUMENT_READERS: ArgumentReaders;
    const RESULT_AUTHORS: ResultAuthors;
    /// Whether a row without it is shown it all the same, when its speaker may ask the owner.
    const IS_WORTH_ASKING_FOR: bool = true;

    /// What the guard must look into before this call runs. An error refuses the arguments.
    fn touches(&self) -> Result<Touches>;

    fn run(self, context: &CallContext<'_>) -> impl Future<Output = Result<ToolOutput>> + Send;

    /// False when the config lacks what it needs. It then does not exist.
    fn is_set_up(_config: &Config) -> bool {
        true
    }

    /// False when it could never work for a speaker of this row, so that it need not be offered.
    fn is_of_use_to(_speaker: &PolicyRow) -> bool {
        true
    }

    /// What it would make of the file at `path`, for the person who is asked.
    fn preview(&self, _path: &Path) -> Option<FileChange> {
        None
    }
}

/// A [`Tool`] without its type, so that all can stand in one list.
#[derive(Debug)]
pub struct BuiltinTool {
    pub name: &'static str,
    pub(super) description: &'static str,
    pub(super) labels: ToolLabels,
    pub(super) is_worth_asking_for: bool,
    pub(super) schema: fn() -> Value,
    pub(super) is_set_up: fn(&Config) -> bool,
    pub(super) is_of_use_to: fn(&PolicyRow) -> bool,
    pub(super) touches: fn(&Value) -> Result<Touches>,
    pub(super) preview: fn(&Value, &Path) -> Option<FileChange>,
    pub(super) run: for<'a> fn(&'a CallContext<'a>) -> BoxFuture<'a, Result<ToolOutput>>,
}

impl BuiltinTool {
    pub(super) const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            description: T::DESCRIPTION,
            labels: ToolLabels {
                effect: T::EFFECT,
                argument_readers: T::ARGUMENT_READERS,
                result_authors: T::RESULT_AUTHORS,
            },
            is_worth_asking_for: T::IS_WORTH_ASKING_FOR,
            schema: schema_of::<T>,
            is_set_up: T::is_set_up,
            is_of_use_to: T::is_of_use_to,
            touches: |args| T::deserialize(args)?.touches(),
            preview: |args, path| T::deserialize(args).ok()?.preview(path),
            run: |context| Box::pin(async move { T::deserialize(context.permitted.facts.args())?.run(context).await }),
        }
    }
}

/// Only each argument's type and description. Formats and nulls cost tokens, and some providers refuse them.
fn schema_of<T: JsonSchema>() -> Value {
    let full = schemars::schema_for!(T).to_value();
    let mut properties = Map::new();
    for (name, property) in full["properties"].as_object().into_iter().flatten() {
        // An optional argument's type is a list of its own and "null".
        let mut plain = json!({"type": property["type"].get(0).unwrap_or(&property["type"])});
        for key in ["description", "items"] {
            if let Some(value) = property.get(key) {
                plain[key] = value.clone();
            }
        }
        properties.insert(name.clone(), plain);
    }
    json!({"type": "object", "properties": properties, "required": full.get("required").unwrap_or(&json!([]))})
}
