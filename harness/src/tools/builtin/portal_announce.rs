//! `portal_announce`: a release to a whole circle, in their own chats and the portal.

use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use crate::{recall, store};
use anyhow::{Result, bail};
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
    const DESCRIPTION: &str = "Send an announcement to a circle and those above it. A person confirms it first.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Recipients;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Notice { circle: self.circle.parse()?, text: self.text.clone() })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let release = context.permitted.release()?;
        let (turn, text) = (context.turn, mask::secrets(&release.text).into_owned());
        let Destination::Notices(circle) = release.to else { bail!("the readers are not a circle") };
        context.installation.store.write(|db| {
            let sources = store::records::requests_of(db, context.turn_id)?;
            let id = recall::publish(db, &turn.person, circle, context.permitted.authorship.clone(), &text, sources)?;
            recall::announce(db, &turn.policy, &turn.person, id, context.is_attended(db)?)
        })?;
        Ok(ToolOutput::of(format!("Sent to {}.", release.to)))
    }
}
