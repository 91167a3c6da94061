//! `skill`: the text of a skill that an owner has opened to the circle.

use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct LoadSkill {
    name: String,
    file: Option<String>,
}

impl Tool for LoadSkill {
    const NAME: &str = "skill";
    const DESCRIPTION: &str = "Load a listed skill's instructions, or one of its files.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        context
            .skills
            .load(context.turn.labels.circle(), &self.name, &self.file.unwrap_or_default())
            .map(ToolOutput::of)
    }
}
