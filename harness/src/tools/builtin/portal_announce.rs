//! `portal_announce`: a release to a whole circle.

use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use crate::{recall, store};
use anyhow::{Context, Result, bail};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::mask;
use circlet_core::release::Destination;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct PortalAnnounce {
    /// owner, board, insiders or others
    circle: String,
    text: String,
}

impl Tool for PortalAnnounce {
    const NAME: &str = "portal_announce";
    const DESCRIPTION: &str = "Post an announcement for a circle and those above it. A person confirms it first.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Recipients;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Notice { circle: self.circle.parse()?, text: self.text.clone() })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let release = context.permitted.facts.release().context("the readers were not worked out")?;
        let (turn, text) = (context.turn, mask::secrets(&release.text).into_owned());
        let Destination::Notices(circle) = release.to else { bail!("the readers are not a circle") };
        context.installation.store.write(|db| {
            let sources = store::records::requests_of(db, context.turn_id)?;
            Ok(recall::announce(db, &turn.person, circle, context.permitted.authorship.clone(), &text, sources)?)
        })?;
        Ok(ToolOutput::of(format!("Sent to {}.", release.to)))
    }
}
