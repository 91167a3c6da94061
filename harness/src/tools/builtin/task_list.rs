//! `task_list`: the speaker's and this room's waiting work, or all that the turn may see.

use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::scheduling;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct TaskList {
    everyone: Option<bool>,
}

impl Tool for TaskList {
    const NAME: &str = "task_list";
    const DESCRIPTION: &str = "List waiting reminders, tasks and jobs.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        scheduling::list(self.everyone.unwrap_or_default(), context).await
    }
}
