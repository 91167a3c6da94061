//! `research`: a question for a helper that has the web and nothing else. The turn runs that helper.

use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::{Result, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_CHARS: usize = 2000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Research {
    question: String,
}

impl Tool for Research {
    const NAME: &str = "research";
    const DESCRIPTION: &str = "Have a question that takes several pages looked up on the web. Use the person's words.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Anyone;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Strangers;

    fn touches(&self) -> Result<Touches> {
        ensure!(
            (1..=MAX_CHARS).contains(&self.question.trim().chars().count()),
            "question is 1 to {MAX_CHARS} characters"
        );
        Ok(Touches::Words(self.question.clone()))
    }

    async fn run(self, _: &CallContext<'_>) -> Result<ToolOutput> {
        Ok(ToolOutput { question: Some(self.question), ..ToolOutput::default() })
    }
}
