//! `memory_publish`: a release that a circle's turns find by themselves. It sends nothing.

use crate::config::Config;
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use crate::{recall, store};
use anyhow::{Result, bail};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::ids::RecordId;
use circlet_core::mask;
use circlet_core::release::{Destination, Replaced};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct MemoryPublish {
    circle: String,
    text: String,
    /// Id of an outdated fact
    replaces: Option<i64>,
}

impl Tool for MemoryPublish {
    const NAME: &str = "memory_publish";
    const DESCRIPTION: &str = "Let a circle and those above it know a fact whenever they ask. Sends nothing.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Recipients;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;
    const IS_WORTH_ASKING_FOR: bool = false;

    fn touches(&self) -> Result<Touches> {
        // Models fill a field that they do not mean with 0.
        let replaces = self.replaces.filter(|id| *id != 0).map(RecordId);
        Ok(Touches::Fact { circle: self.circle.parse()?, text: self.text.clone(), replaces })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let (turn, release) = (context.turn, context.permitted.release()?);
        let Destination::Facts(circle) = release.to else { bail!("the readers are not a circle") };
        context.installation.store.write(|db| {
            let (authorship, sources) =
                (context.permitted.authorship.clone(), store::records::requests_of(db, context.turn_id)?);
            let id = recall::publish(db, &turn.person, circle, authorship, &mask::secrets(&release.text), sources)?;
            if let Some(Replaced::Fact(old)) = release.terms.replaces {
                recall::replace_fact(db, &turn.viewer, old, id)?;
            }
            Ok(ToolOutput::of(format!("Published as #{id}.")))
        })
    }

    fn is_set_up(config: &Config) -> bool {
        config.memory.enabled
    }
}
