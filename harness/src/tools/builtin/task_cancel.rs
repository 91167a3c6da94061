//! `task_cancel`: ends one of the speaker's reminders or tasks.

use crate::later::{self, LaterError};
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::ids::TaskId;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct TaskCancel {
    id: i64,
}

impl Tool for TaskCancel {
    const NAME: &str = "task_cancel";
    const DESCRIPTION: &str = "Cancel a reminder or task.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let turn = context.turn;
        let id = TaskId(self.id);
        // An owner's reach over other people's tasks does not pass to whoever has lowered the turn's influence.
        let is_owner = context.permitted.authorship.influence == Circle::Owner;
        match context
            .installation
            .store
            .try_write(|db| later::cancel_task(db, id, &turn.person.identity, is_owner, &turn.viewer))
        {
            Ok(()) => Ok(ToolOutput::of(format!("Cancelled #{id}."))),
            Err(LaterError::NoSuchTask(_)) => {
                Ok(ToolOutput::failure(format!("There is no task #{id} that you may cancel.")))
            }
            Err(error) => Err(error.into()),
        }
    }
}
