//! `skill_propose`: puts a new skill into quarantine.

use crate::extensions::SkillProposal;
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize, JsonSchema)]
pub(super) struct ProposeSkill {
    /// lowercase-with-hyphens
    name: String,
    /// when to use it
    description: String,
    /// Markdown
    instructions: String,
    /// relative path to content
    files: Option<Map<String, Value>>,
}

impl Tool for ProposeSkill {
    const NAME: &str = "skill_propose";
    const DESCRIPTION: &str = "Propose a reusable skill. It waits for the owner's approval.";
    const EFFECT: Effect = Effect::Keep;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Owners;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let Self { name, description, instructions, files } = self;
        let proposal = SkillProposal { name, description, instructions, files: files.unwrap_or_default() };
        context.skills.propose(&context.turn.person, proposal).map(ToolOutput::of)
    }
}
