//! `remind`: a text for this room, or as a release for others, delivered later without a model.

use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::scheduling;
use crate::tools::sending::given;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::task::TaskKind;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Remind {
    /// delivered as written
    text: String,
    in_seconds: Option<i64>,
    /// local time, 2027-03-01T09:00
    at: Option<String>,
    /// five fields, local time
    cron: Option<String>,
    /// as in send_message
    to: Option<String>,
}

impl Tool for Remind {
    const NAME: &str = "remind";
    const DESCRIPTION: &str = "Send this chat a reminder later. Give one of in_seconds, at and cron.";
    const EFFECT: Effect = Effect::Keep;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(given(&self.to).map_or(Touches::Nothing, |to| Touches::Message { to, text: self.text.clone() }))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        scheduling::create(
            TaskKind::Reminder,
            self.text,
            scheduling::when(self.in_seconds, self.at, self.cron),
            context,
        )
    }
}
