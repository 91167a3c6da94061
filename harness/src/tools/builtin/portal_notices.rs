//! `portal_notices`: the announcements that the turn may see.

use crate::recall;
use crate::tools::call::CallContext;
use crate::tools::memory;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct PortalNotices {}

impl Tool for PortalNotices {
    const NAME: &str = "portal_notices";
    const DESCRIPTION: &str = "Read the latest announcements.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        context.installation.store.read(|db| {
            let notices = recall::notices(db, &context.turn.viewer, 20)?;
            memory::listing(&context.turn.listing(db, &notices), &notices, "[No announcements.]")
        })
    }
}
