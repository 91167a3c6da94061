//! `find_tools`, for outside tools that are too many to offer at once.

use crate::config::Config;
use crate::tools::call::CallContext;
use crate::tools::finder;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::policy::TOOL_FINDER;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct FindTools {
    /// A few English words for what the tool should do
    query: String,
}

impl Tool for FindTools {
    const NAME: &str = TOOL_FINDER;
    const DESCRIPTION: &str = "Find more tools, which you can then call. They are of these services:";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    // It shows only descriptions that could as well be in the prompt.
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let lines = finder::search(&context.tools.offered_to(context.turn), &self.query);
        Ok(ToolOutput::of_lines(lines, "[No tool fits. Try other words, or a service's name.]"))
    }

    /// No config brings it. A turn gets it when it has too many tools.
    fn is_set_up(_: &Config) -> bool {
        false
    }
}
