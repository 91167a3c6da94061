//! `send_message`: a release to other people or groups, with the sender's name.

use crate::relays::Heading;
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct SendMessage {
    /// names or identities (tg:101), with commas between; a group; or a circle
    to: String,
    text: String,
}

impl Tool for SendMessage {
    const NAME: &str = "send_message";
    const DESCRIPTION: &str = "Send text to other people or a group. A person confirms it first.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Recipients;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Message { to: self.to.clone(), text: self.text.clone() })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let release = context.permitted.release()?;
        let heading = if release.terms.answers.is_some() { Heading::Answer } else { Heading::Message };
        context.installation.store.write(|db| {
            let words = context.words(db, heading, &release.text)?;
            context.send(db, |batch| {
                release.terms.addressees.iter().try_for_each(|to| batch.words(to, words.clone(), None))
            })
        })
    }
}
