//! `memory_search`: finds records among those that the turn may see.

use crate::config::Config;
use crate::tools::call::CallContext;
use crate::tools::memory;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct MemorySearch {
    query: String,
    limit: Option<i64>,
}

impl Tool for MemorySearch {
    const NAME: &str = "memory_search";
    const DESCRIPTION: &str = "Search past conversations and notes. Use it before saying that you do not remember.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        memory::search(&self.query, self.limit, context).await
    }

    fn is_set_up(config: &Config) -> bool {
        config.memory.enabled
    }
}
